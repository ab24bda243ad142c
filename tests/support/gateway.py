"""A program for each of the gateway's protocols. Each keeps its conversation as a real one does."""

import json

import httpx
from openai.lib.streaming.chat import ChatCompletionStreamState
from openai.types.chat import ChatCompletionChunk

from agents.models import Charge
from company.actions.keys import mint_key

SCHEMA = {"type": "object", "properties": {"command": {"type": "string"}}}
SYSTEM, TASK = "You run commands.", "List the files."


def key_of(member):
    return mint_key("test", member=member)[1]


def key_for(acme, profile):
    """Of a new agent that polls by itself and has this model."""
    return key_of(acme.hire(f"Outside {profile.id}", adapter="external", model=profile))


def booked():
    return list(Charge.objects.order_by("created_at").values_list("input_tokens", "output_tokens"))


def chat_chunk(finish_reason=None, usage=None, **delta):
    chunk = {"id": "1", "object": "chat.completion.chunk", "created": 0, "model": "scripted"}
    chunk["choices"] = [{"index": 0, "delta": {"role": "assistant"} | delta, "finish_reason": finish_reason}]
    counts = usage and {"prompt_tokens": usage[0], "completion_tokens": usage[1], "total_tokens": sum(usage)}
    return chunk | {"usage": counts}


def events_in(text):
    return [
        json.loads(line[5:])
        for line in text.splitlines()
        if line.startswith("data:") and "[DONE]" not in line
    ]


class Program:
    def __init__(self, server_url, key, *, stream=True):
        self.url, self.key, self.stream = f"{server_url}/api/gateway", key, stream
        self.messages = [self.from_user(TASK)]

    def from_user(self, text):
        return {"role": "user", "content": text}

    def headers(self):
        return {"Authorization": f"Bearer {self.key}"}

    def request(self, headers=None, **fields):
        body = json.dumps(self.body() | fields)
        return {
            "url": self.url + self.path,
            "content": body,
            "headers": self.headers() | (headers or {}),
            "timeout": 60,
        }

    def post(self, **fields):
        return HTTP.post(**self.request(**fields))

    def open(self, **fields):
        return HTTP.stream("POST", **self.request(**fields))

    def turn(self, **fields):
        """Asks, answers each tool call, and returns the reply's text and its calls' names and arguments."""
        response = self.post(**fields)
        assert response.status_code == 200, response.text
        return self.take(self.assemble(response.text) if self.stream else response.json())


class AnthropicProgram(Program):
    path = "/v1/messages?beta=true"

    def headers(self):
        return {"x-api-key": self.key, "anthropic-version": "2023-06-01"}

    def from_user(self, text):
        return {"role": "user", "content": [{"type": "text", "text": text}]}

    def body(self):
        system = [{"type": "text", "text": SYSTEM, "cache_control": {"type": "ephemeral"}}]
        tools = [{"name": "shell", "description": "Runs it.", "input_schema": SCHEMA}]
        asked = {"model": "claude-any", "max_tokens": 128_000, "stream": self.stream}
        return asked | {"system": system, "tools": tools, "messages": self.messages}

    def assemble(self, text):
        events, blocks = events_in(text), []
        assert (events[0]["type"], events[-1]["type"]) == ("message_start", "message_stop"), text
        for event in events:
            if event["type"] == "content_block_start":
                blocks.append(event["content_block"])
            elif event["type"] == "content_block_delta":
                for name in set(event["delta"]) - {"type"}:
                    blocks[event["index"]][name] = blocks[event["index"]].get(name, "") + event["delta"][name]
        for block in blocks:
            if arguments := block.pop("partial_json", ""):
                block["input"] = json.loads(arguments)
        return {"content": blocks, "stop_reason": events[-2]["delta"]["stop_reason"]}

    def take(self, message):
        blocks = message["content"]
        calls = [block for block in blocks if block["type"] == "tool_use"]
        assert message["stop_reason"] == ("tool_use" if calls else "end_turn")
        results = [{"type": "tool_result", "tool_use_id": call["id"], "content": "a.txt"} for call in calls]
        self.messages += [{"role": "assistant", "content": blocks}, {"role": "user", "content": results}]
        return "".join(block.get("text", "") for block in blocks), [
            (each["name"], each["input"]) for each in calls
        ]


