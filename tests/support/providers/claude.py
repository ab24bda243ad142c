"""Claude, through Anthropic's Messages API and through Bedrock's Converse API."""

import hashlib
import json
import re
import struct
from zlib import crc32

from agents.demo.model_server import Raw
from tests.support.providers.base import (
    INPUT_TOKENS,
    OUTPUT_TOKENS,
    TOOL_NAME,
    StandIn,
    Thinking,
    arguments_text,
    halves,
    named_events,
    require,
    require_answered,
    require_plain_object,
)


def without_cache_points(value):
    if isinstance(value, dict):
        return {key: without_cache_points(each) for key, each in value.items() if key != "cache_control"}
    if isinstance(value, list):
        return [without_cache_points(each) for each in value if "cachePoint" not in str(each)[:13]]
    return value


class Anthropic(StandIn):
    model, api_path = "anthropic/claude-sonnet-5-5", ""
    overflow = "prompt is too long: 213462 tokens > 200000 maximum"
    usage = {"input_tokens": INPUT_TOKENS}

    def __init__(self, script=None):
        super().__init__(script)
        #: For each signature, the types of the blocks in the reply that it came in.
        self._orders = {}

    def normal(self, request):
        """The request in the terms of the Messages API."""
        return request

    def signature(self, request, turns, thinking):
        """It covers the system prompt, the tools and every message before its own."""
        before = [request.get("system"), request.get("tools"), request["messages"][:turns], thinking]
        return hashlib.sha256(json.dumps(without_cache_points(before), sort_keys=True).encode()).hexdigest()

    def check(self, request):
        request, open_calls, all_calls = self.normal(request), [], []
        for tool in request.get("tools", []):
            require_plain_object(tool["input_schema"])
        for place, message in enumerate(request["messages"]):
            blocks = message["content"]
            require(blocks and message["role"] == ("user", "assistant")[place % 2], "Roles must alternate.")
            results = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
            require_answered(open_calls, results)
            open_calls = [block["id"] for block in blocks if block["type"] == "tool_use"]
            all_calls += open_calls
            for block in blocks:
                self._check_block(block, request, place)
        require_answered(all_calls, all_calls)
        last = [message["content"] for message in request["messages"] if message["role"] == "assistant"][-1:]
        if (
            request.get("thinking", {}).get("type") == "enabled"
            and last
            and last[0][-1]["type"] == "tool_use"
        ):
            require(last[0][0]["type"] == "thinking", "The last assistant message must start with thinking.")

    def _check_block(self, block, request, place):
        if block["type"] == "text":
            require(block["text"].strip(), "Text blocks must not be empty.")
        elif block["type"] == "tool_use":
            require(TOOL_NAME.fullmatch(block["name"]), "A tool's name is not valid.")
            require(re.fullmatch("[a-zA-Z0-9_-]{1,64}", block["id"]), "A call's id is not valid.")
        elif block["type"] == "tool_result" and isinstance(block["content"], list):
            is_marked = any("cache_control" in part for part in block["content"])
            require(not is_marked, "cache_control may not be specified within `tool_result.content`.")
        elif block["type"] == "thinking":
            expected = self.signature(request, place, block["thinking"])
            require(block["signature"] == expected, "Invalid `signature` in `thinking` block.")
            order = [each["type"] for each in request["messages"][place]["content"]]
            require(order == self._orders[expected], f"Thinking blocks cannot be reordered: {order}")

    def blocks(self, turn, request):
        """For each block, how it starts and its deltas."""
        request, order = self.normal(request), []
        for part in turn.parts:
            if isinstance(part, Thinking):
                signature = self.signature(request, len(request["messages"]), part.text)
                self._orders[signature] = order
                start = {"type": "thinking", "thinking": ""}
                deltas = [{"type": "thinking_delta", "thinking": half} for half in halves(part.text)]
                deltas.append({"type": "signature_delta", "signature": signature})
            elif isinstance(part, str):
                start = {"type": "text", "text": ""}
                deltas = [{"type": "text_delta", "text": half} for half in halves(part)]
            else:
                start = {"type": "tool_use", "id": self.new_id("toolu_"), "name": part.name, "input": {}}
                deltas = [
                    {"type": "input_json_delta", "partial_json": x} for x in halves(arguments_text(part))
                ]
            order.append(start["type"])
            yield start, deltas

    def stop_reason(self, turn):
        return "max_tokens" if turn.cut_off else "tool_use" if turn.calls else "end_turn"

    def stream(self, turn, request):
        usage = self.usage | {"output_tokens": OUTPUT_TOKENS}
        return message_events(list(self.blocks(turn, request)), self.stop_reason(turn), usage)

    def error(self, status, message):
        return Raw(status, {"type": "error", "error": {"type": "invalid_request_error", "message": message}})


