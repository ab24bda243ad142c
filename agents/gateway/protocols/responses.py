"""OpenAI's Responses API, with nothing stored at the provider."""

from collections.abc import Callable, Iterator
from typing import Any

from agents.gateway.protocols.base import (
    Attachment,
    Fault,
    Json,
    Protocol,
    Translation,
    data_url,
    inline_file,
    named_event,
    plain,
    refuse_stored,
    tool_call,
    with_tools,
    without,
)
from agents.gateway.protocols.chat import BILLED_SEPARATELY, file_data, openai_error, without_long_cache
from agents.llm.reply import Reply

_BILLED_SEPARATELY = {
    *BILLED_SEPARATELY,
    "background",
    "background_options",
    "context_management",
    "multi_agent",
}
_STORED = ("previous_response_id", "conversation", "prompt")
_DEFINED_BY_PROGRAM = ("function", "custom", "namespace")
#: OpenAI defines these, and the program runs them.
_CLIENT_TOOLS = ("local_shell", "apply_patch", "computer", "computer_use_preview")
_TOKENS_PER_DEFINED_TOOL = 3000
_ENCRYPTED = "reasoning.encrypted_content"
_DELTAS = {
    "response.output_text.delta": "content",
    "response.reasoning_summary_text.delta": "reasoning_content",
}


class Responses(Protocol):
    name, system_field, messages_field = "responses", "instructions", "input"
    # Codex counts only events as signs of life.
    ping = named_event({"type": "keepalive", "sequence_number": 0})

    def clean(self, body: Json) -> Json:
        for name in _STORED:
            if body.get(name):
                raise refuse_stored(name)
        body = without_long_cache(without(body, _BILLED_SEPARATELY))
        if reasoning := body.get("reasoning"):
            body["reasoning"] = without(reasoning, {"mode"})
        given = body["input"]
        items = [{"role": "user", "content": given}] if isinstance(given, str) else given
        body["input"] = [_with_client_tools(item) for item in items]
        return with_tools(body, _client_tools(body.get("tools") or []), {"tool_choice"})

    def attachment_in(self, part: Json) -> Attachment | None:
        match part:
            case {"type": "item_reference"}:
                raise refuse_stored("item_reference")
            case {"id": _} if not (part.get("type") or part.get("role")):
                raise refuse_stored("item_reference")
            case {"file_id": str()} | {"file_url": str()}:
                raise refuse_stored("a file or an image by its address or id")
            case {"image_url": {"url": url}} | {"image_url": str(url)}:
                return data_url(url)
            case {"file_data": str(data)}:
                return file_data(data)
            case {"type": "input_audio" | "input_video"}:
                return inline_file("audio/", "")
        return None

    def hidden_tokens(self, body: Json) -> int:
        defined = sum(tool["type"] not in _DEFINED_BY_PROGRAM for tool in body.get("tools") or [])
        return defined * _TOKENS_PER_DEFINED_TOOL

    def output_limit(self, body: Json) -> Any:
        return body.get("max_output_tokens")

    def for_model(self, body: Json, model: str, max_output: int) -> Json:
        # Reasoning without its content stands for what the provider has stored, whose size is not known.
        items = [
            item for item in body["input"] if item.get("type") != "reasoning" or item.get("encrypted_content")
        ]
        request = body | {"model": model, "input": items, "max_output_tokens": max_output, "store": False}
        if body.get("reasoning"):
            request["include"] = list(dict.fromkeys([*(body.get("include") or []), _ENCRYPTED]))
        return request

    def reader(self, reply: Reply) -> Callable[[Json], bool]:
        from litellm.responses.utils import ResponseAPILoggingUtils

        def read(event: Json) -> bool:
            kind, response = event.get("type"), event.get("response") or event
            if usage := response.get("usage"):
                reply.usage = ResponseAPILoggingUtils._transform_response_api_usage_to_chat_usage(usage)
            if kind is None:
                for place, item in enumerate(event["output"]):
                    reply.add_delta(_call_in(place, item) or {"content": _text_in(item)})
            elif kind == "response.output_item.done":
                reply.add_delta(_call_in(event.get("output_index", 0), event["item"]))
            elif kind in _DELTAS:
                reply.add_delta({_DELTAS[kind]: event["delta"]})
            elif kind.endswith(".delta"):
                reply.add_delta({})
            return kind in (None, "response.completed", "response.incomplete")

        return read

    def translate(self, body: Json, model: str, provider: str) -> Translation:
        from litellm.responses.litellm_completion_transformation import handler

        config = handler.LiteLLMCompletionResponsesConfig
        given: Any = without(body, {"input", "model"})
        hoisted = handler.hoist_additional_tools(body["input"], given.get("tools"), drop_params=True)
        bridged = handler._bridged_request(hoisted, given, ())
        items, options = bridged.input, bridged.responses_api_request
        request = config.transform_responses_api_request_to_chat_completion_request(
            model, items, options, provider, drop_params=True
        )

        def events(chunks: Any) -> Iterator[bytes]:
            stream = handler.LiteLLMCompletionStreamingIterator(model, chunks, items, options, provider)
            return (named_event(plain(each)) for each in stream)

        def whole(response: Any) -> Any:
            return plain(
                config.transform_chat_completion_response_to_responses_api_response(items, options, response)
            )

        return Translation(request, events, whole)

    def error(self, fault: Fault) -> Json:
        return openai_error(fault)

    def error_event(self, fault: Fault) -> bytes:
        error = self.error(fault)["error"]
        response = {
            "object": "response",
            "status": "failed",
            "error": error | {"code": error["code"] or error["type"]},
        }
        return named_event({"type": "response.failed", "response": response})


def _client_tools(tools: list[Json]) -> list[Json]:
    return [_with_client_tools(tool) for tool in tools if _is_run_by_program(tool)]


def _with_client_tools(holder: Json) -> Json:
    """A namespace has tools, and so have some items of the input."""
    return holder | {"tools": _client_tools(holder["tools"])} if holder.get("tools") else holder


def _is_run_by_program(tool: Json) -> bool:
    if tool["type"] == "shell":
        return (tool.get("environment") or {}).get("type", "local") == "local"
    return tool["type"] in (*_DEFINED_BY_PROGRAM, *_CLIENT_TOOLS) or tool.get("execution") == "client"


def _call_in(place: int, item: Json) -> Json:
    if not item["type"].endswith("_call"):
        return {}
    arguments = item.get("arguments") or {name: item[name] for name in ("input", "action") if name in item}
    return tool_call(place, item.get("call_id"), item.get("name") or item["type"], arguments)


def _text_in(item: Json) -> str:
    return "".join(part.get("text", "") for part in item["content"]) if item["type"] == "message" else ""


RESPONSES = Responses()
