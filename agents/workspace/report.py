"""What became of issues' code, from the records and not from what any agent has said."""

from dataclasses import dataclass
from typing import Literal
from uuid import UUID

from django.db.models import F, Q, QuerySet

from agents.models import Workspace
from tasks.models import Goal, Issue

CheckResult = Literal["passed", "failed", "not_run"]

LISTED = 100
_CHECK_WORDS = {"passed": "check passed", "failed": "check failed", "not_run": "not checked"}
_UNMERGED = Q(issue__has_changes=True) | Q(issue__has_unsaved_files=True)


@dataclass(frozen=True)
class Delivery:
    issue: Issue
    check: CheckResult
    #: Empty while any of its work is not merged.
    merge_commit: str
    files: int

    @classmethod
    def of(cls, workspace: Workspace) -> "Delivery":
        issue = workspace.issue
        is_current = workspace.checked_at and workspace.checked_head == workspace.head
        check: CheckResult = "passed" if workspace.check_passed else "failed"
        if issue.has_unsaved_files or not is_current:
            check = "not_run"
        return cls(issue, check, "" if issue.has_unmerged_work else workspace.merged_as, len(workspace.files))

    @property
    def check_words(self) -> str:
        return _CHECK_WORDS[self.check]

    def __str__(self) -> str:
        merged = f"merged as {self.merge_commit[:8]}" if self.merge_commit else "not merged"
        return f"{self.check_words}, {merged}"


@dataclass(frozen=True)
class Report:
    merged: int
    unmerged: int
    #: What is not merged comes first.
    deliveries: list[Delivery]


def report_on(goal: Goal) -> Report:
    with_code = _with_code().filter(issue__goal=goal).order_by("issue__number")
    unmerged, merged = with_code.filter(_UNMERGED), with_code.exclude(_UNMERGED)
    listed = [*unmerged[:LISTED], *merged[:LISTED]][:LISTED]
    return Report(merged.count(), unmerged.count(), [Delivery.of(each) for each in listed])


def delivery_of(issue: Issue) -> Delivery | None:
    """None for an issue that has changed no code."""
    workspace = _with_code().filter(issue=issue).first() if issue.project_id else None
    return Delivery.of(workspace) if workspace else None


def latest_commits(issue_ids: list[UUID]) -> dict[UUID, str]:
    return dict(_with_code().filter(issue__in=issue_ids).values_list("issue", "head"))


def _with_code() -> QuerySet[Workspace]:
    own = Workspace.objects.filter(_UNMERGED | ~Q(merged_as=""), project=F("issue__project"))
    return own.select_related("issue").defer("diff", "check_output", "issue__description")
