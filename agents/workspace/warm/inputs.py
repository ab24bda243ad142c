"""Which of a checkout's files a set-up reads, and which folders it lists, as their access times tell."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from agents.workspace.warm.files import is_in_place


def mark_unread(root: Path, paths: Iterable[str]) -> None:
    """Most disks note a read only if the last one is older than the last write."""
    for file in filter(is_in_place, (root / path for path in paths)):
        # The agent may be at work in the folder.
        with suppress(FileNotFoundError):
            os.utime(file, ns=(0, file.lstat().st_mtime_ns), follow_symlinks=False)


def read_among(root: Path, paths: Iterable[str]) -> list[str]:
    """Since they were marked."""
    read = []
    for path in paths:
        with suppress(OSError):
            if (root / path).lstat().st_atime_ns:
                read.append(path)
    return read


def notes_reads(folder: Path) -> bool:
    """A disk that is mounted with noatime does not."""
    mark_unread(folder, ["."])
    list(folder.iterdir())
    return bool(read_among(folder, ["."]))
