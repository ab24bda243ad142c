"""The merges that a batch of accepted issues would make, kept out of the repository until checked."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings

from agents.workspace import git, lfs
from agents.workspace.branch import Branch, commit_message
from agents.workspace.repository import INTEGRATION, Repository
from agents.workspace.worktree import remove

_REF = "refs/candidate"


class Candidates:
    """A chain of merge commits on the integration branch's tip, one for each issue."""

    def __init__(self, repository: Repository, tip: str, root: Path) -> None:
        self.repository, self.tip, self.root = repository, tip, root
        self.commits: list[str] = []
        self._branches: list[Branch] = []
        self.git = git.create(root / "git", INTEGRATION)
        self.git.borrow_objects(repository.path)

    def add(self, branch: Branch, head: str) -> bool:
        """False if the head conflicts with the chain."""
        with branch.locked():
            branch.git("update-ref", _REF, head)
        self.git("fetch", "--quiet", "--no-tags", str(branch.git.git_dir), _REF)
        parents = [self.commits[-1] if self.commits else self.tip, head]
        if (merge := self.git.merge(*parents)).conflicts:
            return False
        issue = branch.workspace.issue
        lfs.copy_objects(branch.git.git_dir, self.git.git_dir)
        self.commits.append(
            self.git.commit(merge.tree, parents, commit_message(issue, issue.title, issue.assignee))
        )
        self._branches.append(branch)
        return True

    def copy_to_repository(self, count: int) -> None:
        """The objects of the first `count`. Call it with the repository locked."""
        self.git("update-ref", _REF, self.commits[count - 1])
        self.repository.git.clear_locks()
        self.repository.git("fetch", "--quiet", "--no-tags", str(self.git.git_dir), _REF)
        for branch in self._branches[:count]:
            lfs.copy_objects(branch.git.git_dir, self.repository.path)


@contextmanager
def candidates_on(repository: Repository, tip: str) -> Iterator[Candidates]:
    """For the one job that is merging this project's issues."""
    root = Path(settings.HOME, ".merges", repository.project.id.hex)
    remove(root)
    try:
        yield Candidates(repository, tip, root)
    finally:
        remove(root)
