"""One call's HTTP exchange, watched below LiteLLM, which can neither hang up nor bound what it reads."""

import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from contextvars import ContextVar
from itertools import islice
from typing import Any

import orjson

#: A reading thread notices within this many seconds that its caller has hung up.
READ_SECONDS = 0.25
_TAIL_BYTES = 65_536
_FINISH_REASON = re.compile(rb'"(?:finish_reason|finishReason|done_reason|stop_reason|stopReason)": ?"(\w+)"')
_NO_STREAM_OPTIONS = re.compile("stream_options|include_usage")
_NO_STREAM = re.compile(
    r"\bstream(ing)?\b[^.]{0,40}(not |un)supported"
    r"|(cannot|not support|unsupported|verified to)[^.]{0,40}\bstream",
    re.IGNORECASE,
)

current: ContextVar["Exchange | None"] = ContextVar("exchange", default=None)


class HungUp(Exception):
    """Raised in the reading thread, so that the HTTP client closes the socket."""


class Exchange:
    def __init__(self, most_bytes: int, before_waiting: Callable[[], None] | None = None) -> None:
        self.most_bytes, self.before_waiting = most_bytes, before_waiting
        self.hung_up = threading.Event()
        self.was_attempted = False
        self.is_too_long = False
        #: False once the server has refused to stream.
        self.is_streamed = True
        #: A whole reply is turned into the one event of a stream.
        self.wants_events = True
        self.status = 0
        self.headers: dict[str, str] = {}
        #: The reply is whole, so the end of the response is not worth a long wait.
        self.is_closing = False
        self._response: Any = None
        self._pieces: Iterator[bytes] = iter(())
        self._size = 0
        self._tail = bytearray()

    def begin(self, response: Any, headers: dict[str, str]) -> Iterator[bytes]:
        """Gives the response's body. An earlier one, such as an access token, was not the model's."""
        self.close()
        self.status, self.headers, self._tail = response.status_code, headers, bytearray()
        self._response, self._pieces = response, response.iter_bytes()
        return map(self._receive, self._pieces)

    def drain(self) -> None:
        """LiteLLM stops at the last event. Only a response read to its end leaves a connection to reuse."""
        self.is_closing = True
        with suppress(Exception):
            list(islice(self._pieces, 4))

    def close(self) -> None:
        if self._response:
            self._response.close()

    def _receive(self, piece: bytes) -> bytes:
        self._size += len(piece)
        self.is_too_long |= self._size > self.most_bytes
        if self.is_too_long or self.hung_up.is_set():
            raise HungUp
        self._tail += piece
        del self._tail[:-_TAIL_BYTES]
        return piece

    @property
    def finish_reason(self) -> str:
        """In the provider's own word. LiteLLM reports some failures and cut-off replies as a normal end."""
        reasons = _FINISH_REASON.findall(self._tail)
        return reasons[-1].decode().lower() if reasons else ""

    @property
    def said_done(self) -> bool:
        return self._tail.rstrip().endswith(b"[DONE]")

    @property
    def error(self) -> str:
        """The provider's report of an error, also one that came inside a 200."""
        # Bedrock's binary stream names the exception in a header of its last event.
        if self.status >= 300 or b"\r:message-type\x07\x00\texception" in self._tail:
            return self._tail[-4000:].decode(errors="replace") or str(self.status)
        for line in [self._tail, *self._tail.splitlines()[-8:]]:
            with suppress(orjson.JSONDecodeError):
                if error := error_in(orjson.loads(line.removeprefix(b"data:"))):
                    return orjson.dumps(error).decode()
        return ""


def error_in(event: Any) -> Any:
    if not isinstance(event, dict):
        return None
    if event.get("type") == "response.failed":
        return error_in(event.get("response")) or event["type"]
    in_choice = next(filter(None, map(error_in, event.get("choices") or [])), None)
    return event.get("error") or in_choice or (event.get("type") == "error" and event)


