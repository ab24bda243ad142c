"""Package managers' settings that lie inside their installations, which a sandbox can read."""

import re
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from agents.workspace.toolchains import toolchains

_BLANKS = Path(__file__).with_name("blanks")
_CREDENTIALS = re.compile(r"password|passphrase|token|_auth|://[^/\s]+@", re.IGNORECASE)


def installed_settings() -> dict[str, Path]:
    """By the file's name, for the programs that are installed."""
    beside = {"node": "etc/npmrc", "mvn": "conf/settings.xml"}
    programs = ((shutil.which(program), file) for program, file in beside.items())
    files = [Path(program).resolve().parents[1] / file for program, file in programs if program]
    return {file.name: file for file in [*files, Path(sys.base_prefix, "pip.conf")]}


def masks() -> dict[Path, Path]:
    """For each such file that a sandbox must not read, a blank one to show in its place."""
    found = {}
    for name, file in installed_settings().items():
        with suppress(OSError):
            # Maven comes with examples in comments.
            text = re.sub(r"<!--.*?-->", "", file.read_text(errors="replace"), flags=re.DOTALL)
            if _CREDENTIALS.search(text) and any(map(file.resolve().is_relative_to, toolchains().readable)):
                found[file.resolve()] = _BLANKS / name
    return found
