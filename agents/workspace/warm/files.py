"""Telling what a set-up has made, and moving that to another folder. No link is ever followed."""

import hashlib
import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

#: Larger files are archives and libraries, never scripts or settings.
LARGEST_REWRITTEN = 4 * 2**20

#: By path, what changes when a file is written.
Listing = dict[str, tuple[int, ...]]


def walk(root: Path) -> Iterator[tuple[str, os.stat_result]]:
    """Everything under the root, by its path from there. A folder comes after what it holds."""
    for parent, folders, files in os.walk(root, topdown=False):
        for name in (*files, *folders):
            yield f"{parent}/{name}".removeprefix(f"{root}/"), os.lstat(f"{parent}/{name}")


def listing(root: Path) -> Listing:
    return {path: _stamp(status) for path, status in walk(root)}


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    return () if stat.S_ISDIR(status.st_mode) else (status.st_size, status.st_mtime_ns, status.st_mode)


def is_in_place(file: Path) -> bool:
    """Not if it is gone, or a folder on the way has become a link."""
    return file.parent.resolve() == file.parent and os.path.lexists(file)


def keep_only_new(root: Path, before: Listing) -> list[str]:
    """Remove what was listed before. Returns the files of those that have been changed or deleted since."""
    changed = []
    for path, stamp in before.items():
        if not is_in_place(file := root / path):
            changed.append(path)
            continue
        if _stamp(status := file.lstat()) != stamp:
            changed.append(path)
        with suppress(OSError):
            (file.rmdir if stat.S_ISDIR(status.st_mode) else file.unlink)()
    return changed


def digest_of(file: Path) -> str:
    """Empty for anything but a plain file of a manifest's size."""
    if file.resolve() != file or not file.is_file() or file.stat().st_size > 8 * LARGEST_REWRITTEN:
        return ""
    return hashlib.sha256(file.read_bytes()).hexdigest()


def holds_path(file: Path, status: os.stat_result, path: str) -> bool:
    """Whether it is a link or a text file that names the path, as a virtual environment's scripts do."""
    if stat.S_ISLNK(status.st_mode):
        return path in str(file.readlink())
    if not stat.S_ISREG(status.st_mode) or status.st_size > LARGEST_REWRITTEN:
        return False
    content = file.read_bytes()
    return path.encode() in content and b"\0" not in content


def replace_path(file: Path, old: str, new: str) -> None:
    """The file keeps its time, by which package managers tell what is up to date."""
    status = file.lstat()
    if stat.S_ISLNK(status.st_mode):
        target = str(file.readlink())
        file.unlink()
        file.symlink_to(target.replace(old, new))
        return
    file.chmod(0o600)
    file.write_bytes(file.read_bytes().replace(old.encode(), new.encode()))
    file.chmod(stat.S_IMODE(status.st_mode))
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))


def move_missing(source: Path, target: Path) -> list[Path]:
    """Move in whatever the target lacks, and return the new paths."""
    return list(_move_into(source, target, None))


def _move_into(source: Path, target: Path, parent: int | None) -> Iterator[Path]:
    # By descriptor, since a command could swap a folder of the target for a link.
    name = target if parent is None else target.name
    try:
        folder = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
    except FileNotFoundError:
        os.rename(source, name, dst_dir_fd=parent)
        yield target
    except OSError:
        # The target has a file or a link of its own there.
        return
    else:
        try:
            for inner in source.iterdir() if source.is_dir() and not source.is_symlink() else ():
                yield from _move_into(inner, target / inner.name, folder)
        finally:
            os.close(folder)
