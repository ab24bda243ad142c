"""An issue's branch, and the folder in which it is checked out."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock

from agents.models import Workspace
from agents.workspace import git, lfs
from agents.workspace.git import Git, Merge, Uncommittable
from agents.workspace.leaks import require_no_secret
from agents.workspace.repository import INTEGRATION, INTEGRATION_REF, Repository
from agents.workspace.worktree import Worktree, listed, remove
from company.db.transactions import release_connection
from company.models import Member
from tasks.models import Issue

#: Never committed, even where the repository has no .gitignore.
ALWAYS_IGNORED = (
    *("__pycache__/", "*.pyc", ".pytest_cache/", ".mypy_cache/", ".ruff_cache/", ".coverage"),
    *("*.egg-info/", ".venv/", "node_modules/", ".DS_Store"),
)


#: The time given to a file whose conflict has no markers. Any write to the file replaces it.
UNDECIDED_TIME = 86_400
_MARKERS = "^(<{7,}|>{7,}) (pulseboard/|[0-9a-f]{40})"


class Branch:
    """Whatever changes the branch or its files is called inside `locked`."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.repository = Repository(workspace.project) if workspace.project else None
        self.alternates = [self.repository.path] if self.repository else []
        self.git = Git(workspace.git_dir)
        self.worktree = Worktree(workspace.folder, workspace.git_dir, self.alternates)
        self._exclude = workspace.git_dir / "info/exclude"
        #: Present while a merge waits for its conflicts to be resolved.
        self._merge_head = workspace.git_dir / "MERGE_HEAD"
        #: Git's words for the conflicts, and the files that they are in.
        self._conflicts, self._conflicted = workspace.git_dir / "CONFLICTS", workspace.git_dir / "CONFLICTED"

    @contextmanager
    def locked(self) -> Iterator[None]:
        release_connection()
        with FileLock(self.workspace.root / "lock"):
            self.git.clear_locks()
            yield

    @property
    def has_started(self) -> bool:
        return self._exclude.exists()

    def start(self) -> None:
        """Make the branch, with no files yet. Harmless if it exists."""
        git_dir = self.workspace.git_dir
        if self.has_started:
            return
        tip = self.repository.refresh() if self.repository else ""
        git.create(git_dir, self.workspace.branch)
        self.git("config", "core.bare", "false")
        if self.repository:
            # Relative, so that a restored backup works in another place.
            borrowed = os.path.relpath(self.repository.path / "objects", git_dir / "objects")
            (git_dir / "objects/info/alternates").write_text(f"{borrowed}\n")
            self.note_accepted(tip)
            self.git("update-ref", "HEAD", tip)
        self._exclude.parent.mkdir(exist_ok=True)
        self._exclude.write_text("\n".join(ALWAYS_IGNORED) + "\n")

    def note_accepted(self, tip: str) -> None:
        """Tell this repository where the integration branch and the tags are."""
        assert self.repository, "a plain folder has no accepted work"
        if (shallow := self.repository.path / "shallow").exists():
            shutil.copy(shallow, self.workspace.git_dir)
        self.git.copy_tags(self.repository.git)
        self.git("update-ref", INTEGRATION_REF, tip)

    def check_out(self) -> None:
        """The folder appears whole or not at all."""
        draft = Worktree(self.workspace.root / "draft", self.workspace.git_dir, self.alternates)
        remove(draft.folder)
        draft.folder.mkdir()
        if self.repository:
            draft.forget_files()
            draft.check_out("HEAD")
            (draft.folder / ".git").write_text(f"gitdir: ../{self.workspace.git_dir.name}\n")
        draft.folder.rename(self.workspace.folder)

    def save(self, message: str, author: Member | None) -> str:
        """Commit whatever is not yet committed, and return the branch's tip."""
        tip, tree = self.git("rev-parse", "HEAD", "HEAD^{tree}").split()
        if not self.workspace.folder.exists():
            return tip
        self._require_resolved()
        if changed := self.worktree.changed_paths():
            require_no_secret(self.workspace.issue.company, self.worktree.git, changed, INTEGRATION_REF)
        if ".lfsconfig" in changed:
            raise Uncommittable(".lfsconfig says where the server sends files, so only a person changes it.")
        merging = self._merge_head.read_text().split() if self._merge_head.exists() else []
        if (new_tree := self.worktree.write_tree(changed)) != tree or merging:
            lfs.require_support(self.git, new_tree)
            tip = self.commit(new_tree, list(dict.fromkeys([tip, *merging])), message, author)
            self.git("update-ref", "HEAD", tip)
            self._merge_head.unlink(missing_ok=True)
        return tip

    def commit(self, tree: str, parents: list[str], message: str, author: Member | None) -> str:
        return self.git.commit(tree, parents, commit_message(self.workspace.issue, message, author))

    def catch_up(self, author: Member) -> None:
        """Bring accepted work into the folder. Conflicts are left in its files, between markers."""
        if not self.repository or self._merge_head.exists():
            return
        accepted = self.repository.refresh()
        if not self.builds_on(accepted, "HEAD"):
            self._move_onto(accepted, author)
            return
        self.note_accepted(accepted)
        if self.git.contains("HEAD", accepted):
            return
        tip = self.save("Save work in progress", author)
        merge = self.git.merge(self.workspace.branch, INTEGRATION)
        # Files first. A branch that had the merge while its files lacked it would undo it at the next save.
        self._take(merge, accepted)
        if self.git.contains(accepted, tip):
            self.git("update-ref", "HEAD", accepted)
        elif not merge.conflicts:
            merged = self.commit(merge.tree, [tip, accepted], f"Merge {INTEGRATION}", author)
            self.git("update-ref", "HEAD", merged)

    def take_in(self, tip: str, theirs: str, *, instead_of: str = "") -> str:
        """Bring in commits that others have put on a copy of this branch. Returns the conflicts, if any.

        If they have rewritten the copy, `instead_of` is the commit that theirs replaces. Then what came
        after it here becomes uncommitted changes, on top of theirs. `tip` is the last recorded commit, so
        that a repeat after a crash, when HEAD has moved, comes to the same files.
        """
        merge = self.git.merge(tip, theirs, base=instead_of)
        self._take(merge, theirs)
        if instead_of or self.git.contains(theirs, tip):
            self.git("update-ref", "HEAD", theirs)
        elif not merge.conflicts:
            merged = self.commit(merge.tree, [tip, theirs], "Merge added commits", None)
            self.git("update-ref", "HEAD", merged)
        return "\n".join(merge.conflicts)

    def builds_on(self, accepted: str, commit: str) -> bool:
        """False once the history under the commit has been replaced. Merging would bring that back."""
        base = self.git("merge-base", INTEGRATION_REF, commit, fine=(0, 1))
        return bool(base) and self.git.contains(accepted, base)

    def _move_onto(self, accepted: str, author: Member) -> None:
        """The issue's changes become uncommitted ones, on top of the new history."""
        tip = self.save("Save work in progress", author)
        self._take(self.git.merge(tip, accepted, base=self.base_of(tip)), accepted)
        self.git("update-ref", f"refs/before/{tip}", tip)
        self.note_accepted(accepted)
        self.git("update-ref", "HEAD", accepted)

    def _take(self, merge: Merge, accepted: str) -> None:
        self.worktree.check_out(merge.tree)
        if merge.conflicts:
            marked = self._marked_files()
            unmarked = [path for path in merge.paths if path not in marked and self._time_of(path)]
            for path in unmarked:
                os.utime(self.workspace.folder / path, (UNDECIDED_TIME,) * 2, follow_symlinks=False)
            self._conflicted.write_bytes(listed(unmarked))
            self._conflicts.write_text("\n".join(merge.conflicts))
            self._merge_head.write_text(f"{accepted}\n")

    def conflicts(self) -> str:
        return self._conflicts.read_text() if self._merge_head.exists() else ""

    def _require_resolved(self) -> None:
        if not self._conflicts.exists():
            return
        if marked := self._marked_files():
            raise Uncommittable(
                f"{', '.join(marked[:20])} still has conflict markers (<<<<<<< and >>>>>>>). "
                "Keep what both sides meant, and remove the markers.",
                code="unresolved_conflict",
            )
        unmarked = os.fsdecode(self._conflicted.read_bytes()).split("\0") if self._conflicted.exists() else []
        if undecided := [path for path in unmarked if path and self._time_of(path) == UNDECIDED_TIME]:
            raise Uncommittable(
                f"{', '.join(undecided[:20])} has a conflict that no markers can show, so decide it: "
                f"`rm` the file, write what it should hold, or `touch` it to keep it.\n{self.conflicts()}",
                code="unresolved_conflict",
            )

    def _marked_files(self) -> list[str]:
        return self.worktree.git.paths("grep", "--untracked", "-lIE", _MARKERS, fine=(0, 1))

    def _time_of(self, path: str) -> float | None:
        file = self.workspace.folder / path
        return file.lstat().st_mtime if os.path.lexists(file) else None

    def base_of(self, commit: str) -> str:
        """The newest accepted commit that it builds on."""
        return self.git("merge-base", INTEGRATION_REF, commit)


def commit_message(issue: Issue, message: str, author: Member | None) -> str:
    text = f"{issue.identifier}: {message.strip().removeprefix(f'{issue.identifier}:').strip()}"
    return f"{text}\n\nCo-Authored-By: {author} <{author.id.hex}@pulseboard.invalid>" if author else text
