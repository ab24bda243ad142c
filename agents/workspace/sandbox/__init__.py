"""Commands run in a sandbox, where they see the machine's toolchains and the folders that they are given."""

import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any
from uuid import UUID

from agents.core import process
from agents.core.process import Outcome
from agents.workspace.sandbox import bubblewrap, srt
from agents.workspace.sandbox.access import Access, environment, limited, shell_argv
from agents.workspace.sandbox.bridges import Bridge
from agents.workspace.sandbox.session import Launcher, SandboxEnded, Session, run_on_host
from agents.workspace.sandbox.traffic import Traffic
from company.core.errors import Forbidden

__all__ = ["Bridge", "NoSandbox", "Sandbox", "Session", "fault", "isolation"]


class NoSandbox(Forbidden):
    code = "no_sandbox"


@dataclass(frozen=True)
class Sandbox(Access):
    bridges: Sequence[Bridge] = ()
    #: Where no sandbox works, run on the host instead of refusing.
    trusted: bool = False
    #: Whose turns its commands take. Without one they start at once, as Pulseboard's own calls of git do.
    company_id: UUID | None = None
    #: What its proxy has seen, if one of its bridges is that.
    traffic: Traffic = field(default_factory=Traffic, compare=False)

    def shell(self, command: str, **options: Any) -> Outcome:
        return self.run(shell_argv(command), **options)

    def run(self, argv: Sequence[str], **options: Any) -> Outcome:
        """One command in a sandbox of its own, which ends with it. Takes the options of `process.follow`."""
        self.require_allowed()
        if self.company_id:
            return process.run_in_turn(self.company_id, argv, runner=self._run_now, **options)
        return self._run_now(argv, **options)

    def open(self) -> Session:
        """A sandbox for many commands. It lasts until it is closed."""
        self.require_allowed()
        return Session(_launcher(), self, self.bridges, self.company_id)

    def require_allowed(self) -> None:
        if fault() and not self.trusted:
            raise NoSandbox(
                "No sandbox works on this server, so commands run only with the approval of the instance's "
                "owner, or in a project that they have marked as trusted. `pulseboard doctor` has the cause."
            )

    def _run_now(self, argv: Sequence[str], **options: Any) -> Outcome:
        if self.bridges or _launcher() is srt.run:
            with Session(_launcher(), self, self.bridges) as session:
                return session.run(argv, **options)
        return _launcher()(replace(self, env=environment(self.env)), limited(argv), **options)


def _launcher() -> Launcher:
    return run_on_host if fault() else isolation().launcher


@dataclass(frozen=True)
class Isolation:
    name: str
    launcher: Launcher
    #: Why no sandbox works here, and how to get one.
    fault: str = ""


def fault() -> str:
    """Empty if a sandbox works here."""
    return isolation().fault


@cache
def isolation() -> Isolation:
    if not shutil.which("bwrap"):
        why = (
            "bubblewrap is not installed. On Linux install it (apt install bubblewrap, or dnf install "
            "bubblewrap); on macOS install sandbox-runtime (npm install -g @anthropic-ai/sandbox-runtime, "
            "and brew install ripgrep)."
        )
    elif said := _try(bubblewrap.run, "true"):
        why = f"bubblewrap cannot start: {said}. {bubblewrap.remedy()}"
    else:
        return Isolation("bubblewrap", bubblewrap.run)
    if srt.program():
        # Pulseboard's own calls of git run in it too.
        if not (said := _try(srt.run, "git --version")):
            return Isolation("sandbox-runtime", srt.run)
        why += f" sandbox-runtime cannot start either: {said}."
    return Isolation("", run_on_host, why)


def _try(launcher: Launcher, command: str) -> str:
    """What went wrong, if anything did."""
    try:
        with tempfile.TemporaryDirectory() as folder, Session(launcher, Access(Path(folder))) as session:
            trial = session.shell(command, seconds=60)
    except SandboxEnded as error:
        return error.cause
    return "" if trial.ok else trial.report
