"""What every long-running process needs: room to work, and a way to be stopped."""

import os
import resource
import signal
import sys
import threading
from contextlib import suppress

# Each run's thread can hold a database file and its log, a socket to its model, and pipes to a command.
OPEN_FILES = 16_384

_stop = threading.Event()


def raise_open_file_limit() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = OPEN_FILES if hard == resource.RLIM_INFINITY else min(OPEN_FILES, hard)
    if 0 < soft < wanted:
        # macOS refuses more than its own ceiling, whatever the hard limit says.
        with suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def listen_for_stop() -> None:
    """The first signal asks for an orderly stop. A second Ctrl-C ends the process at once."""

    def on_signal(number: int, _: object) -> None:
        if _stop.is_set() and number == signal.SIGINT:
            sys.stderr.write("Stopped at once. Runs resume from their last finished step.\n")
            os._exit(128 + number)
        _stop.set()

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        # Under nohup, a closed terminal is no reason to stop.
        if number != signal.SIGHUP or _HANGS_UP:
            signal.signal(number, on_signal)
        else:
            signal.signal(number, signal.SIG_IGN)


def ask_to_stop() -> None:
    _stop.set()


def wait_for_stop(seconds: float | None = None) -> bool:
    return _stop.wait(seconds)


_HANGS_UP = signal.getsignal(signal.SIGHUP) != signal.SIG_IGN
