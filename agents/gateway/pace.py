"""Keeps many open streams from taking the interpreter away from pages and runs.

What a stream costs is its threads' waking up. So with many streams each is read less often, and all that has
come meanwhile goes on in one piece.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

#: Up to this many streams, each piece goes on at once.
_FEW = 4
_READS_A_SECOND = 200
#: Of the time that its reply has taken so far, so that a quick reply stays quick.
_LONGEST_SHARE = 0.2
#: Watching a call reads and writes the database, so it slows down with the streams too.
_READS_PER_WATCH, _LONGEST_WATCH_SECONDS = 6, 3

_guard = threading.Lock()
_streams = 0


@contextmanager
def open_stream() -> Iterator[None]:
    global _streams
    with _guard:
        _streams += 1
    try:
        yield
    finally:
        with _guard:
            _streams -= 1


def seconds_between_watches() -> float:
    return min(_READS_PER_WATCH * _seconds_between_reads(), _LONGEST_WATCH_SECONDS)


def pause(began_at: float) -> None:
    if seconds := _seconds_between_reads():
        time.sleep(min(seconds, (time.monotonic() - began_at) * _LONGEST_SHARE))


def _seconds_between_reads() -> float:
    return max(_streams - _FEW, 0) / _READS_A_SECOND
