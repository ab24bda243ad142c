"""Why an open issue is not stalled: what will happen to it next, and who will see to it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal
from uuid import UUID

from django.db.models import F, Window
from django.db.models.functions import RowNumber

from company.models import Company, Member
from tasks.models import ENDED, Blocker, Issue, Status, Wait

#: Select these with the issues, and their next moves take a fixed number of queries.
RELATED = ("assignee", "assignee_role", "reviewer", "waits_on", "sponsor")

_NEEDS = {
    Wait.ANSWER: "Needs {}",
    Wait.RESCUE: "Stopped: needs {}",
    Wait.PLAN: "Needs {} to approve the plan",
    Wait.APPROVAL: "Needs approval from {}",
    Wait.BUDGET: "Needs more budget from {}",
    Wait.MODEL: "Needs {} to fix its model",
    Wait.MERGE: "Accepted, but its pull request needs {}",
}


@dataclass(frozen=True)
class NextMove:
    #: A live run, a wake-up or heartbeat that will reach it, another issue, or a person who has been told.
    kind: Literal["run", "wake", "issue", "person"]
    words: str
    member: Member | None = None


def next_move(issue: Issue, company: Company) -> NextMove | None:
    """None for an issue in the backlog or one that has ended."""
    return next_moves([issue], company)[issue.id]


def next_moves(issues: Sequence[Issue], company: Company) -> dict[UUID, NextMove | None]:
    awaited = _first_awaited(issues)
    return {issue.id: _decide(issue, company, awaited.get(issue.id, "")) for issue in issues}


def _decide(issue: Issue, company: Company, awaited: str) -> NextMove | None:
    if issue.status in (Status.BACKLOG, *ENDED):
        return None
    if issue.holder:
        return NextMove("run", f"{issue.assignee} is {issue.doing or 'working on it'}", issue.assignee)
    if issue.waits_for == Wait.IMPORTED and not awaited:
        return NextMove("person", f"Imported; waits for {issue.sponsor} to assign it", issue.sponsor)
    if issue.waits_on:
        return _turn_of(issue.waits_on, company, _NEEDS[Wait(issue.waits_for)].format(issue.waits_on))
    pull_request = issue.pull_request_note and f"; {issue.pull_request_note}"
    if issue.waits_for == Wait.MERGE:
        if company.paused:
            return NextMove("person", f"Accepted, and merged once {company} is resumed")
        return NextMove("wake", f"Accepted{pull_request or ', and being merged'}")
    if issue.status == Status.IN_REVIEW and issue.reviewer and not issue.waits_for:
        return _turn_of(issue.reviewer, company, f"Needs a review from {issue.reviewer}{pull_request}")
    if awaited:
        others = (issue.open_sub_issues if issue.waits_for == Wait.SUB_ISSUES else issue.open_blockers) - 1
        return NextMove("issue", f"Waiting for {awaited}" + (f" and {others} more" if others else ""))
    if issue.assignee is None:
        if issue.assignee_role:
            return NextMove("wake", f"Open to any {issue.assignee_role}")
        return NextMove("person", f"Needs {issue.sponsor} to assign it", issue.sponsor)
    if issue.assignee.is_person:
        return NextMove("person", f"Needs {issue.assignee}", issue.assignee)
    if issue.waits_for == Wait.QUOTA:
        return _turn_of(issue.assignee, company, issue.wait_reason.removesuffix("."))
    later = "will try again shortly" if issue.waits_for == Wait.RETRY else "will pick it up"
    return _turn_of(issue.assignee, company, f"{issue.assignee} {issue.assignee.idle_reason or later}")


def _turn_of(member: Member, company: Company, words: str) -> NextMove:
    if member.is_person:
        return NextMove("person", words, member)
    if company.paused or member.paused:
        return NextMove("person", f"Waiting until {company if company.paused else member} is resumed", member)
    return NextMove("wake", words, member)


def _first_awaited(issues: Sequence[Issue]) -> dict[UUID, str]:
    """For each issue that waits for others, the identifier of the oldest."""
    parents = [issue.id for issue in issues if issue.waits_for == Wait.SUB_ISSUES]
    blocked = [issue.id for issue in issues if issue.open_blockers and issue.id not in parents]
    first: dict[UUID, str] = {}
    if blocked:
        links = Blocker.objects.filter(issue__in=blocked).exclude(blocker__status__in=ENDED)
        first.update(links.order_by("-blocker__number").values_list("issue", "blocker__identifier"))
    if parents:
        children = Issue.objects.filter(parent__in=parents).exclude(status__in=ENDED)
        ranked = children.annotate(place=Window(RowNumber(), partition_by=F("parent"), order_by="number"))
        oldest = ranked.filter(place=1).values_list("parent", "identifier")
        first.update((parent, identifier) for parent, identifier in oldest if parent)
    return first
