"""Reading one HTTP request from a command, and passing it and its response on."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from http import HTTPStatus

import h11

from agents.workspace.sandbox.bridges import Streams

Headers = list[tuple[bytes, bytes]]

_CHUNK_BYTES = 2**18
_CLOSE = (b"Connection", b"close")
#: These concern one connection, and not the message.
_HOP_BY_HOP = (b"connection", b"keep-alive", b"proxy-connection", b"proxy-authorization", b"te", b"upgrade")


class Peer:
    """One end of an HTTP connection."""

    def __init__(self, streams: Streams, role: type[h11.CLIENT] | type[h11.SERVER]) -> None:
        self.streams, self.http = streams, h11.Connection(role, max_incomplete_event_size=2**16)

    async def receive(self) -> object:
        while (event := self.http.next_event()) is h11.NEED_DATA:
            self.http.receive_data(await self.streams[0].read(_CHUNK_BYTES))
        return event

    async def send(self, event: h11.Event) -> None:
        self.streams[1].write(self.http.send(event) or b"")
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


async def relay(
    client: Peer, request: h11.Request, server_streams: Streams, target: bytes, own: Headers
) -> None:
    """Only this one request goes on, so no later one can slip past the check. `own` replaces its headers."""
    server = Peer(server_streams, h11.CLIENT)
    headers = [*own, *_without(request.headers.raw_items(), [name.lower() for name, _ in own]), _CLOSE]
    await server.send(h11.Request(method=request.method, target=target, headers=headers))
    upload = asyncio.create_task(_upload(client, server))
    try:
        while not isinstance(event := await server.receive(), h11.EndOfMessage):
            if isinstance(event, h11.Response):
                headers = [*_without(event.headers.raw_items()), _CLOSE]
                event = h11.Response(status_code=event.status_code, reason=event.reason, headers=headers)
            if not isinstance(event, h11.InformationalResponse | h11.Response | h11.Data):
                raise ConnectionError("it closed the connection")
            await client.send(event)
        await client.send(h11.EndOfMessage())
    finally:
        upload.cancel()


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
