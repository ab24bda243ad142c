"""The one sandbox of a built-in run. It opens at the first command, and ends when the run ends or parks."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

from agents.core import process
from agents.core.process import Poll
from agents.workspace.browser.chromium import BrowserError
from agents.workspace.browser.page import Page
from agents.workspace.paths import READ_BYTES, within_limit
from agents.workspace.sandbox import Sandbox, Session
from agents.workspace.sandbox.access import shell_argv
from agents.workspace.sandbox.background import BackgroundCommand
from agents.workspace.sandbox.traffic import note_on
from company.core.errors import AgainstRule, Malformed, NotFound
from company.core.text import shorten

BACKGROUND_COMMANDS = 8
#: A background command is watched for this long, so that one which cannot start says so at once.
FIRST_LOOK_SECONDS = 1
START_SECONDS = 30
FILE_SECONDS = 10

_current: ContextVar["RunSandbox"] = ContextVar("run_sandbox")


class RunSandbox:
    def __init__(self) -> None:
        self._session: Session | None = None
        #: What the session was opened from.
        self.box: Sandbox | None = None
        self._background: dict[int, BackgroundCommand] = {}
        self._page: Page | None = None

    def prepare(self, box: Sandbox) -> str:
        """Call it before each command, with the project's current settings. Says if the sandbox is new."""
        box.require_allowed()
        cause = ""
        if self._session and self._session.has_ended:
            cause = self._session.cause_of_end()
        elif self._session and _fixed_parts(box) != _fixed_parts(self.box or box):
            cause = "the project's settings changed"
        if cause or not self._session:
            self.close()
            self._session, self.box = box.open(), box
        self._session.env = box.env
        return cause and f"[This is a new sandbox, since {cause}. /tmp and all processes are gone.]\n"

    @property
    def session(self) -> Session:
        assert self._session, "`prepare` comes first"
        return self._session

    def start(self, number: int, command: str, should_stop: Poll) -> str:
        """Start a background command, and read its first output."""
        if sum(not each.outcome for each in self._background.values()) >= BACKGROUND_COMMANDS:
            raise AgainstRule(f"{BACKGROUND_COMMANDS} background commands are running. Stop one first.")
        # The trap keeps a command that ends in `&` readable and stoppable.
        argv = ["nice", "-n", "5", *shell_argv(f"exec 2>&1; trap wait EXIT; {command}")]
        # It holds its turn only while it starts: a server would hold it for good.
        with process.in_turn(self.session.company_id, should_stop) as turn:
            if not turn:
                return process.NEVER_STARTED.report
            self._background[number] = started = BackgroundCommand(self.session, argv)
            started.wait(FIRST_LOOK_SECONDS, should_stop)
        return started.read()

    def background(self, number: int) -> BackgroundCommand:
        if number not in self._background:
            known = ", ".join(map(str, self._background)) or "none"
            raise NotFound(f"There is no background command {number}. This sandbox has: {known}.")
        if self._session:
            self._session.thaw()
        return self._background[number]

    def may_be_starting(self) -> bool:
        """Whether a background command is so new that its server may not listen yet."""
        return any(not each.outcome and each.seconds < START_SECONDS for each in self._background.values())

    def refusals(self) -> str:
        """A note on the hosts that any of its commands has been refused since the last one."""
        return note_on(self.box.traffic.take_refusals()) if self.box else ""

    @contextmanager
    def browsing(self, should_stop: Poll) -> Iterator[Page]:
        """The browser starts at its first use, and takes a turn while it is used."""
        with process.in_turn(self.session.company_id, should_stop) as turn:
            if not turn:
                raise BrowserError(process.NEVER_STARTED.report)
            self.session.thaw()
            yield self._begin_page(should_stop)

    def _begin_page(self, should_stop: Poll) -> Page:
        if self._page:
            # A command may have killed the browser.
            with suppress(BrowserError):
                return self._page.begin(should_stop)
            self._close_page()
        self._page = Page(self.session)
        return self._page.begin(should_stop)

    def read(self, path: str) -> bytes | None:
        """A file in its /tmp, by a command, so that no link leads out. None if it is not open."""
        session, data = self._session, bytearray()
        if not session:
            return None
        argv = ["head", "-c", str(READ_BYTES + 1), path]
        if not (outcome := session.run_now(argv, on_output=data.extend, seconds=FILE_SECONDS)).ok:
            raise NotFound(f"{shorten(path, 200)} cannot be read. {shorten(outcome.report, 300)}")
        return within_limit(path, bytes(data))

    def write(self, path: str, data: bytes) -> None:
        """A file in its /tmp, by a command too."""
        argv = ["sh", "-c", 'mkdir -p "${1%/*}" && cat >"$1"', "sh", path]
        if not (outcome := self.session.run_now(argv, stdin=data, seconds=FILE_SECONDS)).ok:
            raise Malformed(f"{shorten(path, 200)} cannot be written. {shorten(outcome.report, 300)}")

    def freeze(self) -> None:
        """Keep its processes from changing files, until it is next used."""
        if self._session:
            self._session.freeze()

    def close(self) -> None:
        if self._session:
            self._session.close()
        self._session = None
        self._close_page()

    def _close_page(self) -> None:
        if self._page:
            self._page.chromium.close()
        self._page = None


def is_in_tmp(path: str) -> bool:
    return os.path.normpath(path).startswith("/tmp/")


def _fixed_parts(box: Sandbox) -> tuple[Any, ...]:
    return box.folder, box.network, box.readable, [bridge.port for bridge in box.bridges]


@contextmanager
def sandbox_for_run() -> Iterator[RunSandbox]:
    """For the run that this thread executes."""
    token = _current.set(sandbox := RunSandbox())
    try:
        yield sandbox
    finally:
        _current.reset(token)
        sandbox.close()


def run_sandbox() -> RunSandbox:
    return _current.get()
