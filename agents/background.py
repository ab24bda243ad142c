"""For calls that cannot be interrupted, so that the caller can stop waiting for them."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

R = TypeVar("R")


def in_background(function: Callable[[], R]) -> Future[R]:
    """Not in a pool, whose threads would keep the process from exiting."""
    answer: Future[R] = Future()

    def run() -> None:
        try:
            answer.set_result(function())
        except Exception as error:
            answer.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return answer
