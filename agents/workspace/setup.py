"""A project's set-up command, in a workspace."""

from contextlib import AbstractContextManager

from filelock import FileLock

from agents.core.process import ON_REQUEST, Outcome, Poll
from agents.models import Workspace
from agents.workspace.repository import Repository
from agents.workspace.sandbox import Sandbox
from agents.workspace.setup_hosts import run_setup
from agents.workspace.warm.starting import run_setup_warm
from company.db.transactions import release_connection

#: For each checkout. More might undo what the agent has installed by hand meanwhile.
TRIES = 2


class Setup:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.command = workspace.project.setup_command if workspace.project else ""
        #: Holds the command once it has passed, and else a line for each failure.
        self._record = workspace.root / "set-up"
        self._failure = f"\0{workspace.caught_up_for} {self.command}\n"

    @property
    def is_done(self) -> bool:
        return not self.command or self._read() == self.command

    @property
    def failures(self) -> int:
        """In this checkout of the issue."""
        return self._read().count(self._failure)

    @property
    def is_due(self) -> bool:
        return not self.is_done and self.failures < TRIES

    def run(self, box: Sandbox, should_stop: Poll, *, counts_failure: bool = True) -> Outcome:
        assert self.workspace.project, "a plain folder has no set-up"
        with self.locked():
            if self.is_done:
                return Outcome(0, "It has been set up meanwhile.")
            start = run_setup if self._record.exists() else run_setup_warm
            outcome = start(Repository(self.workspace.project), box, should_stop)
            if outcome.ok or (counts_failure and outcome.stopped != ON_REQUEST):
                record = self.command if outcome.ok else self._failure * (self.failures + 1)
                self._record.write_bytes(record.encode())
        return outcome

    def locked(self) -> AbstractContextManager[object]:
        release_connection()
        return FileLock(self.workspace.root / "set-up.lock")

    def report(self, failure: Outcome) -> str:
        return f"The project's set-up, `{self.command}`, failed.\n{failure.report}"

    def _read(self) -> str:
        return self._record.read_bytes().decode() if self._record.exists() else ""
