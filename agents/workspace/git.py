"""Calling git, with no configuration or hook but Pulseboard's own."""

import os
import re
import shutil
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from agents.core import process
from agents.workspace.sandbox import Sandbox
from company.access.policy import Paused
from company.core.disk import write_atomically
from company.core.errors import AgainstRule
from company.core.text import shorten, storable

OLDEST_VERSION = (2, 38)
SECONDS = 600
_OPTIONS = (
    *("core.hooksPath=/dev/null", "core.fsmonitor=false", "core.quotePath=false", "checkout.workers=0"),
    "core.fsync=objects,reference",
    *("submodule.recurse=false", "gc.autoDetach=false", "maintenance.autoDetach=false"),
    # Workspaces borrow objects from their project's repository, which cannot know that.
    "gc.pruneExpire=never",
)
_ENV = {
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_AUTHOR_NAME": "Pulseboard",
    "GIT_AUTHOR_EMAIL": "pulseboard@pulseboard.invalid",
    "GIT_COMMITTER_NAME": "Pulseboard",
    "GIT_COMMITTER_EMAIL": "pulseboard@pulseboard.invalid",
}


class GitFailed(AgainstRule):
    code = "git_failed"


class Uncommittable(AgainstRule):
    """Something in the files keeps them from being committed, and their author can put it right."""


@dataclass(frozen=True)
class Merge:
    #: Where there are conflicts, its files hold both versions between markers.
    tree: str
    #: Git's words for each.
    conflicts: list[str]
    #: The files that they are in.
    paths: list[str]


