"""Bringing accepted work into a person's own repository. It is the only write there, and they ask for it."""

import os
import tempfile
from dataclasses import replace
from pathlib import Path

from agents.workspace.git import Git, GitFailed
from agents.workspace.repository import Repository
from agents.workspace.worktree import listed
from company.access.actor import Actor, action
from company.actions.activity import record
from company.core.errors import AgainstRule
from company.core.text import shorten, storable
from company.core.web_threads import long_work
from tasks.models import Project

_ADVICE = "Nothing was changed. A merged issue’s page has the command that pulls the work by hand."


class NotFastForward(AgainstRule):
    code = "not_fast_forward"

    def __init__(self, why: str) -> None:
        super().__init__(f"{storable(why)} {_ADVICE}")


def can_fast_forward(actor: Actor, project: Project | None) -> bool:
    return bool(project and project.cwd and actor.is_host)


def fast_forward(actor: Actor, *, project: Project) -> str:
    """Move the branch that the project follows up to the accepted work. Returns what happened, in words."""
    _require_allowed(actor, project=project)
    repository = Repository(project)
    with long_work(actor.company_id):
        # This also refuses if the person has dropped commits, which the accepted work would bring back.
        tip = repository.refresh()
        with repository.locked():
            branch, count = _Checkout(repository).move_to(tip)
    if not count:
        return f"The branch {branch} has all accepted work already."
    _record(
        actor, project=project, summary=f"brought accepted work on {project} into {branch}, now at {tip[:8]}"
    )
    return f"The branch {branch} is now at {tip[:8]}, {count:,} commit{'s' * (count > 1)} on."


@action
def _require_allowed(actor: Actor, *, project: Project) -> None:
    actor.require_host("change a repository on the server")
    if not project.cwd:
        raise AgainstRule(f"{project} has no repository in a folder on this server.")


@action(exempt=True)
def _record(actor: Actor, *, project: Project, summary: str) -> None:
    record(actor, "project.fast_forwarded", summary)


class _Checkout:
    """The person's repository. Their settings apply, as for line ends, but `Git` runs no hook."""

    def __init__(self, repository: Repository) -> None:
        self.repository, self.folder = repository, Path(repository.project.cwd)
        if not ((self.folder / ".git").exists() or (self.folder / "objects").is_dir()):
            raise NotFastForward(f"{self.folder} is not a git repository.")
        self.is_bare = not (self.folder / ".git").exists()
        env = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("GIT_") or "CONFIG" in name
        }
        options = ("gc.auto=0", "maintenance.auto=false", "fetch.recurseSubmodules=no")
        self.git = Git(
            self.folder, env=env | {"GIT_REFLOG_ACTION": "pulseboard"}, options=options, is_persons=True
        )

    def move_to(self, tip: str) -> tuple[str, int]:
        """Returns the branch, and how many commits it has gained."""
        current = self.git("symbolic-ref", "--quiet", "HEAD", fine=(0, 1)).removeprefix("refs/heads/")
        branch = self.repository.project.branch or current
        if branch in ("", "HEAD"):
            raise NotFastForward("The project follows no branch. Name one in its settings.")
        old = self.git.find(f"refs/heads/{branch}")
        if not (count := self._commits_between(branch, old, tip)):
            return branch, 0
        source = ("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--", str(self.repository.path))
        try:
            if branch != current or self.is_bare:
                self._require_not_checked_out(branch)
                # Git moves it only forwards, and not while it is being rebased.
                self.git(*source, f"{tip}:refs/heads/{branch}")
            else:
                self._require_clean(branch)
                self.git(*source, tip)
                self._require_plain_files(old, tip)
                git = replace(self.git, options=[*self.git.options, f"branch.{branch}.mergeOptions="])
                git("merge", "--quiet", "--ff-only", "--no-autostash", "--no-overwrite-ignore", tip)
        except GitFailed as error:
            raise NotFastForward(
                f"The branch {branch} cannot be moved. {' '.join(error.message.split())}"
            ) from None
        return branch, count

    def _commits_between(self, branch: str, old: str, tip: str) -> int:
        own = self.repository.git
        if old and (not own.find(f"{old}^{{commit}}") or not own.contains(tip, old)):
            if self.git.find(f"{tip}^{{commit}}") and self.git.contains(old, tip):
                return 0
            raise NotFastForward(f"The branch {branch} and the accepted work have diverged.")
        return int(own("rev-list", "--count", tip, *([f"^{old}"] if old else [])))

    def _require_not_checked_out(self, branch: str) -> None:
        for worktree in self.git("worktree", "list", "--porcelain").split("\n\n"):
            place, *facts = worktree.split("\n")
            if f"branch refs/heads/{branch}" in facts:
                raise NotFastForward(
                    f"The branch {branch} is checked out elsewhere, in {place.removeprefix('worktree ')}."
                )

    def _require_clean(self, branch: str) -> None:
        options = ("--porcelain", "--untracked-files=no", "--no-renames", "--ignore-submodules=dirty")
        if changed := [entry[3:] for entry in self.git.paths("status", *options)]:
            raise NotFastForward(
                f"The branch {branch} has changes that are not committed, in {_some(changed)}."
            )

    def _require_plain_files(self, old: str, tip: str) -> None:
        """A filter is a program, which may lie among the files that an agent has changed."""
        if old:
            changed = self.git.paths("diff-tree", "-r", "--name-only", "--no-renames", old, tip)
        else:
            changed = self.git.paths("ls-tree", "-r", "--name-only", tip)
            # Before a first commit, git would overwrite files that are ignored.
            if present := [path for path in changed if os.path.lexists(self.folder / path)]:
                raise NotFastForward(f"The accepted work would overwrite {_some(present)}.")
        with tempfile.TemporaryDirectory() as scratch:
            new = replace(self.git, env={**self.git.env, "GIT_INDEX_FILE": f"{scratch}/index"})
            new("read-tree", tip)
            found = new.paths("check-attr", "--cached", "--stdin", "filter", stdin=listed(changed))
        found += self.git.paths("check-attr", "--stdin", "filter", stdin=listed(changed))
        answers = zip(found[::3], found[2::3], strict=False)
        if filtered := [path for path, value in answers if value not in ("unspecified", "unset")]:
            raise NotFastForward(f"Git would run a filter, such as Git LFS, on {_some(filtered)}.")


def _some(paths: list[str]) -> str:
    names = list(dict.fromkeys(paths))
    return shorten(", ".join(names[:5]), 400) + f" and {len(names) - 5:,} more" * (len(names) > 5)
