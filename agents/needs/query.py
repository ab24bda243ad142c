"""The one query for what needs a person. Home, the inbox, the sidebar's count and the API all use it.

Each part reads the state that holds work up, so an item goes when its cause does. Each also reads at most
a page of one index, since the count is on every page.
"""

from collections.abc import Callable
from datetime import datetime
from enum import IntEnum
from functools import cache
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import (
    BigIntegerField,
    CharField,
    Exists,
    F,
    Func,
    OuterRef,
    Q,
    QuerySet,
    UUIDField,
    Value,
)
from django.db.models.functions import Cast

from agents.models import Agent, ModelProfile, Run
from company.db.prepared import prepared
from company.models import Company, Member, Role
from tasks.models import WORKABLE, Approval, InboxItem, Issue, Note, Reason, Status, Wait
from tasks.queries import PICKING_ORDER, in_sight_of, open_items

PAGE = 100
#: The keys of alerts that tell of what the list shows in its own way, with the remedy.
_SHOWN_OTHERWISE = ("budget:", "incident:", "breaker:", "no model:", "deferred:")
_WARNINGS = Q(key__startswith="fallback:") | Q(key__startswith="budget:", key__endswith=":low")
_NEWS = (Reason.ENDED, Reason.REPLY, Reason.COMMENT, Reason.STALLED, Reason.DECIDED)
#: The list shows these waits once for their cause, not once for each issue.
_SHARED_WAITS = (Wait.PLAN, Wait.APPROVAL, Wait.BUDGET, Wait.MODEL)
DEFERRED = Q(parked_for=Wait.RETRY, deferrals__gt=0)


class Part(IntEnum):
    """In the order of the list: what holds the most work up comes first."""

    NO_MODEL = 1
    MODEL = 2
    BUDGET = 3
    APPROVAL = 4
    WAIT = 5
    ESCALATION = 6
    DEFERRED = 7
    REVIEW = 8
    NOTICE = 9
    ASSIGNED = 10
    UNASSIGNED = 11
    NOTE = 12


class Found(NamedTuple):
    part: Part
    #: Of the row, unless that is an inbox item.
    id: UUID | None
    item_id: int | None
    priority: int
    created_at: datetime


def find_needs(person: Member, most: int = PAGE) -> list[Found]:
    """The first `most` things that need this person."""
    if not person.is_person or person.company.archived:
        return []
    # A limit is part of the compiled query, so there are only a few.
    limit = max(PAGE, 10 ** len(str(most - 1)))
    rows = _query(person.access, limit)(person.id, person.company_id)
    return [Found._make(row) for row in rows[:most]]


def updates_for(person: Member | UUID) -> QuerySet[InboxItem]:
    """The unread inbox items that ask for nothing."""
    is_news = ~Q(reason=Reason.ALERT) | _WARNINGS
    return open_items(person).filter(is_news, reason__in=[*_NEWS, Reason.ALERT])


def parked_runs(company_id: UUID) -> QuerySet[Run]:
    """Without those whose issue a person has moved on, which the next tick cancels."""
    is_wanted = ~Q(kind=Run.Kind.WORK) | Q(issue__last_holder=F("pk"))
    return Run.objects.filter(is_wanted, company=company_id, status=Run.Status.PARKED)


@cache
def _query(access: str, limit: int) -> Callable[[UUID, UUID], list[Any]]:
    is_owner = access == Member.Access.OWNER

    def build(me: UUID, company_id: UUID) -> QuerySet[Any, Any]:
        parts = _of_inbox(me)
        if access != Member.Access.VIEWER:
            parts += _of_issues(me, company_id) + _of_decisions(me, company_id, is_owner)
        if is_owner:
            parts += _of_owners(company_id)
        first, *others = (_columns(part, rows, limit) for part, rows in parts)
        return first.union(*others, all=True).order_by("part", "rank", "at", "item", "row")[:limit]

    return prepared(build)


def _columns(part: Part, rows: QuerySet[Any], limit: int) -> QuerySet[Any, Any]:
    # SQLite allows no limit on a part of a union, but one in a subquery.
    head = rows.model._base_manager.filter(pk__in=rows.values("pk")[:limit])
    is_item = rows.model is InboxItem
    return head.annotate(
        # PostgreSQL takes an untyped parameter of a prepared query for text.
        part=Cast(Value(part.value), BigIntegerField()),
        row=Cast(Value(None), UUIDField()) if is_item else F("pk"),
        item=F("pk") if is_item else Cast(Value(None), BigIntegerField()),
        rank=F("priority") if rows.model is Issue else Cast(Value(0), BigIntegerField()),
        at=F("created_at"),
    ).values_list("part", "row", "item", "rank", "at")