@dataclass(frozen=True)
class Git:
    git_dir: Path
    #: Set for commands that touch files which an agent can write. They run in it.
    sandbox: Sandbox | None = None
    env: Mapping[str, str] = field(default_factory=lambda: _ENV)
    seconds: float = SECONDS
    #: Settings, as for `git -c`.
    options: Sequence[str] = ()
    #: For a call that an agent has asked for, and that leaves nothing half done if it is cut short.
    should_stop: process.Poll = process.never
    #: `git_dir` is the folder of a person's own repository, with its files and its index.
    is_persons: bool = False

    def __call__(self, *arguments: str, stdin: bytes = b"", fine: Collection[int] = (0,)) -> str:
        return storable(self.raw(*arguments, stdin=stdin, fine=fine).decode(errors="replace")).rstrip("\n")

    def raw(
        self, *arguments: str, stdin: bytes = b"", fine: Collection[int] = (0,), most: int | None = None
    ) -> bytes:
        """Standard output. With `most`, git is stopped soon after it has written that many bytes."""
        out = bytearray()

        def has_enough() -> bool:
            return most is not None and len(out) > most

        # In the plain C locale, grep's patterns match bytes, not letters.
        env = {**self.env, "GIT_DIR": str(self.git_dir), "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C.UTF-8"}
        if self.sandbox:
            run = replace(self.sandbox, env=env | {"GIT_WORK_TREE": str(self.sandbox.folder)}).run
        elif self.is_persons:
            del env["GIT_DIR"]
            run = partial(process.run, cwd=self.git_dir, env=env)
        else:
            # With no index, git reads no .gitattributes, by which an author could hide a file from the diff.
            env |= {"PATH": os.environ.get("PATH", os.defpath), "GIT_INDEX_FILE": "no-index"}
            run = partial(process.run, cwd=self.git_dir, env=env)
        options = [word for option in (*_OPTIONS, *self.options) for word in ("-c", option)]
        argv = [_program(), *options, *arguments]
        outcome = run(
            argv,
            stdin=stdin,
            on_output=out.extend,
            should_stop=lambda: has_enough() or self.should_stop(),
            seconds=self.seconds,
        )
        if outcome.stopped == process.ON_REQUEST and not has_enough():
            raise Paused(f"git {arguments[0]} was stopped because {process.ON_REQUEST}.")
        if not has_enough() and (outcome.stopped or outcome.status not in fine):
            # What follows git's first fatal error is general advice.
            said = re.sub(r"(?s)(fatal: [^\n]*).*", r"\1", outcome.report)
            raise GitFailed(f"git {arguments[0]} failed: {shorten(said, 2000)}")
        return bytes(out)

    def find(self, name: str) -> str:
        """The id of this revision, or nothing."""
        return self("rev-parse", "--quiet", "--verify", name, fine=(0, 1))

    def contains(self, commit: str, ancestor: str) -> bool:
        return self("merge-base", commit, ancestor, fine=(0, 1)) == ancestor

    def commit(self, tree: str, parents: Sequence[str], message: str) -> str:
        links = [word for parent in parents for word in ("-p", parent)]
        return self("commit-tree", tree, *links, stdin=f"{storable(message)}\n".encode())

    def paths(self, command: str, *arguments: str, **options: Any) -> list[str]:
        """For a command that lists files. Their names come as the file system has them."""
        return [
            os.fsdecode(path) for path in self.raw(command, "-z", *arguments, **options).split(b"\0") if path
        ]

    def submodules(self, tree: str) -> dict[str, str]:
        """The commit of each, by its path."""
        entries = (entry.split("\t", 1) for entry in self.paths("ls-tree", "-r", "-d", tree))
        return {path: about.split()[2] for about, path in entries if about.startswith("160000")}

    def merge(self, ours: str, theirs: str, *, base: str = "") -> Merge:
        """Needs no files, and moves no branch. With a `base`, history is ignored, as in a cherry-pick."""
        if base:
            # merge-tree takes a base only from git 2.40 on.
            root = self.commit(f"{base}^{{tree}}", [], "Base")
            ours, theirs = (self.commit(f"{side}^{{tree}}", [root], "Side") for side in (ours, theirs))
        options = ("-z", "--write-tree", "--name-only", "--allow-unrelated-histories")
        found, _, messages = self.raw("merge-tree", *options, ours, theirs, fine=(0, 1)).partition(b"\0\0")
        if not found:
            raise GitFailed(f"git cannot find {ours} or {theirs}.")
        tree, *paths = map(os.fsdecode, found.rstrip(b"\0").split(b"\0"))
        said = re.findall(r"\0(CONFLICT [^\0]*)\n\0", messages.decode(errors="replace"))
        return Merge(tree, said or list(map(storable, paths)), paths)

    def borrow_objects(self, origin: Path) -> None:
        """Read that repository's objects as this one's own, with the history cut where that one's is."""
        (self.git_dir / "objects/info/alternates").write_text(f"{origin / 'objects'}\n")
        if (shallow := origin / "shallow").exists():
            shutil.copy(shallow, self.git_dir)

    def copy_tags(self, origin: "Git") -> None:
        """For a repository that borrows the other's objects. As one file, since there may be thousands."""
        tags = origin.raw("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
        write_atomically(self.git_dir / "packed-refs", tags)

    def clear_locks(self) -> None:
        """Those that a killed git left. Only for a caller who is the repository's one writer."""
        for lock in (*self.git_dir.glob("*.lock"), *self.git_dir.glob("refs/**/*.lock")):
            lock.unlink()


def create(git_dir: Path, branch: str) -> Git:
    """An empty repository. Harmless where there is one."""
    git_dir.mkdir(parents=True, exist_ok=True)
    git = Git(git_dir)
    git.clear_locks()
    git("init", "--quiet", "--bare", "--template=", f"--initial-branch={branch}")
    return git


def _program() -> str:
    if path := shutil.which("git"):
        return path
    raise GitFailed("git is not installed on the server.")


def fault() -> str:
    """Why git cannot be used here, and what to do. Empty if it can."""
    said = process.run([_program(), "--version"], cwd=Path("/"), env={}).output if shutil.which("git") else ""
    if tuple(map(int, re.findall(r"\d+", said)[:2])) >= OLDEST_VERSION:
        return ""
    return "Workspaces need git {}.{} or later. Install it with your package manager.".format(*OLDEST_VERSION)
