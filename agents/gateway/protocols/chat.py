"""OpenAI's Chat Completions API."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from agents.gateway.protocols.base import (
    Attachment,
    Fault,
    Json,
    Protocol,
    Translation,
    data_url,
    event,
    inline_file,
    plain,
    refuse_stored,
    require_one_reply,
    tool_call,
    with_tools,
    without,
)
from agents.llm.client import load_litellm
from agents.llm.reply import Reply

#: Both of OpenAI's protocols have these.
BILLED_SEPARATELY = {"service_tier", "moderation", "prompt_cache_retention", "store"}
_BILLED_SEPARATELY_IN_CHAT = {"web_search_options", "prediction", "audio", "modalities"}
_LIMITS = ("max_completion_tokens", "max_tokens")
#: These refuse `max_tokens`, while many compatible servers ignore the newer name.
_NEEDS_NEWER_LIMIT = re.compile(r"gpt-[5-9]|o\d|codex")
_ERROR_CODES = {401: "invalid_api_key", 402: "insufficient_quota", 429: "rate_limit_exceeded"}


class Chat(Protocol):
    name = "chat"

    def clean(self, body: Json) -> Json:
        require_one_reply("n", body.get("n"))
        body = without_long_cache(without(body, BILLED_SEPARATELY | _BILLED_SEPARATELY_IN_CHAT))
        kept = [tool for tool in body.get("tools") or [] if _is_programs_own(tool)]
        return with_tools(body, kept, {"tool_choice", "parallel_tool_calls"})

    def attachment_in(self, part: Json) -> Attachment | None:
        match part:
            case {"image_url": {"url": url}} | {"image_url": url}:
                return data_url(url)
            case {"file": {"file_data": str(data)} as file} if not file.get("file_id"):
                return file_data(data)
            case {"file": _} | {"audio": {"id": _}} | {"type": "document" | "image" | "document_url"}:
                raise refuse_stored("a file by its address or id")
            case {"type": "input_audio" | "audio_url" | "video_url" | "input_video"}:
                return inline_file("audio/", "")
        return None

    def output_limit(self, body: Json) -> Any:
        return next((body[name] for name in _LIMITS if body.get(name) is not None), None)

    def for_model(self, body: Json, model: str, max_output: int) -> Json:
        limit = _LIMITS[0] if _NEEDS_NEWER_LIMIT.match(model) else _LIMITS[1]
        request = without(body, _LIMITS) | {"model": model, limit: max_output}
        return request | ({"stream_options": {"include_usage": True}} if body.get("stream") else {})

    def is_for_program(self, event: Json, body: Json) -> bool:
        return bool(event.get("choices") or _wants_usage(body))

    def reader(self, reply: Reply) -> Callable[[Json], bool]:
        def read(event: Json) -> bool:
            if (event.get("usage") or {}).get("prompt_tokens"):
                reply.usage = load_litellm().Usage(**event["usage"])
            for choice in event.get("choices") or []:
                reply.add_delta(_delta(choice.get("delta") or choice.get("message") or {}))
                return bool(choice.get("finish_reason") or choice.get("message"))
            return False

        return read

    def translate(self, body: Json, model: str, provider: str) -> Translation:
        def events(chunks: Iterator[Any]) -> Iterator[bytes]:
            for chunk in chunks:
                data = plain(chunk)
                usage = data.pop("usage", None)
                yield event(data | {"choices": [{"finish_reason": None} | each for each in data["choices"]]})
                if usage and _wants_usage(body):
                    yield event(data | {"choices": [], "usage": usage})
            yield b"data: [DONE]\n\n"

        return Translation(body, events, plain)

    def error(self, fault: Fault) -> Json:
        return openai_error(fault)


def openai_error(fault: Fault) -> Json:
    kind = "server_error" if fault.status >= 500 else "invalid_request_error"
    code = "context_length_exceeded" if fault.is_overflow else _ERROR_CODES.get(fault.status)
    return {"error": {"message": fault.message, "type": kind, "param": None, "code": code}}


def without_long_cache(body: Json) -> Json:
    options = body.get("prompt_cache_options")
    return body | ({"prompt_cache_options": without(options, {"ttl"})} if options else {})


def file_data(data: str) -> Attachment:
    """OpenAI takes it with or without the start of a data URL. LiteLLM would fetch any other address."""
    return data_url(data) if ":" in data[:100] else inline_file("", data)


def _is_programs_own(tool: Json) -> bool:
    """Gemini's compatible address takes its own tools with no type, as in `{"google_search": {}}`."""
    return tool.get("type") in ("function", "custom") or set(tool) == {"function"}


def _wants_usage(body: Json) -> bool:
    return bool((body.get("stream_options") or {}).get("include_usage"))


def _delta(delta: Json) -> Json:
    calls = [_call(place, call) for place, call in enumerate(delta.get("tool_calls") or [])]
    text, thinking = delta.get("content"), delta.get("reasoning_content") or delta.get("reasoning")
    if isinstance(text, list):
        text = "".join(part.get("text") or "" for part in text)
    return {
        "content": text,
        "reasoning_content": thinking if isinstance(thinking, str) else "",
        "tool_calls": calls,
    }


def _call(place: int, call: Json) -> Json:
    function, index = call.get("function") or {}, call.get("index")
    piece = tool_call(
        place if index is None else index,
        call.get("id"),
        function.get("name"),
        function.get("arguments") or "",
    )
    return piece["tool_calls"][0]


CHAT = Chat()
