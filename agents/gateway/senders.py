"""What passing a request through and translating it have in common."""

import codecs
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import orjson

from agents.gateway import pace
from agents.gateway.outbox import Outbox
from agents.gateway.protocols.base import ROUTER_FIELDS, Json, Protocol, without
from agents.llm.pricing import (
    LONG_CACHE_FACTOR,
    MARGIN_TOKENS,
    MILLION,
    Pricing,
    most_image_tokens,
    window_of,
)
from agents.llm.reply import Completion, Reply
from agents.llm.requests import Watcher
from agents.models import ModelProfile
from company.core.errors import Malformed

# Within a text the quotes would be escaped, so this finds only the field.
_LONG_CACHE = re.compile(rb'"cache_control":\{[^{}]*"ttl":"(?!5m")')


@dataclass(frozen=True)
class Incoming:
    """A program's request, once its protocol has cleaned it."""

    protocol: Protocol
    body: Json
    is_streamed: bool
    headers: Mapping[str, str]
    #: The limit on output tokens that it asks for.
    max_output: int | None = None

    @classmethod
    def parse(
        cls, protocol: Protocol, raw: bytes, headers: Mapping[str, str], is_streamed: bool | None = None
    ) -> Self:
        """Gemini says in the address whether it wants a stream, and the others in the body."""
        try:
            body = protocol.clean(without(orjson.loads(raw.removeprefix(codecs.BOM_UTF8)), ROUTER_FIELDS))
            messages, limit = body[protocol.messages_field], protocol.output_limit(body)
            if not (
                messages and isinstance(messages, list) and all(isinstance(each, dict) for each in messages)
            ):
                raise Malformed(f"{protocol.messages_field} must be a list of objects, with at least one.")
            if limit is not None and not (type(limit) is int and limit > 0):
                raise Malformed("The limit on output tokens must be a whole number above 0.")
            protocol.attachments(body)
            # What would fail here during the call would count as a failure of the model's.
            orjson.dumps(protocol.for_model(body, "", 1))
        except orjson.JSONDecodeError as error:
            raise Malformed(f"The body is not valid JSON: {error}.") from None
        except KeyError as error:
            raise Malformed(f"The request lacks the field {error}.") from None
        except (TypeError, AttributeError, RecursionError) as error:
            raise Malformed(f"The request is not in the form that its protocol asks for: {error}.") from None
        return cls(
            protocol, body, bool(body.get("stream")) if is_streamed is None else is_streamed, headers, limit
        )


class PacedReply(Reply, ABC):
    """The reply of one attempt. What has come goes on to the program whenever the model is waited for."""

    def __init__(self, outbox: Outbox) -> None:
        super().__init__()
        self.outbox, self.before_waiting = outbox, self._flush_and_pause
        self._began_at: float | None = None
        outbox.give_to(self)

    @property
    def watch_seconds(self) -> float:
        return max(super().watch_seconds, pace.seconds_between_watches())

    @abstractmethod
    def flush(self) -> None: ...

    def _flush_and_pause(self) -> None:
        self.flush()
        # Not before the first words, which may follow a provider's opening events only much later.
        if self.pieces:
            self._began_at = self._began_at or time.monotonic()
            pace.pause(self._began_at)


class Sender(ABC):
    """One way to put a request to one model. It keeps the end of the reply back until `finish`."""

    #: The most input tokens that it can be billed as.
    size: int
    _reply: PacedReply

    def __init__(self, incoming: Incoming, profile: ModelProfile, outbox: Outbox) -> None:
        self.incoming, self.profile, self.outbox = incoming, profile, outbox

    @abstractmethod
    def send(self, connection: dict[str, Any], pricing: Pricing, watch: Watcher) -> Completion: ...

    def flush(self) -> None:
        """The model has finished. Its words need not wait for the books."""
        self._reply.flush()

    @abstractmethod
    def finish(self) -> None:
        """The call is in the books, so the program may act on its reply."""

    def close(self) -> None:
        """Nothing more of this reply reaches the program."""
        self.outbox.give_to(None)

    def size_of(self, protocol: Protocol, body: Json) -> int:
        """A token for each byte, since no tokenizer makes more, and the most that each file can be."""
        text, files = orjson.dumps(body), protocol.attachments(body)
        size = len(text) - sum(file.length for file in files) + protocol.hidden_tokens(body)
        if images := sum(file.kind == "image" for file in files):
            size += images * most_image_tokens(self.profile.model)
        if images < len(files):
            # A small PDF can have any number of pages, so only the window bounds it.
            is_widened = "context-1m" in self.incoming.headers.get("anthropic-beta", "")
            size += max(window_of(self.profile), MILLION * is_widened)
        # Its higher price is reserved as more tokens.
        return LONG_CACHE_FACTOR * (size + MARGIN_TOKENS) if _LONG_CACHE.search(text) else size
