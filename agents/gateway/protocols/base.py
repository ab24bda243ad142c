"""What the gateway needs to know about a protocol."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from agents.adapters.gateway import ProtocolName
from agents.llm.reply import Reply
from company.core.errors import Malformed

Json = dict[str, Any]
#: Where a part of a message holds further parts. A tool's arguments are never among them.
_NESTED = ("content", "output", "source", "parts", "functionResponse", "function_response")
#: What routers and compatible servers take, in any protocol, to pick another model, search or write more.
ROUTER_FIELDS = {
    *("models", "route", "provider", "providerOptions", "plugins", "preset", "fallbacks", "speed"),
    *("api_base", "base_url", "extra_body", "venice_parameters", "search_parameters", "enable_search"),
    *("best_of", "n_predict", "n_cmpl", "max_new_tokens"),
}


@dataclass(frozen=True)
class Attachment:
    """A file inside a request. Its bytes say nothing about the tokens that it is billed as."""

    kind: Literal["image", "document"]
    length: int


@dataclass(frozen=True)
class Translation:
    """A request as a chat completion, and the ways back for the reply."""

    request: Json
    #: From LiteLLM's chunks to the protocol's events.
    events: Callable[[Iterator[Any]], Iterator[bytes]]
    #: From LiteLLM's response to the protocol's body.
    body: Callable[[Any], Any]


@dataclass(eq=False)
class Fault(Exception):
    """Why a program gets no reply."""

    status: int
    message: str
    is_overflow: bool = False


class Protocol(ABC):
    name: ProtocolName
    #: The fields that hold the instructions and the conversation.
    system_field = ""
    messages_field = "messages"
    #: Keeps a stream open while the model is silent.
    ping = b": ping\n\n"

    @abstractmethod
    def clean(self, body: Json) -> Json:
        """Without what the provider would bill besides tokens. Refuses what cannot simply be left out."""

    @abstractmethod
    def attachment_in(self, part: Json) -> Attachment | None:
        """Refuses a part whose cost has no bound, such as a file that is given by its address."""

    @abstractmethod
    def output_limit(self, body: Json) -> Any:
        """What the request asks for, if anything."""

    @abstractmethod
    def for_model(self, body: Json, model: str, max_output: int) -> Json:
        """The request for a model that speaks this protocol."""

    @abstractmethod
    def reader(self, reply: Reply) -> Callable[[Json], bool]:
        """Adds each event, or a whole body, to the reply, and says whether the model has finished."""

    @abstractmethod
    def translate(self, body: Json, model: str, provider: str) -> Translation: ...

    @abstractmethod
    def error(self, fault: Fault) -> Json: ...

    def error_event(self, fault: Fault) -> bytes:
        return event(self.error(fault))

    def hidden_tokens(self, body: Json) -> int:
        """The most input that the provider adds, beyond its usual wrapping."""
        return 0

    def is_for_program(self, event: Json, body: Json) -> bool:
        """False for an event that only the gateway has asked for."""
        return True

    def attachments(self, body: Json) -> list[Attachment]:
        found, pending = [], [body.get(self.system_field), body[self.messages_field]]
        while pending:
            part = pending.pop()
            if isinstance(part, list):
                pending += part
            elif isinstance(part, dict):
                found.append(self.attachment_in(part))
                pending += [part[name] for name in _NESTED if name in part]
        return [each for each in found if each]


def as_json(data: Any) -> bytes:
    """Unlike orjson, it takes the halves of an emoji that a model has sent in two pieces."""
    return json.dumps(data, separators=(",", ":")).encode()


def event(data: Any) -> bytes:
    return b"data: %b\n\n" % as_json(data)


def named_event(data: Json) -> bytes:
    return b"event: %b\n%b" % (data["type"].encode(), event(data))


def plain(value: Any) -> Json:
    """LiteLLM gives some of its results as pydantic models."""
    return (
        value if isinstance(value, dict) else value.model_dump(mode="json", exclude_none=True, warnings=False)
    )


def without(body: Json, names: Collection[str]) -> Json:
    return {name: value for name, value in body.items() if name not in names}


def with_tools(body: Json, kept: list[Json], choice_fields: Collection[str]) -> Json:
    """A choice among the tools may name one that is gone, so it goes too."""
    if len(kept) == len(body.get("tools") or []):
        return body
    return without(body, {"tools", *choice_fields}) | ({"tools": kept} if kept else {})


def refuse_stored(what: str) -> Malformed:
    return Malformed(
        f"The gateway does not take {what}, since it cannot tell what that costs. "
        "Send the content in the request itself."
    )


def require_one_reply(field: str, count: Any) -> None:
    if count not in (None, 1):
        raise Malformed(f"The gateway gives one reply to a call, so {field} must be 1.")


def inline_file(media_type: str, data: str) -> Attachment:
    if media_type.startswith(("audio/", "video/")):
        raise Malformed("The gateway takes no sound or video, which have prices of their own.")
    return Attachment("image" if media_type.startswith("image/") else "document", len(data))


def data_url(url: Any) -> Attachment:
    if not (isinstance(url, str) and url.startswith("data:")):
        raise refuse_stored("a file or an image by its address or id")
    return inline_file(url[5:100].lower(), url)


def tool_call(place: int, id: str | None, name: str | None, arguments: Any) -> Json:
    """A delta for `Reply`."""
    text = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    function = {"name": name or "", "arguments": text}
    return {"tool_calls": [{"index": place, "id": id or "", "function": function}]}
