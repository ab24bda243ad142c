"""Work that other threads hand to the run's own, which alone writes its trace."""

import asyncio
import queue
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any, ParamSpec, TypeVar

from company.db.transactions import release_connection

P = ParamSpec("P")
R = TypeVar("R")
TICK_SECONDS = 0.5


class Mailbox:
    def __init__(self) -> None:
        self._queue: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = queue.SimpleQueue()

    def post(self, function: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> Future[R]:
        result: Future[R] = Future()
        self._queue.put((partial(function, *args, **kwargs), result))
        return result

    async def call(self, function: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
        return await asyncio.wrap_future(self.post(function, *args, **kwargs))

    def serve(self, until: Future[Any], tick: Callable[[], object]) -> None:
        """Do what is posted, in order, until that has ended and nothing is left."""
        until.add_done_callback(lambda _: self.post(lambda: None))
        due = time.monotonic() + TICK_SECONDS
        while not (until.done() and self._queue.empty()):
            with suppress(queue.Empty):
                function, result = self._queue.get(timeout=max(due - time.monotonic(), 0))
                if result.set_running_or_notify_cancel():
                    result.set_result(function())
            if time.monotonic() >= due:
                tick()
                due = time.monotonic() + TICK_SECONDS
            release_connection()
