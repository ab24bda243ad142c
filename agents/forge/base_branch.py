"""How an issue's commits stand to the branch that they are to be merged into."""

from functools import cached_property, lru_cache
from pathlib import Path

from agents.forge.clients.errors import Unavailable
from agents.models import Workspace
from agents.workspace import returns
from agents.workspace.branch import Branch
from agents.workspace.git import Git, GitFailed
from agents.workspace.repository import Repository, SourceChanged
from tasks.models import Project


class BaseBranch:
    """Fetched once, when it is first needed. Git's answers are the same for every forge, and never stale."""

    def __init__(self, project: Project) -> None:
        self.repository = Repository(project)

    @cached_property
    def tip(self) -> str:
        """Empty while the project cannot follow its source, which its owners are told of."""
        try:
            return self.repository.refresh(now=True)
        except SourceChanged:
            return ""
        except GitFailed as error:
            raise Unavailable(error.message) from None

    @cached_property
    def upstream(self) -> str:
        return self.tip and self.repository.upstream()

    def has_moved(self) -> bool:
        """Whether the forge has another commit than `upstream` now. One request, and nothing is fetched."""
        try:
            return self.repository.source.commit_of(self.repository.project.branch) != self.upstream
        except GitFailed as error:
            raise Unavailable(error.message) from None

    def contains(self, workspace: Workspace, commit: str) -> bool:
        return bool(commit and self.upstream) and _contains(workspace.git_dir, self.upstream, commit)

    def conflict_with(self, workspace: Workspace) -> str:
        """For the author. Empty if the two can be merged."""
        if not self.tip:
            return ""
        branch = Branch(workspace)
        if not branch.builds_on(self.tip, workspace.head):
            return returns.HISTORY_REPLACED
        conflicts = _conflicts(workspace.git_dir, self.tip, workspace.head)
        return returns.conflict_with(self.repository.project.branch, conflicts) if conflicts else ""


@lru_cache(maxsize=2048)
def _contains(git_dir: Path, commit: str, ancestor: str) -> bool:
    return Git(git_dir).contains(commit, ancestor)


@lru_cache(maxsize=2048)
def _conflicts(git_dir: Path, ours: str, theirs: str) -> tuple[str, ...]:
    return tuple(Git(git_dir).merge(ours, theirs).conflicts)
