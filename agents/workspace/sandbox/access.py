"""What a sandbox's commands may use, whatever isolates them."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from agents.core import process
from agents.workspace.toolchains import toolchains

FILE_BYTES = 8 * 2**30

_ENV = {"HOME": "/tmp", "LANG": "C.UTF-8", "TERM": "dumb", "NO_COLOR": "1", "GIT_OPTIONAL_LOCKS": "0"}


@dataclass(frozen=True)
class Access:
    #: Where commands start. It is writable, unless it is also named as readable.
    folder: Path
    writable: Sequence[Path] = ()
    readable: Sequence[Path] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    #: Share the host's whole network.
    network: bool = False
    #: The host's files and folders, by the other paths at which they appear. Only bubblewrap can do this.
    writable_at: Mapping[Path, Path] = field(default_factory=dict)
    readable_at: Mapping[Path, Path] = field(default_factory=dict)


def environment(own: Mapping[str, str]) -> dict[str, str]:
    return {**_ENV, **toolchains().env, **own}


def shell_argv(command: str) -> list[str]:
    return ["bash" if shutil.which("bash", path=toolchains().env["PATH"]) else "sh", "-c", command]


def limited(argv: Sequence[str]) -> list[str]:
    # The data limit, since runtimes such as Node and Java reserve far more address space than they use.
    limits = f"ulimit -c 0; ulimit -d {process.MEMORY_BYTES // 1024}; ulimit -f {FILE_BYTES // 512}"
    return ["/bin/sh", "-c", f'{{ {limits}; }} 2>/dev/null; exec "$@"', "sh", *argv]
