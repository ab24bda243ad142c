"""A running program's input and output."""

import os
import re
import selectors
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from company.core.text import storable

OUTPUT_BYTES = 64 * 2**20
#: Of long output, this much of the start and as much of the end is kept.
KEPT_BYTES = 100_000
# Some programs colour their output whatever NO_COLOR says.
_COLOUR = re.compile(rb"\x1b\[[0-9;]*m")


class Output:
    def __init__(self) -> None:
        self.kept, self.dropped = bytearray(), 0

    def add(self, chunk: bytes) -> None:
        self.kept += chunk
        if (excess := len(self.kept) - 2 * KEPT_BYTES) > 0:
            del self.kept[KEPT_BYTES:-KEPT_BYTES]
            self.dropped += excess

    def __str__(self) -> str:
        gap = f"\n[{self.dropped:,} bytes left out]\n".encode() if self.dropped else b""
        plain = _COLOUR.sub(b"", self.kept[:KEPT_BYTES] + gap + self.kept[KEPT_BYTES:])
        return storable(plain.decode(errors="replace"))


@contextmanager
def file_of(data: bytes) -> Iterator[int]:
    with tempfile.TemporaryFile() as file:
        file.write(data)
        file.seek(0)
        yield file.fileno()


class Pipes(selectors.PollSelector):
    """The reading ends of a program's output."""

    #: Bytes read so far.
    size = 0

    @property
    def are_open(self) -> bool:
        return bool(self.get_map())

    @contextmanager
    def leading_to(self, receive: Callable[[bytes], object]) -> Iterator[int]:
        ours, theirs = os.pipe()
        self.register(ours, selectors.EVENT_READ, receive)
        try:
            yield theirs
        finally:
            os.close(theirs)

    def read(self, seconds: float) -> None:
        for key, _ in self.select(seconds):
            if chunk := os.read(key.fd, 2**16):
                key.data(chunk)
                self.size += len(chunk)
            else:
                os.close(self.unregister(key.fd).fd)

    def drain(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        self.read(0)
        while self.are_open and (left := deadline - time.monotonic()) > 0:
            self.read(left)

    def close(self) -> None:
        # A process that was left running would die of writing to a closed pipe.
        for descriptor in self.get_map():
            threading.Thread(target=_discard, args=[descriptor], daemon=True).start()
        super().close()


def _discard(descriptor: int) -> None:
    size = 0
    while size < OUTPUT_BYTES and (chunk := os.read(descriptor, 2**16)):
        size += len(chunk)
    os.close(descriptor)
