"""A call made without LiteLLM's client, which is slow and loses the fields that it does not know."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

import orjson

from agents.gateway.senders import Incoming
from agents.gateway.upstream import bare_name, endpoint_of, passed_on
from agents.llm import exchange as exchanges
from agents.llm.client import http_timeout, load_litellm, require_whole, supervise
from agents.llm.exchange import Exchange, error_in
from agents.llm.pricing import Pricing
from agents.llm.reply import Completion, Reply
from agents.llm.requests import Watcher

_END_OF_EVENT = re.compile(rb"\r?\n\r?\n")
_DATA = re.compile(rb"^data: ?([^\r\n]*)", re.MULTILINE)


class DirectCall:
    def __init__(
        self,
        incoming: Incoming,
        connection: dict[str, Any],
        pricing: Pricing,
        on_event: Callable[[bytes], None] | None = None,
    ) -> None:
        self._incoming, self._connection, self._on_event = incoming, connection, on_event
        self._profile, self._max_output = pricing.profile, pricing.max_output
        #: A whole body, or the events from the one in which the model finished. `on_event` gets the others.
        self.end = b""

    def send(self, reply: Reply, watch: Watcher) -> Completion:
        limits = {"timeout": self._connection["timeout"], "max_tokens": self._max_output}
        return supervise(self._profile, self._ask, reply, watch=watch, **limits)

    def _ask(self, exchange: Exchange, reply: Reply) -> Completion:
        incoming, protocol = self._incoming, self._incoming.protocol
        url, headers = endpoint_of(
            self._profile, protocol.name, self._connection, is_streamed=incoming.is_streamed
        )
        body = protocol.for_model(incoming.body, bare_name(self._profile), self._max_output)
        request = {
            "content": orjson.dumps(body),
            "headers": headers
            | passed_on(protocol.name, incoming.headers)
            | {"content-type": "application/json"},
            "timeout": http_timeout(self._connection["timeout"]),
        }
        exchange.is_streamed = exchange.wants_events = incoming.is_streamed
        exchanges.current.set(exchange)
        try:
            with load_litellm().client_session.stream("POST", url, **request) as response:
                if incoming.is_streamed and response.is_success:
                    has_ended = self._read_events(response.iter_bytes(), exchange, reply)
                else:
                    self.end = response.read()
                    response.raise_for_status()
                    has_ended = not exchange.error and protocol.reader(reply)(orjson.loads(self.end))
        finally:
            exchange.close()
        require_whole(exchange, has_ended)
        return reply.completion(exchange.finish_reason, self._max_output)

    def _read_events(self, pieces: Iterator[bytes], exchange: Exchange, reply: Reply) -> bool:
        """Whether the model finished."""
        protocol, has_ended = self._incoming.protocol, False
        read = protocol.reader(reply)
        for event in _events_in(pieces):
            data = b"\n".join(_DATA.findall(event)).strip()
            if data == b"[DONE]":
                self.end += event
                exchange.drain()
                return True
            if not data:
                continue
            # orjson would refuse half an emoji, which some servers put at the end of a piece.
            if error := error_in(parsed := json.loads(data)):
                raise RuntimeError(f"The reply ended in an error: {error}")
            has_ended |= read(parsed)
            if not protocol.is_for_program(parsed, self._incoming.body):
                continue
            if has_ended:
                self.end += event
            elif self._on_event:
                self._on_event(event)
        return has_ended


def _events_in(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """Server-sent events as they were written, which httpx's lines are not: it breaks them at U+2028 too."""
    pending = bytearray()
    for piece in pieces:
        searched, start = max(len(pending) - 3, 0), 0
        pending += piece
        for end in [found.end() for found in _END_OF_EVENT.finditer(pending, searched)]:
            yield bytes(pending[start:end])
            start = end
        del pending[:start]
    yield bytes(pending) + b"\n\n"
