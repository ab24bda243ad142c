"""A program's memory of an issue. It lies beside the workspace, and is deleted with it."""

import json
import shutil
from dataclasses import asdict, dataclass, field, fields, replace
from hashlib import sha256
from pathlib import Path
from typing import Any

from agents.adapters.presets.base import json_object_in
from agents.adapters.process import ProcessConfig
from agents.llm.pricing import window_of
from agents.models import Agent, Run, Step, Workspace
from agents.runtimes.process.protocols.base import Report
from company.core.disk import write_atomically

#: A session that fills more of its model's window than this is not resumed: the work would not fit after it.
FULL = 0.7
USUAL_WINDOW = 200_000


@dataclass
class _Facts:
    #: The preset and the command that made it. No other can read it.
    program: str
    id: str = ""
    #: A digest of the instructions that it has had.
    instructions: str = ""
    totals: dict[str, int] = field(default_factory=dict)
    tokens: int = 0
    window: int = 0


class StoredSession:
    """One agent's, on one issue. A reply or a review has its own, which goes with its copy of the files."""

    def __init__(self, workspace: Workspace, agent: Agent, config: ProcessConfig) -> None:
        root = workspace.root / "sessions" / agent.pk.hex
        #: The only part that the program can see.
        self.folder: Path = root / "program"
        self._file, self._blank = root / "session.json", _Facts(f"{config.preset} {config.command}")
        self._sent, self._model = "", agent.model
        stored = json_object_in(self._file)
        is_readable = stored.keys() == {each.name for each in fields(_Facts)}
        self.facts = _Facts(**stored) if is_readable else self._blank
        if self.facts.program != self._blank.program:
            self.forget()
        self.folder.mkdir(parents=True, exist_ok=True)

    def is_too_long(self) -> bool:
        window = window_of(self._model) if self._model else self.facts.window
        return self.facts.tokens > FULL * (window or USUAL_WINDOW)

    def needs(self, instructions: str) -> bool:
        """Whether these have to be sent. They count as received after `confirm_instructions`."""
        self._sent = sha256(instructions.encode()).hexdigest()
        return not self.facts.id or self.facts.instructions != self._sent

    def confirm_instructions(self) -> None:
        """The model has answered, so the prompt is in the session."""
        self.update(instructions=self._sent)

    def record_use(self, report: Report, run: Run) -> None:
        """Keep what the next start must know: how long the session is, and what it has been billed for."""
        if self.facts.id:
            calls = run.steps.filter(kind=Step.Kind.MODEL).order_by("-number")
            self.update(
                totals=self.facts.totals | report.totals,
                tokens=report.context_tokens
                or calls.values_list("input_tokens", flat=True).first()
                or self.facts.tokens,
                window=report.context_window or self.facts.window,
            )

    def update(self, **facts: Any) -> None:
        """Stored at once, since the worker may be killed at any moment."""
        if (changed := replace(self.facts, **facts)) != self.facts:
            self.facts = changed
            write_atomically(self._file, json.dumps(asdict(changed)).encode())

    def forget(self) -> None:
        self.facts = self._blank
        self._file.unlink(missing_ok=True)
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(parents=True, exist_ok=True)
