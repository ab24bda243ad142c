"""Issues as cards and rows show them."""

from collections.abc import Iterable
from dataclasses import dataclass
from uuid import UUID

from django.db.models import QuerySet

from company.access.actor import Actor
from company.db.prepared import prepared
from company.models import Member
from tasks.actions.delivery import commits_to_accept
from tasks.models import Issue
from tasks.rules.next_move import NextMove, next_moves

_MEMBERS = ("assignee", "reviewer", "waits_on", "sponsor")
_SHOWN = (
    *("identifier", "number", "title", "status", "priority", "cost", "updated_at", "holder", "doing"),
    *("waits_for", "wait_reason", "open_blockers", "sub_issues", "open_sub_issues", "pull_request_note"),
    *("has_changes", "project__display_name", "assignee_role__display_name", *_MEMBERS),
)


@dataclass(frozen=True)
class Card:
    issue: Issue
    move: NextMove | None
    #: What moving it to Done would merge.
    commit: str


def first_ids(issues: QuerySet[Issue], most: int) -> list[UUID]:
    """Picking the ids first keeps the joins that a card needs away from all the other rows."""
    return list(issues.values_list("id", flat=True)[:most])


@prepared
def _card_issues(ids: list[UUID]) -> QuerySet[Issue]:
    return Issue.objects.filter(pk__in=ids).select_related("project", "assignee_role").only(*_SHOWN)


@prepared
def _members(ids: list[UUID]) -> QuerySet[Member]:
    return Member.objects.filter(pk__in=ids)


def _attach_members(issues: list[Issue]) -> None:
    """Many cards name the same few members. A join would build each of them again for every card."""
    links = [
        (issue, name, id) for issue in issues for name in _MEMBERS if (id := getattr(issue, f"{name}_id"))
    ]
    members = {member.id: member for member in _members(list({id for *_, id in links}))}
    for issue, name, id in links:
        setattr(issue, name, members[id])


def cards_of(actor: Actor, ids: Iterable[UUID]) -> list[Card]:
    wanted = list(dict.fromkeys(ids))
    found = {issue.id: issue for issue in _card_issues(wanted)}
    issues = [found[id] for id in wanted if id in found]
    _attach_members(issues)
    moves, commits = next_moves(issues, actor.company), commits_to_accept(issues)
    return [Card(issue, moves[issue.id], commits.get(issue.id, "")) for issue in issues]
