"""The issues that wait to be merged, and the ways in which one leaves that queue."""

from collections.abc import Callable
from functools import cached_property

from django.db.models import QuerySet

from agents.workspace import returns
from agents.workspace.actions import Check, record_check
from agents.workspace.branch import Branch
from agents.workspace.lifecycle import workspace_of
from agents.workspace.repository import INTEGRATION
from company.access.actor import Actor
from company.actions.activity import record
from company.core.errors import AgainstRule
from company.db.rows import store, store_unlocked
from company.models import Company
from company.models.lock import company_transaction
from tasks.actions.finishing import require_no_open_sub_issues, send_back, send_back_for_conflict
from tasks.actions.handover import hand_to_person
from tasks.actions.moves import move
from tasks.models import Issue, Project, Status, Wait


def awaiting_merge() -> QuerySet[Issue]:
    running = Company.objects.filter(paused=False)
    accepted = Issue.objects.filter(company__in=running, status=Status.IN_REVIEW, waits_for=Wait.MERGE)
    return accepted.exclude(project__delivery=Project.Delivery.PULL_REQUEST)


class QueuedIssue:
    def __init__(self, issue: Issue) -> None:
        self.issue, self.system = issue, Actor.system(issue.company_id)
        self._workspace = workspace_of(issue)
        self.head = self._workspace.head if self._workspace else ""

    @cached_property
    def branch(self) -> Branch:
        if not (self._workspace and self.head and self.issue.project):
            raise AgainstRule("Its commits belong to the project that it was moved from.")
        return Branch(self._workspace)

    def fits(self, tip: str) -> bool:
        """Whether it can be merged with the tip. If not, it leaves the queue."""
        branch = self.branch
        require_no_open_sub_issues(self.issue)
        if not branch.builds_on(tip, self.head):
            self.send_back(returns.HISTORY_REPLACED)
            return False
        with branch.locked():
            branch.note_accepted(tip)
        if branch.git.contains(tip, self.head):
            # Already merged: a worker died between moving the branch and recording that.
            self._conclude(lambda: self.finish(tip))
            return False
        if conflicts := branch.git.merge(INTEGRATION, self.head).conflicts:
            self.send_back(
                returns.conflict_with("work that was accepted first", conflicts), send_back_for_conflict
            )
        return not conflicts

    def record(self, check: Check) -> None:
        record_check(
            self.system, issue=self.issue, workspace=self.branch.workspace, head=self.head, check=check
        )

    def finish(self, commit: str) -> None:
        store(self.branch.workspace, merged_as=commit)
        summary = f"merged {self.issue} into {INTEGRATION}"
        record(self.system, "issue.merged", summary, issue_id=self.issue.id, commit=commit)
        store(self.issue, has_changes=False)
        move(self.system, self.issue, Status.DONE)

    def send_back(self, note: str, how: Callable[[Actor, Issue, str], None] = send_back) -> None:
        store_unlocked(self.branch.workspace, caught_up_for="")
        self._conclude(lambda: how(self.system, self.issue, note))

    def give_up(self, error: Exception) -> None:
        reason = f"{self.issue} was accepted but cannot be merged. {error}"
        self._conclude(lambda: hand_to_person(self.system, self.issue, reason))

    def is_wanted(self) -> bool:
        same = awaiting_merge().filter(pk=self.issue.pk, project=self.issue.project_id)
        return (same.filter(workspaces__head=self.head) if self.head else same).exists()

    def _conclude(self, outcome: Callable[[], object]) -> None:
        with company_transaction(self.issue.company_id):
            if self.is_wanted():
                self.issue.refresh_from_db()
                outcome()
