"""Anthropic's Messages API."""

from collections.abc import Callable, Iterator
from typing import Any

from agents.gateway.protocols.base import (
    Attachment,
    Fault,
    Json,
    Protocol,
    Translation,
    inline_file,
    named_event,
    plain,
    refuse_stored,
    tool_call,
    with_tools,
    without,
)
from agents.llm.reply import Reply
from company.core.errors import Malformed

_BILLED_SEPARATELY = {"service_tier", "mcp_servers", "container", "safeguards", "thread"}
#: Anthropic defines these, and the program runs them.
_CLIENT_TOOLS = ("bash_", "text_editor_", "computer_", "memory_")
_TOKENS_PER_DEFINED_TOOL = 6000
#: For the instructions that come with any tool.
_TOKENS_FOR_TOOL_USE = 600
_LEAST_THINKING = 1024
_ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
}


class Anthropic(Protocol):
    name, system_field, ping = "anthropic", "system", named_event({"type": "ping"})

    def clean(self, body: Json) -> Json:
        if (body.get("thread") or {}).get("previous_message_id"):
            raise refuse_stored("a thread that the provider has stored")
        if body.get("compaction"):
            raise Malformed("The gateway does not take compaction, which is billed as further calls.")
        if body.get("inference_geo") not in (None, "global"):
            raise Malformed("The gateway does not take inference_geo, which has prices of its own.")
        body = without(body, _BILLED_SEPARATELY)
        if management := body.get("context_management"):
            edits = [edit for edit in management.get("edits") or [] if edit["type"].startswith("clear_")]
            body["context_management"] = management | {"edits": edits}
        tools = body.get("tools") or []
        if any(_type_of(tool).startswith("tool_search_tool") for tool in tools):
            # Without the provider's search, nothing would ever load them.
            tools = [without(tool, {"defer_loading"}) for tool in tools]
        if not all(map(_is_run_by_program, _added_tools(body))):
            raise Malformed("The gateway takes no tool_addition of a tool that the provider runs and bills.")
        return with_tools(body, list(filter(_is_run_by_program, tools)), {"tool_choice"})

    def attachment_in(self, part: Json) -> Attachment | None:
        source = part.get("source")
        if not isinstance(source, dict) or source.get("type") in ("text", "content"):
            return None
        if source.get("type") != "base64":
            raise refuse_stored("a file or an image by its address or id")
        return inline_file(source["media_type"] if part.get("type") == "image" else "", source["data"])

    def hidden_tokens(self, body: Json) -> int:
        tools = [*(body.get("tools") or []), *_added_tools(body)]
        defined = sum(_type_of(tool) != "custom" for tool in tools)
        return defined * _TOKENS_PER_DEFINED_TOOL + bool(tools) * _TOKENS_FOR_TOOL_USE

    def output_limit(self, body: Json) -> Any:
        return body.get("max_tokens")

    def for_model(self, body: Json, model: str, max_output: int) -> Json:
        messages = list(map(_without_unsigned_thinking, body["messages"]))
        return with_thinking_within(body | {"model": model, "messages": messages}, max_output) | {
            "max_tokens": max_output
        }

    def reader(self, reply: Reply) -> Callable[[Json], bool]:
        from litellm.llms.anthropic.chat.transformation import AnthropicConfig

        usage: Json = {}

        def read(event: Json) -> bool:
            message, index = event.get("message", event), event.get("index", 0)
            if counts := message.get("usage"):
                usage.update({name: count for name, count in counts.items() if count})
                reply.usage = AnthropicConfig().calculate_usage(usage, None)
            for place, block in enumerate(message.get("content") or []):
                reply.add_delta(_delta(place, block))
            if piece := event.get("content_block") or event.get("delta"):
                # A call starts with an empty input, which its deltas replace.
                reply.add_delta(_delta(index, without(piece, {"input"})))
            return event.get("type") in ("message_stop", "message")

        return read

    def translate(self, body: Json, model: str, provider: str) -> Translation:
        from litellm.llms.anthropic.messages.adapters.streaming_iterator import AnthropicStreamWrapper
        from litellm.llms.anthropic.messages.adapters.transformation import AnthropicAdapter

        adapter = AnthropicAdapter()
        request, names = adapter.translate_completion_input_params_with_tool_mapping(
            body | {"model": model}, custom_llm_provider=provider
        )

        def events(chunks: Any) -> Iterator[bytes]:
            return (named_event(plain(each)) for each in AnthropicStreamWrapper(chunks, model, names))

        def whole(response: Any) -> Any:
            return adapter.translate_completion_output_params(response, names)

        return Translation(dict(request or {}), events, whole)

    def error(self, fault: Fault) -> Json:
        # Claude Code shortens its conversation when it reads these words.
        needs_words = fault.is_overflow and "prompt is too long" not in fault.message
        message = "prompt is too long: " * needs_words + fault.message
        kind = _ERROR_TYPES.get(fault.status, "api_error" if fault.status >= 500 else _ERROR_TYPES[400])
        return {"type": "error", "error": {"type": kind, "message": message}}

    def error_event(self, fault: Fault) -> bytes:
        return named_event(self.error(fault))


def with_thinking_within(request: Json, max_output: int) -> Json:
    """Claude refuses a thinking budget that is not below the limit on its output."""
    thinking = request.get("thinking") or {}
    if (thinking.get("budget_tokens") or 0) < max_output:
        return request
    if max_output > _LEAST_THINKING:
        return request | {"thinking": thinking | {"budget_tokens": max(max_output * 3 // 4, _LEAST_THINKING)}}
    # An edit that clears thinking is refused where there is none.
    return without(request, {"thinking", "context_management"})


def _type_of(tool: Json) -> str:
    return tool.get("type") or "custom"


def _is_run_by_program(tool: Json) -> bool:
    return _type_of(tool).startswith(("custom", *_CLIENT_TOOLS))


def _added_tools(body: Json) -> Iterator[Json]:
    """A message may define further tools in the middle of a conversation."""
    for message in body["messages"]:
        for block in message["content"] if isinstance(message["content"], list) else ():
            if block.get("type") == "tool_addition" and "definition" in block["tool"]:
                yield block["tool"]["definition"]


def _without_unsigned_thinking(message: Json) -> Json:
    """Another model wrote it, as the fallback, and Claude would refuse the whole conversation."""
    blocks = message["content"]
    if message["role"] != "assistant" or not isinstance(blocks, list):
        return message
    kept = [block for block in blocks if block.get("type") != "thinking" or block.get("signature")]
    return message | {"content": kept or blocks}


def _delta(place: int, piece: Json) -> Json:
    if piece.get("type") in ("tool_use", "input_json_delta"):
        return tool_call(
            place, piece.get("id"), piece.get("name"), piece.get("input", piece.get("partial_json", ""))
        )
    return {"content": piece.get("text"), "reasoning_content": piece.get("thinking")}


ANTHROPIC = Anthropic()
