"""Starts a command that cannot open the program's sign-in or settings. Linux's Landlock holds it to that.

It runs by itself on the standard library: `confine.py RULES PROGRAM ARGUMENT...`. `Confinement` writes RULES.
"""

import ctypes
import marshal
import os
import signal
import struct
import sys
from pathlib import Path

#: The first version of Landlock that lets a file move between folders. It came with Linux 5.19.
LEAST_VERSION = 2

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_PR_SET_NO_NEW_PRIVS = 38
_EXECUTE, _WRITE, _READ, _LIST, _TRUNCATE = 1, 2, 4, 8, 1 << 14
_libc = ctypes.CDLL(None, use_errno=True)


def version() -> int:
    """Negative where the kernel has no Landlock."""
    return int(_libc.syscall(_CREATE_RULESET, None, 0, 1)) if sys.platform == "linux" else -1


def restrict(closed: str, readable: list[str], writable: list[str]) -> None:
    """Landlock can only allow, so `closed` must lie in /, and all its neighbours are allowed."""
    every = ((_TRUNCATE - 1) | _TRUNCATE * (version() >= 3)) & ~_LIST & ~_EXECUTE
    rules = _call(_CREATE_RULESET, struct.pack("Q", every), 8, 0)
    neighbours = [str(path) for path in Path("/").iterdir() if path.is_dir() and str(path) != closed]
    for path, rights in (
        dict.fromkeys(readable, _READ) | dict.fromkeys(neighbours + writable, every)
    ).items():
        _call(_ADD_RULE, rules, 1, struct.pack("=Qi", rights, folder := os.open(path, os.O_PATH)), 0)
        os.close(folder)
    _libc.prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    _call(_RESTRICT_SELF, rules, 0)


def _call(*arguments: object) -> int:
    if (result := int(_libc.syscall(*arguments))) < 0:
        raise OSError(ctypes.get_errno(), "The command could not be kept from the sign-in")
    return result


def main() -> None:
    closed, readable, writable, home, own_path, path = marshal.loads(Path(sys.argv[1]).read_bytes())
    for folder in readable + writable:
        Path(folder).mkdir(parents=True, exist_ok=True)
    restrict(closed, readable, writable)
    # The program may have added folders of its own.
    path = os.environ.get("PATH", own_path).replace(own_path, path)
    # Python ignores these, and a command would inherit that.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    # Other tools would keep their files in the program's folder too, if XDG_DATA_HOME named it.
    env = {name: value for name, value in os.environ.items() if value != os.environ.get("HOME")}
    os.execve(sys.argv[2], sys.argv[2:], env | {"HOME": home, "PATH": path})


if __name__ == "__main__":
    main()
