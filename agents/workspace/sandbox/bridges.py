"""The ways out of a sandbox: ports on its loopback interface whose connections Pulseboard answers."""

import asyncio
import logging
import socket
from asyncio import StreamReader, StreamWriter
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

log = logging.getLogger(__name__)

#: Further connections wait, so that a command cannot use up the worker's file descriptors.
CONNECTIONS = 256
_CHUNK_BYTES = 2**18

Serve = Callable[[StreamReader, StreamWriter], Awaitable[object]]
Streams = tuple[StreamReader, StreamWriter]


class Loopback(Protocol):
    """The way into a sandbox, which its session offers."""

    async def connect(self, host: str, port: int) -> Streams: ...


@dataclass(frozen=True, eq=False)
class Bridge:
    #: Answers one connection, on the process's event loop.
    serve: Serve
    #: The variables that point commands at it, given its port.
    variables: Callable[[int], Mapping[str, str]] = lambda port: {}
    #: By default any free one. A bridge that names its port is left out where the loopback is the host's.
    port: int = 0
    #: Called with the session, before its first command.
    opened: Callable[[Loopback], object] = lambda session: None


async def splice(one: Streams, other: Streams) -> None:
    """Copy both ways until both have ended or one breaks, then close both."""
    try:
        async with asyncio.TaskGroup() as copies:
            copies.create_task(_copy(one[0], other[1]))
            copies.create_task(_copy(other[0], one[1]))
    except* OSError:
        pass
    finally:
        one[1].close()
        other[1].close()


async def _copy(reader: StreamReader, writer: StreamWriter) -> None:
    while chunk := await reader.read(_CHUNK_BYTES):
        writer.write(chunk)
        await writer.drain()
    if writer.can_write_eof():
        writer.write_eof()


async def answer(bridge: Bridge, listener: socket.socket) -> None:
    """Serve the connections to a listening socket. Cancelling this closes it, and them."""
    room = asyncio.Semaphore(CONNECTIONS)
    listener.setblocking(False)
    with listener:
        async with asyncio.TaskGroup() as connections:
            while await room.acquire():
                task = connections.create_task(_answer_one(bridge, await _accept(listener)))
                task.add_done_callback(lambda _: room.release())


async def _accept(listener: socket.socket) -> socket.socket:
    while True:
        with suppress(OSError):
            return (await asyncio.get_running_loop().sock_accept(listener))[0]
        # Such as having no descriptor left, which passes.
        await asyncio.sleep(0.1)


async def _streams_of(connection: socket.socket) -> Streams:
    """With a callback, as a server's have. Only then does `start_tls` take the server's part."""
    loop = asyncio.get_running_loop()
    made: asyncio.Future[Streams] = loop.create_future()
    protocol = asyncio.StreamReaderProtocol(StreamReader(), lambda *streams: made.set_result(streams))
    await loop.connect_accepted_socket(lambda: protocol, connection)
    return await made


async def _answer_one(bridge: Bridge, connection: socket.socket) -> None:
    try:
        with suppress(OSError, EOFError):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            reader, writer = await _streams_of(connection)
            try:
                await bridge.serve(reader, writer)
                writer.close()
                await writer.wait_closed()
            finally:
                writer.transport.abort()
    except Exception:
        log.exception("A connection from a sandbox broke")
