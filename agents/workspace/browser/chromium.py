"""Starting Chromium, and calls of its DevTools protocol over a pipe."""

import json
import os
import shutil
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

from agents.core.background import POLL_SECONDS
from agents.core.process import ON_REQUEST, Poll, never
from agents.workspace.indexes import authority
from agents.workspace.sandbox import Session
from agents.workspace.sandbox.background import BackgroundCommand
from agents.workspace.toolchains import toolchains
from company.core.errors import AgainstRule

#: For one call. The first includes the start, on a machine that may be busy.
CALL_SECONDS = 60
MESSAGE_BYTES = 32 * 2**20

_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
_FLAGS = (
    *("--headless", "--remote-debugging-pipe", "--no-first-run", "--no-startup-window", "--disable-gpu"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"),
    *("--disable-extensions", "--disable-breakpad", "--password-store=basic", "--hide-scrollbars"),
    "--disable-features=AutofillServerCommunication,OptimizationHints,Translate,MediaRouter",
    # Only pages get the proxy, so that Chromium's own requests never ask a person for a host.
    "--no-proxy-server",
)
# The pipe is descriptors 3 and 4. The profile is the home folder too, so that nothing of it is kept.
_START = (
    'HOME=$(mktemp -d "${TMPDIR:-/tmp}/browser.XXXXXX"); '
    'exec "$@" --user-data-dir="$HOME" 3<&0 4>&1 </dev/null >&2'
)

Message = dict[str, Any]


class BrowserError(AgainstRule):
    code = "browser_error"


@cache
def program() -> str | None:
    """None if no Chromium or Chrome is installed that the sandbox can start, which a snap is not."""
    for name in _NAMES:
        if found := shutil.which(name, path=toolchains().env["PATH"]):
            with (real := Path(found).resolve()).open("rb") as file:
                if real.name != "snap" and b"/snap/bin/" not in file.read(10_000):
                    return found
    return None


class Chromium:
    def __init__(self, session: Session, on_event: Callable[[str, Message], None]) -> None:
        self.should_stop: Poll = never
        self._next_poll = 0.0
        self._on_event, self._ids, self._received = on_event, count(1), bytearray()
        self._pipe, theirs = socket.socketpair()
        # Its own sandbox needs namespaces that ours may not give it, and refuses to run as root.
        flags = [*_FLAGS, *["--no-sandbox"] * (session.is_isolated or os.geteuid() == 0)]
        flags.append(f"--ignore-certificate-errors-spki-list={authority.server_key_digest()}")
        argv = ["/bin/sh", "-c", _START, "sh", program() or _NAMES[0], *flags]
        self._command = BackgroundCommand(session, argv, stdio=theirs)

    def close(self) -> None:
        self._pipe.close()

    def call(self, method: str, target: str = "", /, **params: Any) -> Message:
        """`target` is the id of a page's session."""
        number, deadline = self.send(method, target, **params), time.monotonic() + CALL_SECONDS
        while time.monotonic() < deadline:
            if (reply := self.receive(0.5)) and reply.get("id") == number:
                if "error" in reply:
                    raise BrowserError(f"The browser refused: {reply['error'].get('message')}.")
                return reply["result"]
        raise self._end(f"it gave no answer for {CALL_SECONDS} seconds. A script may be looping")

    def send(self, method: str, target: str = "", /, **params: Any) -> int:
        message = {"id": (number := next(self._ids)), "method": method, "params": params}
        message |= {"sessionId": target} if target else {}
        # `receive` reports a pipe that is broken.
        with suppress(OSError):
            self._pipe.settimeout(CALL_SECONDS)
            self._pipe.sendall(json.dumps(message).encode() + b"\0")
        return number

    def receive(self, seconds: float) -> Message | None:
        """The next message, if one comes in that time. Events also go to `on_event`."""
        while (end := self._received.find(0)) < 0:
            if not self._read(seconds):
                return None
        message = json.loads(self._received[:end].decode(errors="replace"))
        del self._received[: end + 1]
        if "method" in message:
            self._on_event(message["method"], message.get("params", {}))
        return message

    def _read(self, seconds: float) -> bool:
        if time.monotonic() > self._next_poll:
            self._next_poll = time.monotonic() + POLL_SECONDS
            if self.should_stop():
                raise self._end(ON_REQUEST)
        try:
            self._pipe.settimeout(seconds)
            chunk = self._pipe.recv(2**18)
        except TimeoutError:
            return False
        except OSError:
            chunk = b""
        if not chunk:
            self._command.wait(2, never)
            raise self._end(f"it ended.\n{self._command.read()[-500:]}")
        self._received += chunk
        if len(self._received) > MESSAGE_BYTES:
            raise self._end(f"it sent more than {MESSAGE_BYTES // 2**20} MB at once")
        return True

    def _end(self, why: str) -> BrowserError:
        self._command.stop()
        self.close()
        return BrowserError(f"The browser was closed, and opens afresh at its next use, because {why}")
