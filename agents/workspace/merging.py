"""Merging accepted work into a project's integration branch, one issue at a time."""

import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from django.conf import settings
from django.db import Error as DatabaseError
from django.db.models import QuerySet
from filelock import FileLock, Timeout

from agents.core.tokens import clip
from agents.models import Workspace
from agents.runs.threads import stopping
from agents.workspace import lfs
from agents.workspace.actions import record_check
from agents.workspace.branch import Branch
from agents.workspace.checks import CheckStopped, run_check
from agents.workspace.lifecycle import mark, workspace_of
from agents.workspace.repository import INTEGRATION, INTEGRATION_REF, Repository
from company.access.actor import Actor
from company.actions.activity import record
from company.core.errors import AgainstRule, Refusal
from company.db.rows import store
from company.db.transactions import release_connection
from company.models import Company
from company.models.lock import company_transaction
from tasks.actions.finishing import require_no_open_sub_issues, send_back
from tasks.actions.handover import hand_to_person
from tasks.actions.moves import move
from tasks.models import Issue, Project, Status, Wait

log = logging.getLogger(__name__)

_CANDIDATE_REF = "refs/candidate"


def awaiting_merge() -> QuerySet[Issue]:
    running = Company.objects.filter(paused=False)
    accepted = Issue.objects.filter(company__in=running, status=Status.IN_REVIEW, waits_for=Wait.MERGE)
    return accepted.exclude(project__delivery=Project.Delivery.PULL_REQUEST)


def merge_accepted(issue_id: str) -> None:
    """Merge everything that waits in this issue's project, oldest first. Safe to kill and to repeat."""
    if not (named := awaiting_merge().filter(pk=issue_id).first()):
        return
    queue = awaiting_merge().filter(project=named.project_id).select_related("project").order_by("updated_at")
    lock = FileLock(Path(settings.HOME, "repositories", f"{named.project_id}.merging"), blocking=False)
    # The lock's holder checks the queue again after releasing it, so a job that finds it taken can return.
    with suppress(Timeout):
        while queue.exists() and not stopping.is_set():
            with lock:
                if issue := queue.first():
                    _Merge(issue).attempt()


class _Merge:
    def __init__(self, issue: Issue) -> None:
        self.issue, self.system = issue, Actor.system(issue.company_id)
        self.workspace = workspace_of(issue)
        self.head = self.workspace.head if self.workspace else ""

    def attempt(self) -> None:
        try:
            if not (self.workspace and self.head and self.issue.project):
                raise AgainstRule("Its commits belong to the project that it was moved from.")
            self._merge(self.workspace, Repository(self.issue.project))
        except CheckStopped:
            pass
        except DatabaseError:
            raise
        except Exception as error:
            if not isinstance(error, Refusal):
                log.exception("Merging %s broke", self.issue)
            reason = f"{self.issue} was accepted but cannot be merged. {error}"
            self._conclude(lambda: hand_to_person(self.system, self.issue, reason))

    def _merge(self, workspace: Workspace, repository: Repository) -> None:
        branch, tip = Branch(workspace), repository.refresh()
        if not branch.builds_on(tip, self.head):
            why = "The project's history has been replaced since this was written. When you go on, your "
            return self._send_back(workspace, why + "changes will be on top of the new one. Finish again.")
        with branch.locked():
            branch.note_accepted(tip)
        if branch.git.contains(tip, self.head):
            # Already merged: a worker died between moving the branch and recording that.
            return self._conclude(lambda: self._finish(workspace, tip))
        merge = branch.git.merge(INTEGRATION, self.head)
        if merge.conflicts:
            return self._send_back(
                workspace,
                "This conflicts with work that was accepted first. When you go on, your files will "
                "have both versions between conflict markers. Keep what both meant, then finish again.",
                "\n".join(merge.conflicts[:30]),
            )
        candidate = branch.commit(merge.tree, [tip, self.head], self.issue.title, self.issue.assignee)
        if repository.project.check_command:
            # With no sandbox, this commit can only have passed if the instance's owner approved its check.
            approved = bool(workspace.check_passed) and workspace.checked_head == self.head
            check = run_check(workspace, candidate, self._should_stop, approved=approved)
            record_check(self.system, issue=self.issue, workspace=workspace, head=self.head, check=check)
            if not check.passed:
                why = "The check fails once this is merged with the other accepted work. When you go on, "
                return self._send_back(workspace, why + "your files will include that work.", check.output)
        return self._publish(branch, repository, tip, candidate)

    def _publish(self, branch: Branch, repository: Repository, tip: str, candidate: str) -> None:
        def advance() -> None:
            require_no_open_sub_issues(self.issue)
            repository.git("update-ref", INTEGRATION_REF, candidate, tip)
            self._finish(branch.workspace, candidate)

        with branch.locked():
            branch.git("update-ref", _CANDIDATE_REF, candidate)
        with repository.locked():
            # If the source's new commits came in during the check, the issue stays first in the queue.
            if repository.tip() == tip and not self._should_stop():
                repository.git.clear_locks()
                repository.git("fetch", "--quiet", "--no-tags", str(branch.git.git_dir), _CANDIDATE_REF)
                lfs.copy_objects(branch.git.git_dir, repository.path)
                # Under the company's lock, so that work which a person has just cancelled is not merged.
                self._conclude(advance)

    def _finish(self, workspace: Workspace, commit: str) -> None:
        store(workspace, merged_as=commit)
        summary = f"merged {self.issue} into {INTEGRATION}"
        record(self.system, "issue.merged", summary, issue_id=self.issue.id, commit=commit)
        store(self.issue, has_changes=False)
        move(self.system, self.issue, Status.DONE)

    def _send_back(self, workspace: Workspace, why: str, evidence: str = "") -> None:
        mark(workspace, caught_up_for="")
        # As a code block, in which an @name mentions nobody.
        quoted = "".join(f"    {line}\n" for line in clip(evidence, 1500).splitlines())
        self._conclude(lambda: send_back(self.system, self.issue, f"{why}\n\n{quoted}".strip()))

    def _conclude(self, outcome: Callable[[], object]) -> None:
        with company_transaction(self.issue.company_id):
            if self._is_wanted():
                self.issue.refresh_from_db()
                outcome()

    def _is_wanted(self) -> bool:
        same = awaiting_merge().filter(pk=self.issue.pk, project=self.issue.project_id)
        return (same.filter(workspaces__head=self.head) if self.head else same).exists()

    def _should_stop(self) -> bool:
        wanted = self._is_wanted()
        release_connection()
        return not wanted or stopping.is_set()