def message_events(blocks, stop_reason, usage):
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": "claude", "content": []}
    events = [{"type": "message_start", "message": message | {"usage": usage | {"output_tokens": 1}}}]
    for index, (start, deltas) in enumerate(blocks):
        events += [{"type": "content_block_start", "index": index, "content_block": start}, {"type": "ping"}]
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    used = {"output_tokens": usage["output_tokens"]}
    events.append({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": used})
    return named_events([*events, {"type": "message_stop"}])


def aws_event(name, payload, kind="event"):
    """One frame of Amazon's binary event stream."""
    fields = {f":{kind}-type": name, ":content-type": "application/json", ":message-type": kind}
    headers = b"".join(
        struct.pack(f">B{len(key)}sBH{len(value)}s", len(key), key.encode(), 7, len(value), value.encode())
        for key, value in fields.items()
    )
    body = json.dumps(payload).encode()
    prelude = struct.pack(">II", 16 + len(headers) + len(body), len(headers))
    frame = prelude + struct.pack(">I", crc32(prelude)) + headers + body
    return frame + struct.pack(">I", crc32(frame))


class Bedrock(Anthropic):
    model = "bedrock/us.anthropic.claude-sonnet-5"
    headers = {"Content-Type": "application/vnd.amazon.eventstream"}
    overflow, most_images = "Input is too long for requested model.", 20

    def is_streamed(self, prompt):
        return prompt.path.endswith("/converse-stream")

    def normal(self, request):
        request = without_cache_points(request)
        tools = [tool["toolSpec"] for tool in request.get("toolConfig", {}).get("tools", [])]
        return request.get("additionalModelRequestFields", {}) | {
            "system": request.get("system"),
            "tools": [{"name": tool["name"], "input_schema": tool["inputSchema"]["json"]} for tool in tools],
            "messages": [
                message | {"content": [self._normal_block(block) for block in message["content"]]}
                for message in request["messages"]
            ],
        }

    def _normal_block(self, block):
        match block:
            case {"toolUse": use}:
                return {"type": "tool_use", "id": use["toolUseId"], **use}
            case {"toolResult": result}:
                return {"type": "tool_result", "tool_use_id": result["toolUseId"], **result}
            case {"reasoningContent": {"reasoningText": thought}}:
                return {
                    "type": "thinking",
                    "thinking": thought["text"],
                    "signature": thought.get("signature"),
                }
        return {"type": "text", **block}

    def stream(self, turn, request):
        frames = [aws_event("messageStart", {"role": "assistant"})]
        for index, (start, deltas) in enumerate(self.blocks(turn, request)):
            place = {"contentBlockIndex": index}
            if start["type"] == "tool_use":
                use = {"toolUse": {"toolUseId": start["id"], "name": start["name"]}}
                frames.append(aws_event("contentBlockStart", place | {"start": use}))
            frames += [aws_event("contentBlockDelta", place | {"delta": self._delta(x)}) for x in deltas]
            frames.append(aws_event("contentBlockStop", place))
        usage = {"inputTokens": INPUT_TOKENS, "outputTokens": OUTPUT_TOKENS}
        return [
            *frames,
            aws_event("messageStop", {"stopReason": self.stop_reason(turn)}),
            aws_event("metadata", {"usage": usage | {"totalTokens": sum(usage.values())}, "metrics": {}}),
        ]

    def _delta(self, delta):
        match delta:
            case {"thinking": text}:
                return {"reasoningContent": {"text": text}}
            case {"signature": signature}:
                return {"reasoningContent": {"signature": signature}}
            case {"partial_json": text}:
                return {"toolUse": {"input": text}}
        return {"text": delta["text"]}

    def error(self, status, message):
        return Raw(status, {"message": message})
