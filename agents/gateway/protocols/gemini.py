"""Google's Gemini API."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

from pydantic.alias_generators import to_camel

from agents.gateway.protocols.base import (
    Attachment,
    Fault,
    Json,
    Protocol,
    Translation,
    event,
    inline_file,
    refuse_stored,
    require_one_reply,
    tool_call,
    with_tools,
    without,
)
from agents.llm.reply import Reply

_BILLED_SEPARATELY = {"responseModalities", "speechConfig", "imageConfig"}
_STATUSES = {
    401: "UNAUTHENTICATED",
    402: "FAILED_PRECONDITION",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
}


class Gemini(Protocol):
    name, system_field, messages_field = "gemini", "systemInstruction", "contents"
    # Some of Google's clients fail on a comment.
    ping = b"\n"

    def clean(self, body: Json) -> Json:
        body = _in_camel_case(body)
        # A request to count tokens may wrap the request that it is about.
        body = without(_in_camel_case(body.get("generateContentRequest", body)), {"model", "serviceTier"})
        for name in ("cachedContent", "continuationToken"):
            if body.get(name):
                raise refuse_stored(name)
        config = without(_in_camel_case(body.get("generationConfig") or {}), _BILLED_SEPARATELY)
        if formats := config.get("responseFormat"):
            config["responseFormat"] = without(formats, {"image", "audio", "video"})
        require_one_reply("candidateCount", config.get("candidateCount"))
        body |= {"generationConfig": config, "contents": _as_list(body["contents"])}
        if tools := body.get("tools"):
            functions = [_in_camel_case(tool).get("functionDeclarations") for tool in _as_list(tools)]
            body["tools"] = [{"functionDeclarations": each} for each in functions]
            body = with_tools(body, [tool for tool in body["tools"] if any(tool.values())], {"toolConfig"})
        return body

    def attachment_in(self, part: Json) -> Attachment | None:
        if "fileData" in part or "file_data" in part:
            raise refuse_stored("a file by its address")
        if inline := part.get("inlineData") or part.get("inline_data"):
            return inline_file(_in_camel_case(inline)["mimeType"].lower(), inline["data"])
        return None

    def output_limit(self, body: Json) -> Any:
        return body["generationConfig"].get("maxOutputTokens")

    def for_model(self, body: Json, model: str, max_output: int) -> Json:
        return body | {"generationConfig": body["generationConfig"] | {"maxOutputTokens": max_output}}

    def reader(self, reply: Reply) -> Callable[[Json], bool]:
        from litellm.llms.vertex_ai.gemini.vertex_and_google_ai_studio_gemini import VertexGeminiConfig

        places = count()

        def read(event: Any) -> bool:
            if (event.get("usageMetadata") or {}).get("promptTokenCount"):
                reply.usage = VertexGeminiConfig._calculate_usage(event)
            candidate = (event.get("candidates") or [{}])[0]
            for part in (candidate.get("content") or {}).get("parts") or []:
                if call := part.get("functionCall"):
                    reply.add_delta(
                        tool_call(next(places), call.get("id"), call["name"], call.get("args", {}))
                    )
                else:
                    reply.add_delta(
                        {"reasoning_content" if part.get("thought") else "content": part.get("text")}
                    )
            return bool(
                candidate.get("finishReason") or (event.get("promptFeedback") or {}).get("blockReason")
            )

        return read

    def translate(self, body: Json, model: str, provider: str) -> Translation:
        from litellm.google_genai.adapters.transformation import GoogleGenAIAdapter, GoogleGenAIStreamWrapper

        adapter = GoogleGenAIAdapter()
        options: Json = {name: body[name] for name in ("tools", "toolConfig") if name in body}
        if instruction := body.get("systemInstruction"):
            # LiteLLM reads only the first part.
            text = "\n\n".join(part.get("text", "") for part in _as_list(instruction["parts"]))
            options["systemInstruction"] = {"parts": [{"text": text}]}
        request: Any = adapter.translate_generate_content_to_completion(
            model, body["contents"], body["generationConfig"], **options
        )
        _number_calls(request["messages"])

        def events(chunks: Iterator[Any]) -> Iterator[bytes]:
            return map(event, GoogleGenAIStreamWrapper(chunks))

        return Translation(request, events, adapter.translate_completion_to_generate_content)

    def error(self, fault: Fault) -> Json:
        status = _STATUSES.get(fault.status, "UNAVAILABLE" if fault.status >= 500 else "INVALID_ARGUMENT")
        return {"error": {"code": fault.status, "message": fault.message, "status": status}}


def _in_camel_case(value: Json) -> Json:
    """The API takes either spelling of a field."""
    return {to_camel(name) if "_" in name else name: each for name, each in value.items()}


def _as_list(value: Any) -> list[Json]:
    """The API takes one object in place of a list."""
    return [value] if isinstance(value, dict) else value


def _number_calls(messages: list[Json]) -> None:
    """LiteLLM names a call after its function, and other providers refuse an id that comes twice."""
    numbers, unanswered = count(1), defaultdict[str, deque[str]](deque)
    for message in messages:
        if message["role"] == "assistant":
            unanswered.clear()
        for call in message.get("tool_calls", []):
            unanswered[call["id"]].append(id := f"call{next(numbers):05}")
            call["id"] = id
        if ids := unanswered[message.get("tool_call_id", "")]:
            message["tool_call_id"] = ids.popleft()
    # It also puts the user's words before the results that came with them, which must follow their calls.
    for place in range(1, len(messages)):
        if (messages[place - 1]["role"], messages[place]["role"]) == ("user", "tool"):
            messages[place - 1], messages[place] = messages[place], messages[place - 1]


GEMINI = Gemini()