class ChatProgram(Program):
    path = "/v1/chat/completions"

    def body(self):
        tools = [{"type": "function", "function": {"name": "shell", "parameters": SCHEMA}}]
        messages = [{"role": "system", "content": SYSTEM}, *self.messages]
        return {"model": "any", "stream": self.stream, "tools": tools, "messages": messages}

    def assemble(self, text):
        assert text.endswith("data: [DONE]\n\n"), text
        state = ChatCompletionStreamState()
        for event in events_in(text):
            list(state.handle_chunk(ChatCompletionChunk.model_validate(event)))
        return state.current_completion_snapshot.model_dump(exclude_none=True)

    def take(self, completion):
        message = completion["choices"][0]["message"]
        calls = [
            {
                "id": call["id"],
                "type": "function",
                "function": {n: call["function"][n] for n in ("name", "arguments")},
            }
            for call in message.get("tool_calls") or []
        ]
        self.messages.append({"role": "assistant", "content": message.get("content"), "tool_calls": calls})
        self.messages += [{"role": "tool", "tool_call_id": call["id"], "content": "a.txt"} for call in calls]
        made = [(call["function"]["name"], json.loads(call["function"]["arguments"])) for call in calls]
        return message.get("content") or "", made


class ResponsesProgram(Program):
    path = "/v1/responses"

    def body(self):
        tools = [{"type": "function", "name": "shell", "parameters": SCHEMA, "strict": False}]
        asked = {
            "model": "any",
            "stream": self.stream,
            "store": False,
            "include": ["reasoning.encrypted_content"],
        }
        return asked | {"instructions": SYSTEM, "tools": tools, "input": self.messages}

    def assemble(self, text):
        events = events_in(text)
        assert (events[0]["type"], events[-1]["type"]) == ("response.created", "response.completed"), text
        assert events[-1]["response"]["usage"]["input_tokens"]
        return {"output": [event["item"] for event in events if event["type"] == "response.output_item.done"]}

    def take(self, response):
        items = response["output"]
        calls = [item for item in items if item["type"] == "function_call"]
        results = [
            {"type": "function_call_output", "call_id": call["call_id"], "output": "a.txt"} for call in calls
        ]
        self.messages += [*items, *results]
        parts = [part for item in items if item["type"] == "message" for part in item["content"]]
        made = [(call["name"], json.loads(call["arguments"])) for call in calls]
        return "".join(part.get("text") or "" for part in parts), made


class GeminiProgram(Program):
    @property
    def path(self):
        return "/v1beta/models/any:" + ("streamGenerateContent?alt=sse" if self.stream else "generateContent")

    def headers(self):
        return {"x-goog-api-key": self.key}

    def from_user(self, text):
        return {"role": "user", "parts": [{"text": text}]}

    def body(self):
        tools = [{"functionDeclarations": [{"name": "shell", "parametersJsonSchema": SCHEMA}]}]
        return {"systemInstruction": {"parts": [{"text": SYSTEM}]}, "tools": tools, "contents": self.messages}

    def assemble(self, text):
        candidates = [event["candidates"][0] for event in events_in(text)]
        assert candidates[-1]["finishReason"] == "STOP", text
        return {
            "candidates": [
                {"content": {"parts": [part for each in candidates for part in each["content"]["parts"]]}}
            ]
        }

    def take(self, response):
        parts = response["candidates"][0]["content"]["parts"]
        calls = [part["functionCall"] for part in parts if "functionCall" in part]
        results = [
            {"functionResponse": {"name": call["name"], "response": {"output": "a.txt"}}} for call in calls
        ]
        self.messages += [{"role": "model", "parts": parts}, {"role": "user", "parts": results}]
        text = "".join(part.get("text", "") for part in parts if not part.get("thought"))
        return text, [(call["name"], call["args"]) for call in calls]


HTTP = httpx.Client(trust_env=False, limits=httpx.Limits(max_connections=None, max_keepalive_connections=0))
PROGRAMS = [AnthropicProgram, ResponsesProgram, ChatProgram, GeminiProgram]
