"""A call to a model that speaks the program's protocol. Its reply is only read on the way."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

import orjson

from agents.gateway.outbox import Outbox
from agents.gateway.senders import Incoming, Sender
from agents.gateway.upstream import bare_name, endpoint_of, passed_on
from agents.llm import exchange as exchanges
from agents.llm.client import http_timeout, load_litellm, require_whole, supervise
from agents.llm.exchange import Exchange, error_in
from agents.llm.pricing import Pricing
from agents.llm.reply import Completion, Reply
from agents.llm.requests import Watcher
from agents.models import ModelProfile

_END_OF_EVENT = re.compile(rb"\r?\n\r?\n")
_DATA = re.compile(rb"^data: ?(.*?)\r?$", re.MULTILINE)


class PassThrough(Sender):
    def __init__(self, incoming: Incoming, profile: ModelProfile, outbox: Outbox) -> None:
        super().__init__(incoming, profile, outbox)
        self.size = self.size_of(incoming.protocol, incoming.body)
        self._end = b""

    def send(self, connection: dict[str, Any], pricing: Pricing, watch: Watcher) -> Completion:
        self.outbox.give_to(reply := Reply())
        timeout, max_output = connection["timeout"], pricing.max_output
        ask = partial(self._ask, connection, max_output)
        return supervise(self.profile, ask, reply, timeout=timeout, max_tokens=max_output, watch=watch)

    def finish(self) -> None:
        self.outbox.give_to(self)
        self.outbox.put(self, self._end)

    def _ask(
        self, connection: dict[str, Any], max_output: int, exchange: Exchange, reply: Reply
    ) -> Completion:
        incoming, protocol = self.incoming, self.incoming.protocol
        url, headers = endpoint_of(self.profile, protocol.name, connection, is_streamed=incoming.is_streamed)
        request = {
            "content": orjson.dumps(protocol.for_model(incoming.body, bare_name(self.profile), max_output)),
            "headers": headers
            | passed_on(protocol.name, incoming.headers)
            | {"content-type": "application/json"},
            "timeout": http_timeout(connection["timeout"]),
        }
        exchange.is_streamed = exchange.wants_events = incoming.is_streamed
        exchanges.current.set(exchange)
        try:
            with load_litellm().client_session.stream("POST", url, **request) as response:
                if incoming.is_streamed and response.is_success:
                    has_ended, end = self._pass_events(response.iter_bytes(), reply)
                else:
                    end = response.read()
                    response.raise_for_status()
                    has_ended = not exchange.error and protocol.reader(reply)(orjson.loads(end))
        finally:
            exchange.close()
        require_whole(exchange, has_ended)
        self._end = end
        return reply.completion(exchange.finish_reason, max_output)

    def _pass_events(self, pieces: Iterator[bytes], reply: Reply) -> tuple[bool, bytes]:
        """Whether the model finished, and the events from there on, which are kept back."""
        protocol, has_ended, kept = self.incoming.protocol, False, bytearray()
        read = protocol.reader(reply)
        for event in _events_in(pieces):
            data = b"\n".join(_DATA.findall(event))
            if data.strip() == b"[DONE]":
                has_ended = True
            elif not data.strip():
                continue
            elif error := error_in(parsed := orjson.loads(data)):
                raise RuntimeError(f"The reply ended in an error: {error}")
            else:
                has_ended |= read(parsed)
                if not protocol.is_for_program(parsed, self.incoming.body):
                    continue
            if has_ended:
                kept += event
            else:
                self.outbox.put(reply, event)
        return has_ended, bytes(kept)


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
