"""Keeping some of the web server's threads free for quick requests."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from uuid import UUID

from company.core.errors import TooFast
from company.core.threads import ThreadQuota

#: The server starts them as it needs them, and under load all of them, so more would slow every request.
WEB_THREADS = 256
#: Requests that wait for long work never get these.
KEPT_FOR_PAGES = 48
#: More than this only fight over the interpreter.
RUNNING_AT_ONCE = 32
#: If no request ends in this time, those that run are waiting for something, and the next starts anyway.
STALL_SECONDS = 0.5
#: Long enough for most API calls to end.
HEAD_START_SECONDS = 0.005

#: Lets the next request run. Set while a web request runs, except during its long work.
_give_way: ContextVar[Callable[[], object] | None] = ContextVar("give_way", default=None)


class _RequestQueue:
    """First come, first served, which a semaphore is not."""

    def __init__(self) -> None:
        self._guard = threading.Lock()
        self._running, self._moved_at = 0, 0.0
        self._waiting: deque[threading.Event] = deque()

    def enter(self) -> None:
        with self._guard:
            if self._running < RUNNING_AT_ONCE:
                self._running += 1
                return
            self._waiting.append(turn := threading.Event())
        while not turn.wait(STALL_SECONDS):
            with self._guard:
                if not turn.is_set() and time.monotonic() - self._moved_at >= STALL_SECONDS:
                    self._waiting.remove(turn)
                    self._running += 1
                    return

    def leave(self) -> None:
        with self._guard:
            self._moved_at = time.monotonic()
            self._running -= 1
            if self._waiting and self._running < RUNNING_AT_ONCE:
                self._running += 1
                self._waiting.popleft().set()


class HeadStart:
    """Each request runs alone for a moment before the next may start beside it.

    SQLite's driver gives the interpreter up at every row. Two quick requests that pass it back and forth take
    longer than one after the other.
    """

    def __init__(self) -> None:
        self._next_in_line = threading.Lock()
        self._latest_ended, self._until = threading.Event(), 0.0

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._next_in_line:
            self._latest_ended.wait(self._until - time.monotonic())
            self._latest_ended = ended = threading.Event()
            self._until = time.monotonic() + HEAD_START_SECONDS
        try:
            yield
        finally:
            ended.set()


_requests = _RequestQueue()
_long_requests = ThreadQuota(lambda: (WEB_THREADS - KEPT_FOR_PAGES, (WEB_THREADS - KEPT_FOR_PAGES) * 4 // 5))


@contextmanager
def web_request() -> Iterator[None]:
    _requests.enter()
    with ExitStack() as place:
        place.callback(_requests.leave)
        token = _give_way.set(place.close)
        try:
            yield
        finally:
            _give_way.reset(token)


@contextmanager
def long_work(company_id: UUID | None) -> Iterator[None]:
    """Around what a request may wait long for. Refuses if that would take a thread that pages need."""
    with long_response(company_id):
        token = _give_way.set(None)
        try:
            yield
        finally:
            _give_way.reset(token)


@contextmanager
def long_response(company_id: UUID | None) -> Iterator[None]:
    """As `long_work`, for a stream: it may be left after the view has returned."""
    if (give_way := _give_way.get()) is None:
        yield
        return
    with _long_requests.take(company_id) as granted:
        if not granted:
            raise TooFast(
                "Too many calls are waiting for checks, commands or other servers. Try again in a minute.",
                code="too_many_waiting",
            )
        give_way()
        yield
