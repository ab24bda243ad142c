"""Isolation by bubblewrap, on Linux."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from agents.core import process
from agents.core.process import Outcome
from agents.core.streams import file_of
from agents.workspace.sandbox.access import Access
from agents.workspace.sandbox.masks import masks
from agents.workspace.toolchains import toolchains

SCRATCH_BYTES = 2**30

_ISOLATION = ("--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL", "--clearenv")
_CONTAINER_MARKS = (Path("/.dockerenv"), Path("/run/.containerenv"))
_USERNS_RESTRICTION = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")


def run(access: Access, argv: Sequence[str], *, is_init: bool = False, **options: Any) -> Outcome:
    """With `is_init` the program is process 1, which no other process in the sandbox can kill."""
    arguments = [*_arguments(access), *["--as-pid-1"] * is_init]
    # From a file, so that secrets stay out of the process list and no variable affects bubblewrap itself.
    with file_of(b"".join(os.fsencode(each) + b"\0" for each in arguments)) as file:
        command = [shutil.which("bwrap") or "bwrap", "--args", str(file), *argv]
        return process.run(command, cwd=Path("/"), env={}, pass_fds=[file], **options)


def _arguments(access: Access) -> list[str | Path]:
    arguments: list[str | Path] = [*_ISOLATION, *(["--share-net"] if access.network else [])]
    arguments += ["--proc", "/proc", "--dev", "/dev"]
    for scratch in ("/tmp", "/dev/shm"):
        arguments += ["--size", str(SCRATCH_BYTES), "--tmpfs", scratch]
    for path in toolchains().readable:
        arguments += ["--ro-bind-try", path, path]
    for path, blank in masks().items():
        arguments += ["--ro-bind", blank, path]
    for path in toolchains().hidden:
        arguments += ["--tmpfs", path]
    for path in (access.folder, *access.writable):
        arguments += ["--bind", path, path]
    for path in access.readable:
        arguments += ["--ro-bind-try", path, path]
    for option, moved in (("--bind", access.writable_at), ("--ro-bind", access.readable_at)):
        for inside, path in moved.items():
            arguments += [option, path, inside]
    for path in (*toolchains().hidden, Path("/dev"), Path("/")):
        arguments += ["--remount-ro", path]
    for name, value in access.env.items():
        if "\0" in name + value:
            raise ValueError("A NUL in a variable would start another argument.")
        arguments += ["--setenv", name, value]
    return [*arguments, "--chdir", access.folder]


def remedy() -> str:
    in_container = any(mark.exists() for mark in _CONTAINER_MARKS)
    is_restricted = _USERNS_RESTRICTION.exists() and _USERNS_RESTRICTION.read_text().strip() == "1"
    if not is_restricted:
        options = " In Docker, set the security options seccomp, apparmor and systempaths to unconfined."
        return f"It needs version 0.7 or later, and unprivileged user namespaces.{options * in_container}"
    # An unconfined program is just what this restriction applies to, so it needs a profile with a name.
    subject = "pulseboard" if in_container else f"bwrap {Path(shutil.which('bwrap') or 'bwrap').resolve()}"
    file = f"/etc/apparmor.d/{subject.split()[0]}"
    profile = f"abi <abi/4.0>, profile {subject} flags=(unconfined) {{ userns, }}"
    allow = f"`echo '{profile}' | sudo tee {file} && sudo apparmor_parser --replace {file}`"
    why = "AppArmor gives user namespaces only to programs whose profile allows them, as on Ubuntu 24.04."
    if not in_container:
        return f"{why} Run {allow}, and restart Pulseboard."
    return (
        f"{why} On the host, run {allow}. Then start the container with the security options "
        "apparmor=pulseboard, seccomp=unconfined and systempaths=unconfined."
    )
