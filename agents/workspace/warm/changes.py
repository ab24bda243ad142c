"""Keeping what a snapshot has built from standing in for what an issue has changed."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

from agents.workspace.branch import UNDECIDED_TIME
from agents.workspace.git import Git
from agents.workspace.repository import Repository
from agents.workspace.warm import files
from agents.workspace.warm.store import Snapshot
from agents.workspace.worktree import Worktree

#: Package managers fill folders that have one of these names, or that hold one of these files.
_PACKAGE_FOLDERS = ("node_modules", ".yarn", "vendor", ".bundle", "Pods", "*.egg-info", "__pycache__")
_PACKAGE_MARKS = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG")


def changed_files(repository: Repository, snapshot: Snapshot, root: Path) -> list[Path]:
    """Those in `work` that differ from the accepted code which it shares with the snapshot."""
    git, worktree = Git(root / "git"), Worktree(root / "work", root / "git", [repository.path])
    base = git("merge-base", snapshot.commit, "HEAD", fine=(0, 1)) or snapshot.commit
    committed = git.paths("diff-tree", "-r", "--name-only", "--no-renames", base, "HEAD")
    unsaved = worktree.git.paths("ls-files", "--modified", "--others", "--exclude-standard")
    return [worktree.folder / path for path in {*committed, *unsaved}]


def has_leftovers(snapshot: Snapshot, root: Path, changed: list[Path]) -> bool:
    """Whether it may hold a package that is no longer asked for, or the output of a deleted source."""
    digests = {path: files.digest_of(root / "work" / path) for path in snapshot.manifests}
    # A folder is a submodule, in which anything may have changed.
    is_gone = (file.is_dir() or not files.is_in_place(file) for file in changed)
    return digests != snapshot.manifests or any(is_gone)


def differing_paths(snapshot: Snapshot, root: Path) -> set[str]:
    """The files in which the two commits differ, and the folders that have gained or lost a name."""
    fields = Git(root / "git").paths("diff-tree", "-r", "-t", "--no-renames", snapshot.commit, "HEAD")
    found = set()
    for about, path in zip(fields[::2], fields[1::2], strict=True):
        if about.endswith(("A", "D")):
            found |= {path, str(Path(path).parent)}
        elif not about.startswith(":040000 040000"):
            found.add(path)
    return found


def may_be_built_from(snapshot: Snapshot, paths: set[str]) -> bool:
    """Their folders count too, since a disk that clones a file notes no read of it."""
    return not {*paths, *(str(Path(path).parent) for path in paths)}.isdisjoint(snapshot.inputs or ())


def build_output(made: Path, work: Path) -> Iterator[Path]:
    """What a set-up has made, less its packages. The checkout's own folders are searched."""
    for entry in made.iterdir():
        is_folder = entry.is_dir() and not entry.is_symlink()
        is_marked = is_folder and any(os.path.lexists(entry / mark) for mark in _PACKAGE_MARKS)
        if is_marked or any(fnmatch(entry.name, pattern) for pattern in _PACKAGE_FOLDERS):
            continue
        if not os.path.lexists(work / entry.name):
            yield entry
        elif is_folder:
            yield from build_output(entry, work / entry.name)


def make_newer(changed: list[Path], snapshot: Snapshot) -> None:
    """A change can be older than the snapshot, and build tools would then take its output for up to date."""
    for file in changed:
        # The agent may be at work in the folder.
        with suppress(FileNotFoundError):
            status = file.lstat()
            if stat.S_ISREG(status.st_mode) and UNDECIDED_TIME < status.st_mtime <= snapshot.made_at:
                os.utime(file, follow_symlinks=False)
