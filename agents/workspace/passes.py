"""The trees that have passed a project's check. A failure is not kept: its cause may be gone."""

import hashlib
import time
from contextlib import suppress
from pathlib import Path

from django.conf import settings

from agents.workspace.actions import Check
from agents.workspace.warm.store import KEPT_SECONDS, settings_digest
from company.core.disk import write_atomically
from tasks.models import Project


class Passes:
    """With the project's settings as they are when this is made."""

    def __init__(self, project: Project) -> None:
        self._command, self._settings = project.check_command, settings_digest(project)
        self._folder = Path(settings.HOME, ".passes", project.id.hex)

    def find(self, tree: str) -> Check | None:
        with suppress(FileNotFoundError):
            if not _is_expired(file := self._file_of(tree)):
                return Check(self._command, True, file.read_bytes().decode())
        return None

    def add(self, tree: str, check: Check) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        for file in self._folder.iterdir():
            with suppress(FileNotFoundError):
                if _is_expired(file):
                    file.unlink()
        write_atomically(self._file_of(tree), check.output.encode())

    def _file_of(self, tree: str) -> Path:
        return self._folder / hashlib.sha256(f"{tree} {self._settings} {self._command}".encode()).hexdigest()


def _is_expired(file: Path) -> bool:
    return time.time() - file.stat().st_mtime > KEPT_SECONDS
