"""The issues that will not go on by themselves soon, whoever they wait for."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from uuid import UUID

from django.db.models import Q, QuerySet

from agents.models import Run
from agents.needs.items import Need
from agents.needs.query import DEFERRED, parked_runs
from agents.runs.display import displayed
from company.access.actor import Actor
from company.access.queries import colleagues
from company.db.prepared import prepared
from company.models import Member
from tasks.models import WORKABLE, Issue, Status, Wait
from tasks.queries import ready_issues
from tasks.rules.next_move import RELATED, NextMove, next_moves

MOST_COUNTED = 1000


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
    """The first few, and how many there are, up to `MOST_COUNTED`."""
    ids = list(islice(_stuck_ids(actor), MOST_COUNTED))
    found = Issue.objects.select_related(*RELATED).defer("description").in_bulk(ids[:most])
    issues = [found[id] for id in ids[:most] if id in found]
    moves = next_moves(issues, actor.company)
    stuck = [Stuck(issue, move, _reason(actor, issue)) for issue in issues if (move := moves[issue.id])]
    return stuck, len(ids)


def except_listed(stuck: list[Stuck], needs: list[Need]) -> list[Stuck]:
    """Without the issues that are among the needs, so that a page shows each once."""
    listed = {need.issue.id for need in needs if need.issue}
    return [each for each in stuck if each.issue.id not in listed]


def _stuck_ids(actor: Actor) -> Iterator[UUID]:
    """No issue has two of these causes."""
    company = actor.company
    yield from _waiting_on_somebody(company.id)
    yield from _deferred(company.id)
    yield from _in_review_by_other_people(company.id, actor.member.id)
    agents = colleagues(company).filter(kind=Member.Kind.AGENT)
    idle = agents if company.paused else agents.filter(Q(paused=True) | ~Q(idle_reason=""))
    if idle.exists():
        for status in WORKABLE:
            ready = ready_issues([status]).filter(assignee__in=idle, waits_for=Wait.NOTHING)
            yield from _ids(ready.order_by("assignee", "priority", "number"))


def _ids(issues: QuerySet[Issue]) -> QuerySet[Issue, UUID]:
    return issues.values_list("id", flat=True)[:MOST_COUNTED]


@prepared
def _waiting_on_somebody(company_id: UUID) -> QuerySet[Issue, UUID]:
    waiting = Issue.objects.filter(company=company_id, waits_on__isnull=False)
    return _ids(waiting.order_by("waits_for", "priority", "number"))


@prepared
def _deferred(company_id: UUID) -> QuerySet[Run, UUID]:
    runs = parked_runs(company_id).filter(DEFERRED | Q(parked_for=Wait.QUOTA), kind=Run.Kind.WORK)
    return runs.order_by("created_at").values_list("issue", flat=True)[:MOST_COUNTED]


@prepared
def _in_review_by_other_people(company_id: UUID, reader_id: UUID) -> QuerySet[Issue, UUID]:
    """Work that awaits the reader's own review has gone well, and is among their needs."""
    people = colleagues(company_id).filter(kind=Member.Kind.PERSON).exclude(pk=reader_id)
    in_review = Issue.objects.filter(company=company_id, status=Status.IN_REVIEW, waits_for=Wait.NOTHING)
    return _ids(in_review.filter(reviewer__in=people).order_by("priority", "number"))


def _reason(actor: Actor, issue: Issue) -> str:
    # A parked run's reason comes from the run, whose personal data is masked.
    return displayed(actor, issue.wait_reason) if issue.status == Status.IN_PROGRESS else issue.wait_reason
