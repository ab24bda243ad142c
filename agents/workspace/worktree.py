"""A commit's files in a folder, with its submodules and LFS files.

Only git's plumbing is used on that folder. Commands such as `add` and `status` enter nested repositories,
and would run what an agent had put in their configuration.
"""

import filecmp
import os
import shutil
import stat
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from agents.workspace import lfs
from agents.workspace.git import Git, Uncommittable, create
from agents.workspace.sandbox import Sandbox
from agents.workspace.source import SUBMODULE_DEPTH
from company.core.text import storable

#: A tree of the files of all submodules. They are plain files here, with an index of their own.
SUBMODULES_REF = "refs/submodules"
_CHANGED = ("--modified", "--others", "--exclude-standard")
#: A file that marks a generated folder, and what a real one has there, which a test's fixture does not.
_MARKS = {"pyvenv.cfg": "bin/python", "CACHEDIR.TAG": ".rustc_info.json"}


class Worktree:
    def __init__(self, folder: Path, git_dir: Path, alternates: Sequence[Path]) -> None:
        """`alternates` are the git folders whose objects this one borrows."""
        self.folder, self.git_dir = folder, git_dir
        objects = [alternate / "objects" for alternate in alternates]
        self.borrowed = [*objects, *map(lfs.store_of, alternates)]
        self._bare = Git(git_dir)
        # git-lfs does not follow a relative path in the alternates file.
        env = {**self._bare.env, "GIT_ALTERNATE_OBJECT_DIRECTORIES": os.pathsep.join(map(str, objects))}
        box = Sandbox(folder, [git_dir], self.borrowed, trusted=True)
        self.git = Git(git_dir, box, env, options=lfs.FILTER if lfs.is_installed() else ())
        self._submodule_index = git_dir / "submodules.index"
        self._submodule_git = self._with_index(self._submodule_index)

    def _with_index(self, index: Path) -> Git:
        return replace(self.git, env={**self.git.env, "GIT_INDEX_FILE": str(index)})

    def forget_files(self) -> None:
        """For when the folder is new or gone."""
        for index in (self.git_dir / "index", self._submodule_index):
            index.unlink(missing_ok=True)

    def check_out(self, tree: str) -> None:
        lfs.require_support(self._bare, tree)
        self.git("read-tree", "--reset", "-u", tree)
        if (entries := b"".join(self._submodule_entries(tree))) or self._submodule_index.exists():
            with tempfile.TemporaryDirectory(dir=self.git_dir) as scratch:
                draft = self._with_index(Path(scratch, "index"))
                draft("update-index", "-z", "--index-info", stdin=entries)
                self._bare("update-ref", SUBMODULES_REF, draft("write-tree"))
            self._submodule_git("read-tree", "--reset", "-u", SUBMODULES_REF)

    def _submodule_entries(self, tree: str, prefix: str = "", depth: int = 0) -> Iterable[bytes]:
        for path, commit in self._bare.submodules(tree).items():
            # One that could not be fetched stays empty, and the owners have been told.
            if depth < SUBMODULE_DEPTH and self._bare.find(f"{commit}^{{commit}}"):
                for entry in self._bare.paths("ls-tree", "-r", commit):
                    if not entry.startswith("160000"):
                        yield os.fsencode(entry.replace("\t", f"\t{prefix}{path}/", 1)) + b"\0"
                yield from self._submodule_entries(commit, f"{prefix}{path}/", depth + 1)

    def files(self, under: Path) -> list[str]:
        """Without those that are ignored or deleted."""
        where = ("--", f":(literal){under}")
        names = set(self.git.paths("ls-files", "--cached", "--others", "--exclude-standard", *where))
        if self._submodule_index.exists():
            names.update(self._submodule_git.paths("ls-files", *where))
        return sorted(storable(name) for name in names if os.path.lexists(self.folder / name))

    def search(self, pattern: str, under: Path, most: int) -> bytes:
        options = ("--line-number", "-I", "--perl-regexp", "-e", pattern, "--", f":(literal){under}")
        # This enters a submodule's folder like any other, since it has no .git of its own.
        return self.git.raw("grep", "--untracked", *options, fine=(0, 1), most=most)

    def changed_paths(self) -> list[str]:
        """What a commit would take. Refuses changes that it would lose."""
        changed = self._without_generated(self.git.paths("ls-files", *_CHANGED))
        if nested := [path for path in changed if path.endswith("/")]:
            raise Uncommittable(
                f"{nested[0]} is a git repository of its own, so its files cannot be committed. "
                f"Remove {nested[0]}.git, or ignore the folder in .gitignore."
            )
        if inside := self._changed_in_submodules():
            raise Uncommittable(
                f"{', '.join(inside[:10])}: a submodule is another repository, so changes in it cannot be "
                f"committed. Remove new files; `git show {SUBMODULES_REF}:PATH` has each old one.",
                code="in_submodule",
            )
        return self._without_untouched(self.git, changed)

    def _without_generated(self, changed: list[str]) -> list[str]:
        """Leave out a new virtual environment or Cargo build folder, whatever it is called."""
        folders = tuple(
            f"{folder}/"
            for folder, _, name in (path.rpartition("/") for path in changed)
            if folder
            and name in _MARKS
            and os.path.lexists(self.folder / folder / _MARKS[name])
            and not self._bare.paths("ls-tree", "HEAD", "--", f":(literal){folder}")
        )
        return [path for path in changed if not path.startswith(folders)]

    def submodules(self) -> list[str]:
        return [path for path in self._bare.submodules("HEAD") if (self.folder / path).is_dir()]

    def _changed_in_submodules(self) -> list[str]:
        folders = [f":(literal){path}" for path in self.submodules()]
        changed = self._submodule_git.paths("ls-files", *_CHANGED, "--", *folders) if folders else []
        return self._without_untouched(self._submodule_git, changed)

    def _without_untouched(self, git: Git, changed: list[str]) -> list[str]:
        """A file that is older than its rule on line ends or LFS looks changed to git from the start."""
        if not changed:
            return []
        with tempfile.TemporaryDirectory(dir=self.git_dir) as fresh:
            options = ("--quiet", f"--prefix={fresh}/", "-z", "--stdin")
            git("checkout-index", *options, stdin=listed(changed), fine=(0, 1))
            return [path for path in changed if not _is_same_file(self.folder / path, Path(fresh, path))]

    def write_tree(self, changed: list[str]) -> str:
        # Git refuses to look at a file whose folder has become a link.
        if gone := {path for path in changed if (parent := (self.folder / path).parent).resolve() != parent}:
            self.git("update-index", "--force-remove", "-z", "--stdin", stdin=listed(gone))
        if changed := [path for path in changed if path not in gone]:
            # Backwards, so that a file that became a folder is removed before the folder is added.
            options = ("--add", "--remove", "--replace", "-z", "--stdin")
            self.git("update-index", *options, stdin=listed(reversed(changed)))
        return self.git("write-tree")