def install() -> None:
    """Route every request that a thread makes during an exchange through it."""
    import httpcore
    import httpx
    from httpcore._backends.sync import SyncStream

    handle_request, read = httpx.HTTPTransport.handle_request, SyncStream.read

    class Body(httpx.SyncByteStream):
        def __init__(self, pieces: Iterator[bytes]) -> None:
            self.pieces = pieces

        def __iter__(self) -> Iterator[bytes]:
            return self.pieces

    def handle_watched(transport: httpx.HTTPTransport, request: httpx.Request) -> httpx.Response:
        exchange = current.get()
        # Around a call to Ollama, LiteLLM asks what the model can do.
        if exchange is None or request.url.path.endswith("/api/show"):
            return handle_request(transport, request)
        exchange.was_attempted = True
        if exchange.hung_up.is_set():
            raise HungUp
        response = handle_request(transport, request)
        response.request = request
        # The body is passed on decompressed, so that its size is counted as it lies in memory.
        headers = {name: value for name, value in response.headers.items() if name != "content-encoding"}
        pieces = exchange.begin(response, headers)
        is_chat = request.url.path.endswith("/chat/completions")
        if is_chat and response.is_success:
            pieces = _as_events(pieces) if exchange.wants_events else pieces
        elif is_chat and response.status_code in (400, 422, 500, 501):
            pieces = iter(list(pieces))
            if plainer := _without_refused(orjson.loads(request.content), exchange.error):
                exchange.is_streamed = plainer.get("stream", False)
                kept = {name: value for name, value in request.headers.items() if name != "content-length"}
                again = httpx.Request(
                    "POST", request.url, headers=kept, json=plainer, extensions=request.extensions
                )
                return handle_watched(transport, again)
        body = Body(pieces)
        return httpx.Response(exchange.status, headers=headers, stream=body, extensions=response.extensions)

    def read_until_hung_up(stream: SyncStream, max_bytes: int, timeout: float | None = None) -> bytes:
        exchange = current.get()
        if exchange is None:
            return read(stream, max_bytes, timeout)
        if exchange.before_waiting and not (exchange.is_closing or stream.get_extra_info("is_readable")):
            exchange.before_waiting()
        while not exchange.hung_up.is_set():
            try:
                return read(stream, max_bytes, READ_SECONDS)
            except httpcore.ReadTimeout:
                if exchange.is_closing:
                    raise
        raise HungUp

    httpx.HTTPTransport.handle_request = handle_watched  # type: ignore[method-assign,assignment]
    SyncStream.read = read_until_hung_up  # type: ignore[method-assign,assignment]


def _without_refused(body: dict[str, Any], error: str) -> dict[str, Any] | None:
    """The request for a compatible server that knows no `stream_options`, or cannot stream tool calls."""
    if "stream_options" in body and _NO_STREAM_OPTIONS.search(error):
        refused = {"stream_options"}
    elif "stream" in body and _NO_STREAM.search(error):
        refused = {"stream", "stream_options"}
    else:
        return None
    return {name: value for name, value in body.items() if name not in refused}


def _as_events(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """Some compatible servers answer a request for a stream with one JSON reply, or a JSON error."""
    start = next((piece for piece in pieces if piece.strip()), b"")
    if not start.lstrip().startswith(b"{"):
        yield start
        yield from pieces
        # A last event with no blank line after it would be dropped.
        yield b"\n\n"
        return
    reply = {"id": "whole", "created": int(time.time()), "model": ""} | orjson.loads(start + b"".join(pieces))
    for choice in reply.get("choices") or []:
        choice |= {"index": 0, "finish_reason": choice.get("finish_reason") or "stop"}
        choice["delta"] = choice.pop("message", {})
        for index, call in enumerate(choice["delta"].get("tool_calls") or []):
            call["index"] = index
    yield b"data: %b\n\n" % orjson.dumps(reply | {"object": "chat.completion.chunk"})
