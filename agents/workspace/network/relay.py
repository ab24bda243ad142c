"""Reading HTTP requests from a command, and passing them and their responses on."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from http import HTTPStatus

import h11

from agents.workspace.sandbox.bridges import Streams

Headers = list[tuple[bytes, bytes]]

CHUNK_BYTES = 2**18
_DISCARD_SECONDS = 5
_CLOSE = (b"Connection", b"close")
#: These concern one connection, and not the message.
_HOP_BY_HOP = (b"connection", b"keep-alive", b"proxy-connection", b"proxy-authorization", b"te", b"upgrade")


class Peer:
    """One end of an HTTP connection."""

    def __init__(self, streams: Streams, role: type[h11.CLIENT] | type[h11.SERVER]) -> None:
        self.streams, self.http = streams, h11.Connection(role, max_incomplete_event_size=2**16)

    async def read(self) -> bytes:
        return await self.streams[0].read(CHUNK_BYTES)

    def write(self, data: bytes) -> None:
        self.streams[1].write(data)

    def end(self) -> None:
        """Called when nothing more will be written."""

    async def receive(self) -> object:
        while (event := self.http.next_event()) is h11.NEED_DATA:
            self.http.receive_data(await self.read())
        return event

    async def send(self, event: h11.Event) -> None:
        if data := self.http.send(event):
            self.write(data)
            await self.streams[1].drain()

    async def request(self) -> h11.Request:
        if not isinstance(request := await self.receive(), h11.Request):
            raise EOFError
        return request

    async def refuse(self, status: HTTPStatus, text: str) -> None:
        """Unless a response has begun, which can only be cut off."""
        if self.http.our_state not in (h11.IDLE, h11.SEND_RESPONSE):
            return
        body = f"{text}\n".encode()
        headers = [(b"Content-Type", b"text/plain; charset=utf-8"), (b"Content-Length", b"%d" % len(body))]
        await self.send(h11.Response(status_code=status, reason=status.phrase, headers=[*headers, _CLOSE]))
        # A response to HEAD has no body.
        with suppress(h11.LocalProtocolError):
            await self.send(h11.Data(body))

    async def discard_body(self) -> None:
        """A client that is cut off while it sends would not read the answer."""
        with suppress(h11.ProtocolError, TimeoutError):
            async with asyncio.timeout(_DISCARD_SECONDS):
                while self.http.their_state is h11.SEND_BODY:
                    await self.receive()


async def relay(
    client: Peer, request: h11.Request, server: Peer, target: bytes, own: Headers, *, keep_alive: bool = False
) -> None:
    """Only this one request goes on, so no later one can slip past the check. `own` replaces its headers."""
    headers = [*own, *_without(request.headers.raw_items(), [name.lower() for name, _ in own])]
    headers += [_CLOSE] * (not keep_alive)
    await server.send(h11.Request(method=request.method, target=target, headers=headers))
    upload = asyncio.create_task(_upload(client, server))
    try:
        while not isinstance(event := await server.receive(), h11.EndOfMessage):
            if isinstance(event, h11.Response):
                is_last = server.http.our_state is not h11.DONE
                headers = _without(event.headers.raw_items()) + [_CLOSE] * is_last
                event = h11.Response(status_code=event.status_code, reason=event.reason, headers=headers)
            if not isinstance(event, h11.InformationalResponse | h11.Response | h11.Data):
                raise ConnectionError("it closed the connection")
            await client.send(event)
        await client.send(h11.EndOfMessage())
    finally:
        upload.cancel()


async def next_request(client: Peer, server: Peer) -> h11.Request | None:
    """None once either end has closed. A client expects that of an idle connection, and opens another."""
    if {*client.http.states.values(), *server.http.states.values()} != {h11.DONE}:
        return None
    client.http.start_next_cycle()
    server.http.start_next_cycle()
    asked, closed = asyncio.create_task(client.request()), asyncio.create_task(server.read())
    try:
        await asyncio.wait([asked, closed], return_when=asyncio.FIRST_COMPLETED)
        return None if closed.done() or asked.exception() else asked.result()
    finally:
        asked.cancel()
        closed.cancel()
        await asyncio.gather(asked, closed, return_exceptions=True)


async def _upload(client: Peer, server: Peer) -> None:
    try:
        while isinstance(event := await client.receive(), h11.Data):
            # A server may answer early and stop reading. Its answer still counts.
            with suppress(OSError):
                await server.send(event)
        await server.send(h11.EndOfMessage())
    except (OSError, h11.ProtocolError):
        server.streams[1].close()


def _without(headers: Iterable[tuple[bytes, bytes]], names: Iterable[bytes] = ()) -> Headers:
    dropped = {*_HOP_BY_HOP, *names}
    return [(name, value) for name, value in headers if name.lower() not in dropped]