def export(commit: str, place: Path, branch: str, alternates: Sequence[Path]) -> Worktree:
    """Check a commit out in `place`, with a git folder beside its files. The last alternate has the tags."""
    own = create(place / "git", branch)
    own.borrow_objects(alternates[0])
    own("config", "core.bare", "false")
    own.copy_tags(Git(alternates[-1]))
    own("update-ref", "HEAD", commit)
    worktree = Worktree(place / "work", own.git_dir, alternates)
    worktree.folder.mkdir()
    worktree.check_out(commit)
    (worktree.folder / ".git").write_text("gitdir: ../git\n")
    return worktree


def listed(paths: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


def _is_same_file(one: Path, other: Path) -> bool:
    try:
        modes = [path.lstat().st_mode for path in (one, other)]
    except OSError:
        return False
    is_alike = all(map(stat.S_ISREG, modes)) and not (modes[0] ^ modes[1]) & stat.S_IXUSR
    return is_alike and filecmp.cmp(one, other, shallow=False)


def remove(folder: Path) -> None:
    """Also where a command has made parts of it read-only, as Go does with its cache."""
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        folder.chmod(0o700)
        for parent, names, _ in os.walk(folder):
            for inner in (Path(parent, name) for name in names):
                if not inner.is_symlink():
                    inner.chmod(0o700)
        shutil.rmtree(folder)
