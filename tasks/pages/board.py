"""The board and the list."""

from dataclasses import dataclass
from itertools import chain

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from company.access.actor import Actor
from company.core.errors import Malformed, Refusal, TooLarge
from company.web.pages.forms import confirm
from company.web.pages.frame import route
from company.web.pages.live import drawn_once
from tasks.actions.editing import update_issue
from tasks.models import ENDED, Issue, Status
from tasks.pages.cards import Card, cards_of
from tasks.pages.fields import Choices, filled, issue_fields, whole_number
from tasks.pages.filters import Filters
from tasks.pages.questions import before_moving
from tasks.queries import get_issue

COLUMNS = (Status.BACKLOG, Status.TODO, Status.IN_PROGRESS, Status.BLOCKED, Status.IN_REVIEW, Status.DONE)
FIRST_CARDS = 15
MORE_CARDS = 30
MOST_CARDS = 300
ROWS = 50
MOST_IN_BULK = 500


@dataclass(frozen=True)
class Column:
    status: Status
    #: None until it has been counted.
    count: int | None
    cards: list[Card]
    #: The query string that shows more cards. Empty at MOST_CARDS, where the column links to the list.
    more: str

    @property
    def unshown(self) -> int:
        return max((self.count or 0) - len(self.cards), 0)


def show_board(request: HttpRequest, actor: Actor) -> HttpResponse:
    filters, choices = Filters(request, actor), Choices(actor)
    board = drawn_once(request, lambda: _draw_columns(request, filters, choices))
    return render(request, "tasks/board.html", {"board": board, "filters": filters, "choices": choices})


def _draw_columns(request: HttpRequest, filters: Filters, choices: Choices) -> SafeString:
    counts = filters.counts()
    sizes = {status: whole_number(request, status, FIRST_CARDS, MOST_CARDS) for status in COLUMNS}
    ids = [filters.by_words.first_ids(_column(filters.issues, status), sizes[status]) for status in COLUMNS]
    cards = cards_of(filters.actor, chain(*ids))
    columns = [
        Column(
            status,
            None if counts is None else counts.get(status, 0),
            [card for card in cards if card.issue.status == status],
            _query_with_size(request, status, size + MORE_CARDS) if size < MOST_CARDS else "",
        )
        for status, size in sizes.items()
    ]
    context = {"columns": columns, "is_empty": not cards, "filters": filters, "choices": choices}
    return render_to_string("tasks/parts/columns.html", context, request)


def _column(issues: QuerySet[Issue], status: Status) -> QuerySet[Issue]:
    if status in ENDED:
        return issues.filter(status=status, ended_at__isnull=False).order_by("-ended_at")
    return issues.filter(status=status).order_by("priority", "number")


def _query_with_size(request: HttpRequest, status: Status, size: int) -> str:
    query = request.GET.copy()
    query[status.value] = str(size)
    return query.urlencode()


def show_list(request: HttpRequest, actor: Actor) -> HttpResponse:
    filters = Filters(request, actor)
    issues, counts = filters.issues, filters.counts()
    if status := issue_fields(actor, filled(request.GET, "status")).get("status"):
        issues, counts = issues.filter(status=status), counts and {status: counts.get(status, 0)}
    if before := whole_number(request, "before", 0):
        issues = issues.filter(number__lt=before)
    ids = filters.by_words.first_ids(issues.order_by("-number"), ROWS + 1)
    cards = cards_of(actor, ids[:ROWS])
    context = {
        "cards": cards,
        "count": None if counts is None else sum(counts.values()),
        "older": cards[-1].issue.number if len(ids) > ROWS else None,
        "filters": filters,
        "choices": Choices(actor),
    }
    return render(request, "tasks/list.html", context)


def change_several(request: HttpRequest, actor: Actor) -> None:
    """Each issue is changed or refused by itself, so that no long transaction holds the agents up."""
    names = request.POST.getlist("issues")
    changes = issue_fields(actor, filled(request.POST, "status", "assignee", "priority"))
    if not (names and changes):
        raise Malformed("Select some issues, and choose a status, an assignee or a priority for them.")
    if len(names) > MOST_IN_BULK:
        raise TooLarge(f"At most {MOST_IN_BULK} issues can be changed at once.")
    # A card that is in review with changes gives their commit too, as in ACM-7@0f3c….
    seen = {get_issue(actor, name): commit for name, _, commit in (each.partition("@") for each in names)}
    issues = list(seen)
    confirm(request, before_moving(issues, changes.get("status")))
    refusals = []
    # Sub-issues go first, because their parent can be done only after them.
    for issue in sorted(issues, key=lambda issue: -len(issue.path)):
        try:
            update_issue(actor, issue=issue, commit=seen[issue], **changes)
        except Refusal as refusal:
            refusals.append(f"{issue}: {refusal.for_person()}")
    summary = f"Changed {len(names) - len(refusals)} of {len(names)}."
    messages.add_message(
        request, messages.ERROR if refusals else messages.SUCCESS, " ".join([summary, *refusals[:3]])
    )


urlpatterns = [route("board", get=show_board), route("issues", get=show_list, post=change_several)]
