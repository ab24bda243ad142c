"""Issues as cards and rows show them."""

from collections.abc import Iterable
from dataclasses import dataclass
from uuid import UUID

from django.db.models import QuerySet

from company.actor import Actor
from company.prepared import prepared
from tasks.models import Issue
from tasks.next_move import RELATED, NextMove, next_moves

_UNSHOWN = ("description", "project__description", "assignee_role__instructions")


@dataclass(frozen=True)
class Card:
    issue: Issue
    move: NextMove | None


def first_ids(issues: QuerySet[Issue], most: int) -> list[UUID]:
    """Picking the ids first keeps the joins that a card needs away from all the other rows."""
    return list(issues.values_list("id", flat=True)[:most])


@prepared
def _with_what_cards_show(ids: list[UUID]) -> QuerySet[Issue]:
    return Issue.objects.filter(pk__in=ids).select_related(*RELATED, "project").defer(*_UNSHOWN)


def cards_of(actor: Actor, ids: Iterable[UUID]) -> list[Card]:
    wanted = list(dict.fromkeys(ids))
    found = {issue.id: issue for issue in _with_what_cards_show(wanted)}
    issues = [found[id] for id in wanted if id in found]
    moves = next_moves(issues, actor.company)
    return [Card(issue, moves[issue.id]) for issue in issues]
