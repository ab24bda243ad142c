"""Network calls that a run can walk away from. They share one event loop in each process."""

import asyncio
import concurrent.futures
import threading
import time
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from company.db import release_connection

T = TypeVar("T")

POLL_SECONDS = 0.5

_guard = threading.Lock()
_loop: asyncio.AbstractEventLoop | None = None


class Stopped(Exception):
    """The call was given up because its run is not to go on."""


def wait_for(call: Coroutine[Any, Any, T], seconds: float, should_stop: Callable[[], bool]) -> T:
    """The call's result. Raises `Stopped` or `TimeoutError`, and cancels the call, if none comes."""
    release_connection()
    future = start(call)
    deadline = time.monotonic() + seconds
    try:
        while not concurrent.futures.wait([future], POLL_SECONDS).done:
            if should_stop():
                raise Stopped
            if time.monotonic() > deadline:
                raise TimeoutError
        return future.result()
    finally:
        future.cancel()


def start(call: Coroutine[Any, Any, T]) -> concurrent.futures.Future[T]:
    global _loop
    with _guard:
        if _loop is None:
            _loop = asyncio.new_event_loop()
            threading.Thread(target=_loop.run_forever, name="network", daemon=True).start()
    return asyncio.run_coroutine_threadsafe(call, _loop)
