"""Isolation by Anthropic's sandbox-runtime, where bubblewrap cannot run, as on macOS."""

import json
import os
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from agents.core import process
from agents.core.process import Outcome
from agents.workspace.sandbox.access import Access
from agents.workspace.sandbox.masks import masks
from agents.workspace.toolchains import toolchains

#: Seatbelt cannot start programs without much of the system, so there only the places of data are closed.
_DATA_ON_MACOS = (
    *("/Users", "/Volumes", "/private/tmp", "/private/var/folders", "/private/var/root"),
    *("/opt/homebrew/var", "/usr/local/var"),
)
_IS_LINUX = sys.platform == "linux"


def program() -> str | None:
    """Other programs are called srt too."""
    found = shutil.which("srt")
    return found if found and "sandbox-runtime" in Path(found).resolve().parts else None


def run(access: Access, argv: Sequence[str], *, is_init: bool = False, **options: Any) -> Outcome:
    """It takes no variables, since they would show in the process list. A session gives commands theirs."""
    # In /tmp, since it makes sockets there and a socket's path must be short.
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as name:
        own = Path(name).resolve()
        (scratch := own / "tmp").mkdir()
        (file := own / "settings.json").write_text(json.dumps(_settings(access, scratch), default=str))
        env = {"PATH": os.environ.get("PATH", os.defpath), "HOME": str(own), "TMPDIR": str(own)}
        env["CLAUDE_CODE_TMPDIR"] = "/tmp" if _IS_LINUX else str(scratch)
        # It starts outside the workspace, since it plants files such as .bashrc where it starts.
        return process.run(
            [program() or "srt", "--settings", str(file), "--", *argv], cwd=own, env=env, **options
        )


def _settings(access: Access, scratch: Path) -> dict[str, Any]:
    writable = [path for path in (access.folder, *access.writable, scratch) if path not in access.readable]
    closed = ["/"] if _IS_LINUX else [*_DATA_ON_MACOS, Path.home()]
    return {
        # Its own proxy allows nothing. Bridges are the way out.
        "network": {
            "allowedDomains": [],
            "deniedDomains": [],
            "allowLocalBinding": True,
            "allowUnixSockets": writable,
            # Linux cannot tell them apart by path, but there the host's are hidden with its files.
            "allowAllUnixSockets": _IS_LINUX,
        },
        "filesystem": {
            "denyRead": [*closed, *toolchains().hidden, *masks()],
            "allowRead": [*toolchains().readable, *access.readable, *writable],
            "allowWrite": writable,
            # It always allows the second, which all its sandboxes would share.
            "denyWrite": [*filter(Path.exists, access.readable), "/tmp/claude"],
        },
        "allowPty": True,
    }
