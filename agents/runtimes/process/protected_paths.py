"""What a program's own file tools may not touch: its tokens, and what could stop it from asking."""

import json
import os
import re
from pathlib import Path

from agents.adapters.presets import Launch, Preset
from agents.runtimes.process.protocols.base import ToolCall
from agents.workspace.sandbox import Session
from agents.workspace.sandbox.session import PYTHON, PYTHON_ENV, SandboxEnded

_PATH_ARGUMENTS = ("file_path", "notebook_path", "path", "filePath", "filepath", "parentDir")
_IN_PATCH = re.compile(r"^\s*\*\*\* (?:\w+ File|Move to):\s*(.+?)\s*$", re.MULTILINE)
_CHANGES, _READS = ("edit", "delete", "move"), ("read", "search")
_NO_CHANGE = "File tools change nothing in your home folder, in .git or in your program's own folders."
_NO_READING = "Your program's sign-in is closed to you."
_RESOLVE = """
import json, os, sys
print(json.dumps([os.path.realpath(os.path.expanduser(path)) for path in json.load(sys.stdin)]))
"""


class ProtectedPaths:
    def __init__(self, session: Session, preset: Preset, launch: Launch, home: Path) -> None:
        self._session, self._preset = session, preset
        tokens = [launch.sign_in, launch.folder / preset.credentials] if launch.sign_in else []
        #: With a program's memory and open files.
        self._unreadable = [*tokens, Path("/proc")] if tokens and preset.command else []
        # Programs, git and shells read settings from these, and run what those name.
        self._unwritable = [*self._unreadable, launch.folder, session.access.folder / ".git"]
        self._unwritable += [home] * (not session.access.folder.is_relative_to(home))

    def why_refused(self, call: ToolCall) -> str:
        is_change = call.kind in _CHANGES
        closed = self._unwritable if is_change else self._unreadable if call.kind in _READS else []
        if not (closed and (named := _paths_in(call))):
            return ""
        if call.kind == "read":
            folders = {folder for path in named for folder in Path(path).parents}
            named += [str(folder / name) for folder in folders for name in self._preset.read_with_files]
        if (paths := self._resolved(named)) is None:
            return "This did not run, because its path could not be checked."
        is_inside = any(path.is_relative_to(place) for path in paths for place in closed)
        if is_change:
            return _NO_CHANGE * is_inside
        return _NO_READING * (
            is_inside or any(place.is_relative_to(path) for path in paths for place in closed)
        )

    def _resolved(self, paths: list[str]) -> list[Path] | None:
        """In the sandbox, since only there does each link lead where the program would find it."""
        argv = [str(PYTHON), "-ISB", "-c", _RESOLVE]
        try:
            outcome = self._session.run_now(
                argv, env=PYTHON_ENV, stdin=json.dumps(paths).encode(), seconds=30
            )
            return list(map(Path, json.loads(outcome.output)))
        except (ValueError, SandboxEnded):
            return None


def _paths_in(call: ToolCall) -> list[str]:
    texts = {name: value for name, value in call.arguments.items() if isinstance(value, str)}
    named = [texts[name].strip() for name in _PATH_ARGUMENTS if name in texts]
    patches = (texts.get(name, "") for name in ("command", "patchText"))
    paths = [*named, *(path for patch in patches for path in _IN_PATCH.findall(patch))]
    # Some programs drop each `..` with the name before it, and only then follow links.
    return [*paths, *map(os.path.normpath, paths)]
