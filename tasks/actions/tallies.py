"""Keeps counts and costs in step. These run inside an action."""

from django.db.models import F

from tasks.models import Issue, Tally


def tally(issue: Issue, *, issues: int = 0, cost: int = 0) -> None:
    """Add to the totals of the issue's present goal, project and status."""
    place = {"goal_id": issue.goal_id, "project_id": issue.project_id, "status": issue.status}
    change = {"issues": F("issues") + issues} if issues else {"cost": F("cost") + cost}
    if not Tally.objects.filter(**place).update(**change):
        Tally.objects.create(company_id=issue.company_id, issues=issues, cost=cost, **place)


def add_cost(issue: Issue, amount: int) -> None:
    if amount:
        Issue.objects.filter(pk__in=[*issue.path, issue.id]).update(cost=F("cost") + amount)
        tally(issue, cost=amount)
