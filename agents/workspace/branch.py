"""An issue's branch, and the folder in which it is checked out.

Only git's plumbing is used on that folder. Commands such as `add` and `status` enter nested repositories,
and would run what an agent had put in their configuration.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from agents.models import Workspace
from agents.workspace import git
from agents.workspace.git import Git
from agents.workspace.repository import INTEGRATION, INTEGRATION_REF, Repository
from agents.workspace.sandbox import Sandbox
from company.db import release_connection
from company.errors import AgainstRule
from company.models import Member

#: Never committed, even where the repository has no .gitignore.
_LITTER = (
    *("__pycache__/", "*.pyc", ".pytest_cache/", ".mypy_cache/", ".ruff_cache/", ".coverage"),
    *("*.egg-info/", ".venv/", "node_modules/", ".DS_Store"),
)


class Branch:
    """Whatever changes the branch or its files is called inside `locked`."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.repository = Repository(workspace.project) if workspace.project else None
        self.git = Git(workspace.git_dir)
        self.files = self._git_on(workspace.folder)
        #: Present while a merge waits for its conflicts to be resolved.
        self._merge_head = workspace.git_dir / "MERGE_HEAD"
        self._conflicts = workspace.git_dir / "CONFLICTS"

    def _git_on(self, folder: Path) -> Git:
        return Git(self.git.git_dir, Sandbox(folder, [self.git.git_dir], self.borrowed, trusted=True))

    @property
    def borrowed(self) -> list[Path]:
        return [self.repository.path / "objects"] if self.repository else []

    @contextmanager
    def locked(self) -> Iterator[None]:
        release_connection()
        with FileLock(self.workspace.root / "lock"):
            self.git.clear_locks()
            yield

    def start(self) -> None:
        """Make the branch, with no files yet. Harmless if it exists."""
        git_dir = self.workspace.git_dir
        if (exclude := git_dir / "info/exclude").exists():
            return
        tip = self.repository.refresh() if self.repository else ""
        git.create(git_dir, self.workspace.branch)
        self.git("config", "core.bare", "false")
        if self.repository:
            # Relative, so that a restored backup works in another place.
            borrowed = os.path.relpath(self.borrowed[0], git_dir / "objects")
            (git_dir / "objects/info/alternates").write_text(f"{borrowed}\n")
            self.note_accepted(tip)
            self.git("update-ref", "HEAD", tip)
        exclude.parent.mkdir(exist_ok=True)
        exclude.write_text("\n".join(_LITTER) + "\n")

    def note_accepted(self, tip: str) -> None:
        """Tell this repository where the integration branch is."""
        if self.repository and (shallow := self.repository.path / "shallow").exists():
            shutil.copy(shallow, self.workspace.git_dir)
        self.git("update-ref", INTEGRATION_REF, tip)

    def check_out(self) -> None:
        """The folder appears whole or not at all."""
        draft = self.workspace.root / "draft"
        remove(draft)
        draft.mkdir()
        if self.repository:
            (self.workspace.git_dir / "index").unlink(missing_ok=True)
            self._git_on(draft)("read-tree", "--reset", "-u", "HEAD")
            (draft / ".git").write_text(f"gitdir: ../{self.workspace.git_dir.name}\n")
        draft.rename(self.workspace.folder)

    def save(self, message: str, author: Member | None) -> str:
        """Commit whatever is not yet committed, and return the branch's tip."""
        tip, tree = self.git("rev-parse", "HEAD", "HEAD^{tree}").split()
        if not self.workspace.folder.exists():
            return tip
        changed = self.files.raw("ls-files", "-z", "--modified", "--others", "--exclude-standard")
        if nested := [os.fsdecode(path) for path in changed.split(b"\0") if path.endswith(b"/")]:
            raise AgainstRule(
                f"{nested[0]} is a git repository of its own, so its files cannot be committed. "
                f"Remove {nested[0]}.git, or ignore the folder in .gitignore."
            )
        # Backwards, so that a file that became a folder is removed before the folder is added.
        paths = b"".join(path + b"\0" for path in reversed(changed.split(b"\0")) if path)
        if paths:
            self.files("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=paths)
        merging = self._merge_head.read_text().split() if self._merge_head.exists() else []
        if (new_tree := self.files("write-tree")) != tree or merging:
            tip = self.commit(new_tree, [tip, *merging], message, author)
            self.git("update-ref", "HEAD", tip)
            self._merge_head.unlink(missing_ok=True)
        return tip

    def commit(self, tree: str, parents: list[str], message: str, author: Member | None) -> str:
        identifier = self.workspace.issue.identifier
        text = f"{identifier}: {message.strip().removeprefix(f'{identifier}:').strip()}"
        trailer = f"\n\nCo-Authored-By: {author} <{author.id.hex}@pulseboard.invalid>" if author else ""
        return self.git.commit(tree, parents, text + trailer)

    def catch_up(self, author: Member) -> None:
        """Bring accepted work into the folder. Conflicts are left in its files, between markers."""
        if not self.repository or self._merge_head.exists():
            return
        accepted = self.repository.refresh()
        self.note_accepted(accepted)
        if self.git.contains("HEAD", accepted):
            return
        tip = self.save("Save work in progress", author)
        merge = self.git.merge(self.workspace.branch, INTEGRATION)
        # Files first. A branch that had the merge while its files lacked it would undo it at the next save.
        self.files("read-tree", "--reset", "-u", merge.tree)
        if merge.conflicts:
            self._conflicts.write_text("\n".join(merge.conflicts))
            self._merge_head.write_text(f"{accepted}\n")
        elif self.git.contains(accepted, tip):
            self.git("update-ref", "HEAD", accepted)
        else:
            joined = self.commit(merge.tree, [tip, accepted], f"Merge {INTEGRATION}", author)
            self.git("update-ref", "HEAD", joined)

    def conflicts(self) -> str:
        return self._conflicts.read_text() if self._merge_head.exists() else ""

    def base_of(self, commit: str) -> str:
        """The newest accepted commit that it builds on."""
        return self.git("merge-base", INTEGRATION_REF, commit)

    def export(self, commit: str, folder: Path) -> list[Path]:
        """Check the commit out in a new folder, with a git folder beside it. Returns what git there reads."""
        own = git.create(folder.with_name("git"), self.workspace.branch)
        (own.git_dir / "objects/info/alternates").write_text(f"{self.git.git_dir / 'objects'}\n")
        if (shallow := self.git.git_dir / "shallow").exists():
            shutil.copy(shallow, own.git_dir)
        own("config", "core.bare", "false")
        own("update-ref", "HEAD", commit)
        folder.mkdir()
        borrowed = [self.git.git_dir / "objects", *self.borrowed]
        files = Git(own.git_dir, Sandbox(folder, [own.git_dir], borrowed, trusted=True))
        files("read-tree", "--reset", "-u", "HEAD")
        (folder / ".git").write_text("gitdir: ../git\n")
        return [own.git_dir, *borrowed]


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
