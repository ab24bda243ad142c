"""A command that goes on while its run does other things."""

import math
import threading
import time
from collections.abc import Sequence
from concurrent.futures import wait
from functools import partial
from typing import Any

from agents.core.background import POLL_SECONDS, in_background
from agents.core.process import Outcome, Poll
from agents.core.streams import Output
from agents.workspace.sandbox.session import SandboxEnded, Session


class BackgroundCommand:
    """It has a command's limits, but for the one on time. Takes the options of `Session.run`."""

    def __init__(self, session: Session, argv: Sequence[str], **options: Any) -> None:
        self._started = time.monotonic()
        self._guard, self._unread, self._stopping = threading.Lock(), Output(), threading.Event()
        options |= {"on_output": self._receive, "should_stop": self._stopping.is_set, "seconds": math.inf}
        self._ending = in_background(partial(_run, session, argv, **options))

    @property
    def outcome(self) -> Outcome | None:
        return self._ending.result() if self._ending.done() else None

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def wait(self, seconds: float, should_stop: Poll) -> None:
        """Until it has ended, or for that long."""
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            if wait([self._ending], min(left, POLL_SECONDS)).done or should_stop():
                return

    def stop(self) -> None:
        self._stopping.set()
        wait([self._ending])

    def read(self) -> str:
        """What it has written since the last read, and whether it still runs."""
        outcome = self.outcome
        with self._guard:
            output, self._unread = str(self._unread), Output()
        if outcome and not (outcome.stopped and self._stopping.is_set()):
            return Outcome(outcome.status, output + outcome.output, outcome.stopped).report
        state = "Stopped" if outcome else f"Still running after {self.seconds:.0f} s"
        return f"{output.rstrip()}\n[{state}.]".lstrip("\n")

    def _receive(self, chunk: bytes) -> None:
        with self._guard:
            self._unread.add(chunk)


def _run(session: Session, argv: Sequence[str], **options: Any) -> Outcome:
    try:
        return session.run_now(argv, **options)
    except SandboxEnded as end:
        return Outcome(1, "", f"the sandbox ended: {end.cause}")
