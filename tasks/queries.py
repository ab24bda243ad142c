"""Reads of the board."""

import re
from collections.abc import Collection
from uuid import UUID

from django.db.models import OuterRef, Q, QuerySet, Subquery

from company.access.actor import Actor
from company.access.queries import as_uuid, budgets_of
from company.core.errors import NotFound
from company.core.text import shorten, storable
from company.db.prepared import prepared
from company.models import Budget, Member
from tasks.models import WORKABLE, Comment, InboxItem, Issue, Status
from tasks.models.issue import CHAT

# "in_progress" sorts before "todo", which is the order wanted.
PICKING_ORDER = ("status", "priority", "number")
_IDENTIFIER = re.compile(r"[A-Za-z]{1,12}-[0-9]{1,10}")


def issue_named(reference: object) -> Q:
    """Matches an id, or an identifier such as ACM-7 in any letter case."""
    text = str(reference).strip()
    return Q(identifier=text.upper()) if _IDENTIFIER.fullmatch(text) else Q(pk=as_uuid(text))


def issues_of(actor: Actor) -> QuerySet[Issue]:
    return Issue.objects.filter(company=actor.company_id)


def in_sight_of(member: Member | UUID) -> Q:
    """For rows that have an issue: all but those of other people's chats."""
    return ~Q(issue__status=CHAT) | Q(issue__creator=member)


def get_issue(
    actor: Actor, reference: object, field: str = "issue", *, related: Collection[str] = ()
) -> Issue:
    issues = issues_of(actor).select_related(*related) if related else issues_of(actor)
    try:
        return issues.get(issue_named(reference))
    except Issue.DoesNotExist:
        named = f"“{shorten(storable(str(reference)), 40)}”" + ("" if field == "issue" else f" for {field}")
        raise NotFound(f"There is no issue {named}.", field=field) from None


def last_number(company_id: UUID) -> int:
    return max(_last_number(company_id), default=0)


@prepared
def _last_number(company_id: UUID) -> QuerySet[Issue, int]:
    return Issue.objects.filter(company=company_id).order_by("-number").values_list("number", flat=True)[:1]


def ready_issues(statuses: Collection[str] = WORKABLE) -> QuerySet[Issue]:
    """Issues that somebody could check out now."""
    return Issue.objects.filter(status__in=statuses, holder=None, open_blockers=0)


def held_issues() -> QuerySet[Issue]:
    return Issue.objects.filter(status=Status.IN_PROGRESS, holder__isnull=False)


def claimable_by(member: Member) -> Q:
    return Q(assignee=member.id) | Q(assignee=None, assignee_role=member.role_id)


def open_items(member: Member | UUID) -> QuerySet[InboxItem]:
    return InboxItem.objects.filter(member=member, handled_at=None)


def open_item_ids(ids: list[int]) -> set[int]:
    return set(InboxItem.objects.filter(pk__in=ids, handled_at=None).values_list("id", flat=True))


def results_of(issue_ids: list[UUID]) -> dict[UUID, str]:
    """The summary with which each of these issues was last finished, if it has one."""
    return {id: body for id, body in _latest_results(issue_ids) if body}


@prepared
def _latest_results(issue_ids: list[UUID]) -> QuerySet[Issue, tuple[UUID, str | None]]:
    results = Comment.objects.filter(issue=OuterRef("pk"), is_result=True).order_by("-number")
    return Issue.objects.filter(pk__in=issue_ids).values_list("id", Subquery(results.values("body")[:1]))


def budgets_over(member: Member, issue: Issue | None) -> list[Budget]:
    """Every budget that this member's spend on this issue counts against."""
    return budgets_of([member.company_id, member.id, *((issue.project_id, issue.root_id) if issue else ())])
