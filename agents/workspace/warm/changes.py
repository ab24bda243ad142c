"""Keeping what a snapshot has built from standing in for what an issue has changed."""

import os
import stat
from contextlib import suppress
from pathlib import Path

from agents.workspace.branch import UNDECIDED_TIME
from agents.workspace.git import Git
from agents.workspace.repository import Repository
from agents.workspace.warm import files
from agents.workspace.warm.store import Snapshot
from agents.workspace.worktree import Worktree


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
    return digests != snapshot.manifests or not all(map(files.is_in_place, changed))


def make_newer(changed: list[Path], snapshot: Snapshot) -> None:
    """A change can be older than the snapshot, and build tools would then take its output for up to date."""
    for file in changed:
        # The agent may be at work in the folder.
        with suppress(FileNotFoundError):
            status = file.lstat()
            if stat.S_ISREG(status.st_mode) and UNDECIDED_TIME < status.st_mtime <= snapshot.made_at:
                os.utime(file, follow_symlinks=False)
