"""Updates the running totals of issues and costs. These run inside an action."""

from uuid import UUID

from django.db.models import Case, F, When

from company.db.prepared import Update, plus, prepared_update
from tasks.models import Issue, Tally


def tally(issue: Issue, *, issues: int = 0, cost: int = 0) -> None:
    """Add to the totals of the issue's present goal, project and status."""
    place = {"goal_id": issue.goal_id, "project_id": issue.project_id, "status": issue.status}
    if not _add_to_tally(issue.goal_id, issue.project_id, issue.status, issues, cost).matched:
        Tally.objects.create(company_id=issue.company_id, issues=issues, cost=cost, **place)


def retally(issue: Issue, was: str) -> None:
    """Move the issue's count from the status `was` to its present one."""
    if _shift_tallies(issue.goal_id, issue.project_id, was, issue.status).matched < 2:
        tally(issue, issues=1)


def add_cost(issue: Issue, amount: int) -> None:
    if amount:
        _add_to_issues([*map(UUID, issue.path), issue.id], amount)
        if not issue.is_chat:
            tally(issue, cost=amount)


@prepared_update
def _add_to_tally(goal_id: UUID, project_id: UUID | None, status: str, issues: int, cost: int) -> Update:
    row = Tally.objects.filter(goal=goal_id, project=project_id, status=status)
    return row, plus(issues=issues, cost=cost)


@prepared_update
def _shift_tallies(goal_id: UUID, project_id: UUID | None, was: str, now: str) -> Update:
    rows = Tally.objects.filter(goal=goal_id, project=project_id, status__in=[was, now])
    return rows, {"issues": Case(When(status=now, then=F("issues") + 1), default=F("issues") - 1)}


@prepared_update
def _add_to_issues(ids: list[UUID], amount: int) -> Update:
    return Issue.with_chats.filter(pk__in=ids), plus(cost=amount)
