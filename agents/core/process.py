"""Running a program within limits on time, memory and output."""

import os
import shutil
import signal
import socket
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Protocol
from uuid import UUID

import psutil
from django.conf import settings

from agents.core.meter import Meter, Stopwatch, note_wait
from agents.core.streams import OUTPUT_BYTES, Output, Pipes, file_of
from agents.core.turns import Turn, turn_for
from company.db.transactions import release_connection
from company.settings.base import env as server_env

SECONDS = server_env.float("PULSEBOARD_COMMAND_SECONDS", 600)
MEMORY_BYTES = server_env.int("PULSEBOARD_COMMAND_MEMORY_MB", 4096) * 2**20
PROCESSES = 512
#: Kept for the database, which shares the disk with the workspaces.
FREE_BYTES = 512 * 2**20
QUEUE_POLL_SECONDS = 2
ON_REQUEST = "the work was paused or taken away"
NOT_STARTED = "It was waiting for its turn, and never started."

Poll = Callable[[], bool]


def never() -> bool:
    return False


@dataclass(frozen=True)
class Outcome:
    status: int
    output: str
    #: Why Pulseboard ended it, as in "Stopped because …". Empty if it ended by itself.
    stopped: str = ""

    @property
    def ok(self) -> bool:
        return self.status == 0 and not self.stopped

    @property
    def report(self) -> str:
        ending = f"Stopped because {self.stopped}." if self.stopped else f"Exit status {self.status}."
        return f"{self.output.rstrip()}\n[{ending}]".lstrip("\n")


NEVER_STARTED = Outcome(1, NOT_STARTED, ON_REQUEST)


class Child(Protocol):
    """A program that has started, on the host or in a sandbox."""

    pid: int
    #: Whether what it has started may go on after it has ended by itself.
    leaves_processes: bool

    def wait(self, seconds: float) -> int | None:
        """Its exit status, or None if it is still running after that long."""

    def kill(self) -> None:
        """End it and all that it has started."""


class _HostChild:
    leaves_processes = False

    def __init__(self, argv: Sequence[str], streams: Sequence[int], **options: Any) -> None:
        stdin, stdout, stderr = streams
        self._process = subprocess.Popen(
            argv, stdin=stdin, stdout=stdout, stderr=stderr, start_new_session=True, **options
        )
        self.pid = self._process.pid

    def wait(self, seconds: float) -> int | None:
        with suppress(subprocess.TimeoutExpired):
            return self._process.wait(seconds)
        return None

    def kill(self) -> None:
        # Some may have left its group.
        for stray in (
            psutil.Process(self.pid).children(recursive=True) if self._process.poll() is None else ()
        ):
            with suppress(psutil.Error):
                stray.kill()
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGKILL)
        self._process.wait()


def run(
    argv: Sequence[str], *, cwd: Path, env: Mapping[str, str], pass_fds: Sequence[int] = (), **options: Any
) -> Outcome:
    """Run it on the host, with the options of `follow`. Nothing that it started outlives it."""
    return follow(partial(_HostChild, argv, cwd=cwd, env=env, pass_fds=pass_fds), **options)


def follow(
    start: Callable[[Sequence[int]], Child],
    *,
    stdin: bytes = b"",
    stdio: socket.socket | None = None,
    on_output: Callable[[bytes], object] | None = None,
    seconds: float | None = None,
    should_stop: Poll = never,
    is_held_up: Poll = never,
    turn: Turn | None = None,
    shares: int = 1,
) -> Outcome:
    """Start a program on three streams, and hold it to the limits until it ends.

    With `on_output`, standard output goes there and the outcome holds only errors. So it is with `stdio`,
    which is the program's input too. It may use the memory and processes of `shares` commands.
    """
    release_connection()
    output = Output()
    # On a disk that is nearly full already, a command that frees space must still run.
    floor = min(FREE_BYTES, _free_bytes() // 2)

    def why_stop() -> str:
        if should_stop():
            return ON_REQUEST
        if _free_bytes() < floor:
            return "the server's disk is nearly full"
        return _excess(meter, SECONDS if seconds is None else seconds, shares)

    with Pipes() as pipes:
        with ExitStack() as theirs:
            errors = theirs.enter_context(pipes.leading_to(output.add))
            if stdio:
                given = written = theirs.enter_context(stdio).fileno()
            else:
                given = theirs.enter_context(file_of(stdin))
                written = theirs.enter_context(pipes.leading_to(on_output)) if on_output else errors
            child = start((given, written, errors))
        is_left = False
        try:
            meter = Meter(child.pid, turn, is_held_up)
            stopped = _watch(child, pipes, meter, why_stop)
            is_left = child.leaves_processes and not stopped
        finally:
            if not is_left:
                child.kill()
        # The pipes close when the last process of the tree has died.
        pipes.drain(0.05 if is_left else 2)
    status = child.wait(2)
    return Outcome(1 if status is None else status, str(output), stopped)


def run_in_turn(
    company_id: UUID | None,
    argv: Sequence[str],
    *,
    should_stop: Poll = never,
    runner: Callable[..., Outcome] = run,
    **options: Any,
) -> Outcome:
    """As `run`, for what may compute for long. It first waits until the machine has room for it."""
    with in_turn(company_id, should_stop) as turn:
        return runner(argv, should_stop=should_stop, turn=turn, **options) if turn else NEVER_STARTED


@contextmanager
def in_turn(company_id: UUID | None, should_stop: Poll) -> Iterator[Turn | None]:
    """Waits until the machine has room for a command. Gives None if the work is stopped meanwhile."""
    release_connection()
    with turn_for(company_id) as turn:
        watch, is_stopped = Stopwatch(), False
        while not (is_stopped or turn.has_come.wait(QUEUE_POLL_SECONDS)):
            note_wait(watch.lap())
            is_stopped = should_stop()
        note_wait(waited := watch.lap())
        yield None if is_stopped or (waited > 0.1 and should_stop()) else turn


def _excess(meter: Meter, seconds: float, shares: int) -> str:
    """The kernel's limits apply to each process alone, so the tree's totals are watched here."""
    if meter.seconds > seconds:
        return f"it ran for more than {seconds:g} seconds"
    if meter.usage.processes > PROCESSES * shares:
        return f"it had more than {PROCESSES * shares} processes"
    if meter.usage.memory > MEMORY_BYTES * shares:
        return f"it used more than {MEMORY_BYTES * shares // 2**20} MB of memory"
    return ""


def _watch(child: Child, pipes: Pipes, meter: Meter, why_stop: Callable[[], str]) -> str:
    while child.wait(0) is None:
        pause = min(max(meter.due_in, 0), 0.1)
        if pipes.are_open:
            pipes.read(pause)
        else:
            child.wait(pause)
        if pipes.size > OUTPUT_BYTES:
            return f"it wrote more than {OUTPUT_BYTES // 2**20} MB of output"
        if meter.due_in <= 0 and child.wait(0) is None:
            meter.sample()
            if why := why_stop():
                return why
    return ""


def _free_bytes() -> int:
    return shutil.disk_usage(settings.HOME).free
