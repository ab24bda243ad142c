"""The proxy's end of a command's TLS connection."""

import ssl
from contextlib import suppress

import h11

from agents.workspace.network.relay import CHUNK_BYTES, Peer
from agents.workspace.sandbox.bridges import Streams

#: The first byte of a handshake.
HANDSHAKE = b"\x16"


class TlsPeer(Peer):
    """Takes over a handshake whose start has been read already, which asyncio's `start_tls` cannot."""

    def __init__(self, streams: Streams, context: ssl.SSLContext, received: bytes) -> None:
        super().__init__(streams, h11.SERVER)
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._tls = context.wrap_bio(self._incoming, self._outgoing, server_side=True)
        self._incoming.write(received)

    async def read(self) -> bytes:
        while True:
            with suppress(ssl.SSLWantReadError):
                return self._tls.read(CHUNK_BYTES)
            super().write(self._outgoing.read())
            if not (received := await super().read()):
                return b""
            self._incoming.write(received)

    def write(self, data: bytes) -> None:
        self._tls.write(data)
        super().write(self._outgoing.read())

    def end(self) -> None:
        with suppress(ssl.SSLError):
            self._tls.unwrap()
        super().write(self._outgoing.read())
