"""The bytes on their way from the threads of a call to the thread that answers the program."""

import threading
import time
from contextlib import suppress
from queue import Empty, SimpleQueue

from agents.gateway.protocols.base import Fault


class Outbox:
    def __init__(self) -> None:
        #: Once the program has a part of one reply, no other can take its place.
        self.has_begun = False
        #: When the program stopped listening.
        self.abandoned_at: float | None = None
        self.is_closed = False
        self.fault: Fault | None = None
        self._queue: SimpleQueue[bytes | None] = SimpleQueue()
        self._guard = threading.RLock()
        self._writer: object = None

    def give_to(self, writer: object) -> None:
        """Only this writer is heard from now on. The thread of an attempt may outlive it by a moment."""
        with self._guard:
            self._writer = writer

    def begin(self, writer: object) -> bool:
        """Whether this writer's reply is the one that the program gets."""
        with self._guard:
            self.has_begun |= writer is self._writer
            return writer is self._writer

    def put(self, writer: object, piece: bytes) -> None:
        with self._guard:
            if piece and self.begin(writer):
                self._queue.put(piece)

    def close(self, fault: Fault | None = None) -> None:
        self.give_to(None)
        self.fault = fault
        self._queue.put(None)

    def abandon(self) -> None:
        self.abandoned_at = self.abandoned_at or time.monotonic()

    def take(self, seconds: float | None) -> bytes:
        """All that has come, waiting for at most so long. Sets `is_closed` when nothing will follow."""
        pieces = []
        with suppress(Empty):
            piece = self._queue.get(timeout=seconds)
            while piece is not None:
                pieces.append(piece)
                piece = self._queue.get_nowait()
            self.is_closed = True
        return b"".join(pieces)
