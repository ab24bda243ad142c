"""Bringing an issue's branch on the forge to its checked commit, without losing what people add to it."""

import logging
from contextlib import suppress
from dataclasses import replace
from functools import partial

from django.db import Error as DatabaseError
from django.utils import timezone
from filelock import FileLock, Timeout

from agents.forge import actions
from agents.forge.clients.base import Forge
from agents.forge.connection import with_forge
from agents.forge.review import Review
from agents.workspace.branch import Branch
from agents.workspace.checks import CheckStopped
from agents.workspace.git import GitFailed
from agents.workspace.lifecycle import open_workspace, workspace_of
from agents.workspace.repository import Repository
from agents.workspace.saving import save_work
from company.celery import enqueue
from company.core.errors import AgainstRule, Refusal
from company.db.rows import store_unlocked
from company.db.transactions import release_connection
from tasks.actions.delivery import WATCH_JOB

log = logging.getLogger(__name__)

PUSH_JOB = "agents.push_branch"
#: Failures of git in a row, while the forge's API answers.
TRIES = 3
_THEIRS = "refs/forge"


def push_branch(issue_id: str) -> None:
    """Safe to kill and to repeat."""
    waiting = actions.in_review().filter(pk=issue_id, has_unsaved_files=False).select_related("project")
    if not ((issue := waiting.first()) and (workspace := workspace_of(issue))):
        return
    with suppress(Timeout), FileLock(workspace.root / "push.lock", blocking=False):
        # Read again, since the lock's last holder may have changed it.
        if (issue := waiting.first()) and issue.project:
            _Push(Review.of(issue, issue.project)).attempt()


class _Push:
    def __init__(self, review: Review) -> None:
        self.review, self.row, self.workspace = review, review.row, review.workspace
        self.repository, self.branch = Repository(review.project), Branch(review.workspace)
        self.source = replace(self.repository.source, git_dir=self.workspace.git_dir)

    def attempt(self) -> None:
        try:
            self._push()
        except CheckStopped:
            pass
        except GitFailed as error:
            # An outage is no fault of this issue, so a failure counts only if the forge's API answers.
            with_forge(self.review.project, partial(self._count, error), task="pulls")
        except DatabaseError:
            raise
        except Exception as error:
            if not isinstance(error, Refusal):
                log.exception("Pushing %s broke", self.review.issue)
            self._stop(error)

    def _count(self, error: GitFailed, _: Forge) -> None:
        failures = self.row.push_failures + 1
        is_final = failures >= TRIES or "[remote rejected]" in error.message
        store_unlocked(self.row, push_failures=0 if is_final else failures)
        if is_final:
            self._stop(error)

    def _stop(self, error: Exception) -> None:
        self.review.stop(f"{self.review.issue} cannot be pushed to {self.workspace.branch}. {error}")

    def _push(self) -> None:
        review, name = self.review, self.workspace.branch
        release_connection()
        theirs = self.source.commit_of(name)
        if theirs not in ("", self.row.pushed, self.workspace.head):
            with self.branch.locked():
                theirs = self.source.fetch(name, _THEIRS, tags=False)
            if not self._take_in(theirs):
                return
        head = self.workspace.head
        if review.is_pushed and theirs == head:
            return
        why_not = "The check fails on the issue's branch, with any commits that people have added to it."
        if not (review.is_checked or review.passes_check(head, why_not)) or review.is_superseded(head):
            return
        if theirs != head:
            self.source.push(head, name, base=review.project.branch, replacing=theirs)
        store_unlocked(self.row, pushed=head, pushed_at=timezone.now(), push_failures=0, refused_at=None)
        enqueue(WATCH_JOB, review.project.id)

    def _take_in(self, theirs: str) -> bool:
        """Put a person's commits on the issue's own branch. False if the author has to go on from here."""
        review, head = self.review, self.workspace.head
        if not self._has(theirs, head):
            tip = self.repository.refresh(now=True)
            self.source.fetch_parts(theirs)
            open_workspace(review.system, review.issue)
            with self.branch.locked():
                if review.is_superseded(head):
                    return False
                self._require_related(theirs, tip)
                self.branch.note_accepted(tip)
                is_rewritten = bool(self.row.pushed) and not self.branch.git.contains(theirs, self.row.pushed)
                replaced = self.row.pushed if is_rewritten else ""
                conflicts = self.branch.take_in(head, theirs, instead_of=replaced)
            if conflicts:
                why = (
                    "Somebody has added commits to the pull request that conflict with yours. When you go "
                    "on, your files will have both versions between markers. Keep what both meant."
                )
                review.return_to_author(head, why, conflicts)
                return False
            # First, so that no crash leaves an acceptance standing for commits that its giver never saw.
            actions.void_acceptance(review.system, issue=review.issue, row=self.row)
            save_work(review.system, self.workspace, "Keep the commits that were added to the pull request")
        return True

    def _has(self, theirs: str, head: str) -> bool:
        """Whether ours includes theirs. False if a person has reset the branch to drop pushed commits."""
        git, pushed = self.branch.git, self.row.pushed
        has_dropped = pushed and git.contains(head, pushed) and not git.contains(theirs, pushed)
        return git.contains(head, theirs) and not has_dropped

    def _require_related(self, theirs: str, tip: str) -> None:
        shared = self.branch.git("merge-base", "HEAD", theirs, fine=(0, 1))
        if not self.row.pushed and (not shared or self.branch.git.contains(tip, shared)):
            raise AgainstRule("The forge has other work on that branch. Rename or delete it there.")