Parts = list[tuple[Part, QuerySet[Any]]]


def _of_issues(me: UUID, company_id: UUID) -> Parts:
    # No filter on the company: the member implies it, and SQLite would pick the company's index.
    issues = Issue.objects.order_by(*PICKING_ORDER)
    escalated = open_items(me).filter(issue=OuterRef("pk"), reason=Reason.ESCALATED)
    holders = Member.objects.filter(role=OuterRef("pk"), kind=Member.Kind.AGENT, is_active=True)
    vacant = Role.objects.filter(~Exists(holders), company=company_id)
    parts: Parts = [
        (Part.WAIT, issues.filter(waits_on=me).exclude(waits_for__in=_SHARED_WAITS)),
        (Part.REVIEW, issues.filter(reviewer=me, status=Status.IN_REVIEW, waits_for=Wait.NOTHING)),
    ]
    # One status at a time: given a list, PostgreSQL reads past the rows of all the others.
    for status in WORKABLE:
        ready = issues.filter(status=_literal(status), open_blockers=0, waits_on=None)
        unassigned = ready.filter(assignee=None, sponsor=me, waits_for=Wait.NOTHING)
        for_vacant_role = unassigned.filter(assignee_role__in=vacant, assignee_role__isnull=False)
        parts += [
            (Part.ASSIGNED, ready.filter(~Exists(escalated), assignee=me)),
            (Part.UNASSIGNED, unassigned.filter(assignee_role=None, ended_at=None)),
            (Part.UNASSIGNED, for_vacant_role.order_by("assignee_role", *PICKING_ORDER)),
        ]
    return parts


def _literal(status: Status) -> Func:
    """SQLite compiles a query afresh each time if a parameter decides whether a partial index applies."""
    return Func(template=f"'{status.value}'", output_field=CharField())


def _of_inbox(me: UUID) -> Parts:
    """What only an inbox item records."""
    items = open_items(me).order_by("id")
    waits_on_me = Issue.objects.filter(pk=OuterRef("issue"), waits_on=me)
    shown_otherwise = Q(*(Q(key__startswith=start) for start in _SHOWN_OTHERWISE), _connector=Q.OR)
    return [
        (Part.ESCALATION, items.filter(~Exists(waits_on_me), reason=Reason.ESCALATED)),
        (Part.NOTICE, items.filter(reason=Reason.ALERT).exclude(shown_otherwise | _WARNINGS)),
        (Part.NOTICE, items.filter(reason=Reason.MENTION)),
    ]


def _of_decisions(me: UUID, company_id: UUID, is_owner: bool) -> Parts:
    approvals = Approval.objects.filter(in_sight_of(me), company=company_id, status=Approval.Status.PENDING)
    notes = Note.objects.filter(company=company_id, status=Note.Status.PROPOSED)
    if not is_owner:
        approvals, notes = approvals.filter(owners_only=False), notes.filter(issue__sponsor=me)
    return [(Part.APPROVAL, approvals.order_by("created_at")), (Part.NOTE, notes.order_by("number"))]


def _of_owners(company_id: UUID) -> Parts:
    company, parked = Company.objects.filter(pk=company_id), parked_runs(company_id)
    holding_back = Member.objects.filter(company=company_id, kind=Member.Kind.AGENT).exclude(idle_reason="")
    lacks_money = Q(Exists(parked.filter(parked_for=Wait.BUDGET))) | Q(Exists(holding_back))
    has_deferred = Q(pk__in=parked.filter(DEFERRED).values("agent__model"))
    is_down = ~Q(incident="") | Q(open_until__isnull=False) | has_deferred
    without_model = parked.filter(DEFERRED | Q(parked_for=Wait.MODEL), agent__model=None)
    is_built_in = Q(agent__adapter=Agent.Adapter.LLM)
    return [
        (Part.NO_MODEL, company.filter(Exists(without_model.filter(is_built_in)))),
        (Part.MODEL, ModelProfile.objects.filter(is_down, company=company_id, archived=False)),
        (Part.BUDGET, company.filter(lacks_money)),
        (Part.DEFERRED, without_model.exclude(is_built_in).order_by("created_at")),
    ]
