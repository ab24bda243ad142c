"""Keeps a signed-in program's commands from its tokens, and from the settings that could make it send them.

Its own folders are mounted in one place. For each shell it finds a wrapper, which closes that place first.
"""

import marshal
import re
import shlex
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from agents.adapters.presets import Launch, Preset
from agents.runtimes.process import confine
from agents.workspace import sandbox
from agents.workspace.sandbox import Sandbox, bubblewrap
from agents.workspace.sandbox.session import PYTHON, PYTHON_ENV
from agents.workspace.toolchains import toolchains

_CLOSED = Path("/program")
_FOLDER, _SIGN_IN, _WRAPPERS = _CLOSED / "own", _CLOSED / "sign-in", _CLOSED / "bin"
_CONFINE = Path(confine.__file__).resolve()
#: The shells, and what the programs run by themselves on files that commands can write.
_WRAPPED = ("bash", "sh", "zsh", "pwsh", "git", "rg")
# A version manager's script may start the program, and must not close the sign-in to the program itself.
_WRAPPER = """#!/bin/sh
[ $$ = "$PULSEBOARD_PROGRAM_PID" ] && exec {real} "$@"
exec {confined} "$@"
"""
#: Goes before the program's command.
START = ("/bin/sh", "-c", 'export PULSEBOARD_PROGRAM_PID=$$; exec "$@"', "sh")


def can_confine() -> bool:
    return sandbox.isolation().launcher is bubblewrap.run and confine.version() >= confine.LEAST_VERSION


@dataclass(frozen=True)
class Confinement:
    preset: Preset
    #: With the host's paths.
    launch: Launch

    def extend_sandbox(self, box: Sandbox) -> Sandbox:
        preset, launch, wrappers = self.preset, self.launch, self._wrappers
        shutil.rmtree(wrappers, ignore_errors=True)
        wrappers.mkdir()
        for name in _WRAPPED:
            if real := shutil.which(name, path=toolchains().env["PATH"]):
                start = shlex.join(map(str, [PYTHON, "-ISB", _CONFINE, _WRAPPERS / "rules", real]))
                (wrappers / name).write_text(_WRAPPER.format(real=shlex.quote(real), confined=start))
                (wrappers / name).chmod(0o755)
        # Codex takes its shell from the list of users.
        users = re.sub(r"(?m):[^:\n]*$", f":{_WRAPPERS}/bash", Path("/etc/passwd").read_text())
        (wrappers / "passwd").write_text(users)
        folders = {_FOLDER: launch.folder}
        if launch.sign_in:
            folders[preset.shared_part(_SIGN_IN)] = preset.shared_part(launch.sign_in)
        return replace(
            box,
            readable=[*box.readable, _CONFINE],
            writable_at=folders,
            readable_at={**box.readable_at, _WRAPPERS: wrappers, Path("/etc/passwd"): wrappers / "passwd"},
        )

    def seen_inside(self, launch: Launch) -> Launch:
        return replace(launch, folder=_FOLDER, sign_in=launch.sign_in and _SIGN_IN)

    def environment(self, given: Mapping[str, str], readable: Sequence[Path]) -> dict[str, str]:
        """The program's. Its commands get back the home folder and the PATH, where they can write."""
        fixed = [*toolchains().readable, *readable]
        usable = [each for each in given["PATH"].split(":") if any(map(Path(each).is_relative_to, fixed))]
        path = ":".join([str(_WRAPPERS), *usable, toolchains().env["PATH"]])
        shared = [_WRAPPERS, *(_FOLDER / name for name in self.preset.read_by_commands)]
        writable = [_FOLDER / name for name in self.preset.written_by_commands]
        folders = (str(_CLOSED), list(map(str, shared)), list(map(str, writable)))
        (self._wrappers / "rules").write_bytes(marshal.dumps((*folders, given["HOME"], path, given["PATH"])))
        env = {"HOME": str(_FOLDER), "PATH": path, "SHELL": str(_WRAPPERS / "bash")}
        # Claude Code gives each command its own PATH again, and then reads this file.
        (self._wrappers / "path.sh").write_text(f"export PATH={shlex.quote(given['PATH'])}\n")
        return PYTHON_ENV | env | {"CLAUDE_ENV_FILE": str(_WRAPPERS / "path.sh")}

    @property
    def _wrappers(self) -> Path:
        return self.launch.folder.with_name("wrappers")
