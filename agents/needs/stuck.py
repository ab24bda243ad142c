"""The issues that will not go on by themselves soon, whoever they wait for."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Q, QuerySet

from agents.needs.items import Need
from agents.needs.query import DEFERRED, parked_runs
from agents.runs.display import displayed
from company.access.actor import Actor
from company.access.queries import colleagues
from company.models import Member
from tasks.models import Issue, Status, Wait
from tasks.queries import PICKING_ORDER, issues_of, ready_issues
from tasks.rules.next_move import RELATED, NextMove, next_moves


@dataclass(frozen=True)
class Stuck:
    issue: Issue
    #: Who or what it waits for.
    move: NextMove
    #: The question, or the failure.
    reason: str

    @property
    def since(self) -> datetime:
        return self.issue.updated_at

    @property
    def can_be_retried(self) -> bool:
        return self.issue.waits_for in (Wait.RESCUE, Wait.RETRY, Wait.QUOTA)


def stuck_work(actor: Actor, most: int) -> tuple[list[Stuck], int]:
    """The first few, and how many there are."""
    ids, count = [], 0
    for cause in _causes(actor):
        ids += cause.values_list("id", flat=True)[:most]
        count += cause.count()
    found = Issue.objects.select_related(*RELATED).defer("description").in_bulk(ids[:most])
    issues = [found[id] for id in dict.fromkeys(ids[:most]) if id in found]
    moves = next_moves(issues, actor.company)
    return [Stuck(issue, move, _reason(actor, issue)) for issue in issues if (move := moves[issue.id])], count


def besides(stuck: list[Stuck], needs: list[Need]) -> list[Stuck]:
    """For a page that shows both, each issue once."""
    listed = {need.issue.id for need in needs if need.issue}
    return [each for each in stuck if each.issue.id not in listed]


def _causes(actor: Actor) -> list[QuerySet[Issue]]:
    """No issue has two of these."""
    team = colleagues(actor.company_id)
    people, agents = team.filter(kind=Member.Kind.PERSON), team.filter(kind=Member.Kind.AGENT)
    idle = agents if actor.company.paused else agents.filter(Q(paused=True) | ~Q(idle_reason=""))
    deferred = parked_runs(actor.company_id).filter(DEFERRED | Q(parked_for=Wait.QUOTA)).values("issue")
    in_review = Issue.objects.filter(status=Status.IN_REVIEW, waits_for=Wait.NOTHING)
    # Each in the order of its index.
    return [
        issues_of(actor).filter(waits_on__isnull=False).order_by("waits_for", "priority", "number"),
        Issue.objects.filter(pk__in=deferred, waits_for__in=[Wait.RETRY, Wait.QUOTA]).order_by(
            *PICKING_ORDER
        ),
        in_review.filter(reviewer__in=people, reviewer__isnull=False).order_by("reviewer", *PICKING_ORDER),
        ready_issues().filter(assignee__in=idle, waits_for=Wait.NOTHING).order_by("assignee", *PICKING_ORDER),
    ]


def _reason(actor: Actor, issue: Issue) -> str:
    # A parked run's reason comes from the run, whose personal data is masked.
    return displayed(actor, issue.wait_reason) if issue.status == Status.IN_PROGRESS else issue.wait_reason
