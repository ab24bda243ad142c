"""The filters in the address of the board and the list."""

from functools import cached_property

from django.db.models import Count, Q, QuerySet, Sum
from django.http import HttpRequest

from company.access.actor import Actor
from company.access.queries import find
from company.models import Role
from company.web.pages.live import is_redraw, redraw_soon
from tasks.models import Issue, Label, Tally
from tasks.pages.fields import filled, issue_fields
from tasks.queries import issues_of, last_number
from tasks.search.filter import WordFilter

_TALLIED = {"goal", "project"}
#: In a company with more issues, the cards do not wait for a count of all that hold a common word.
COUNTED_AT_ONCE = 10_000


class Filters:
    def __init__(self, request: HttpRequest, actor: Actor) -> None:
        self.request, self.actor = request, actor
        self.chosen = issue_fields(actor, filled(request.GET, "assignee", "priority", "parent", *_TALLIED))
        if label := request.GET.get("label"):
            self.chosen["labels"] = find(actor, Label, label)
        self.words = request.GET.get("q", "").strip()
        self.by_words = WordFilter(actor.company_id, self.words, as_typed=True)

    def __bool__(self) -> bool:
        return bool(self.chosen or self.words)

    @cached_property
    def issues(self) -> QuerySet[Issue]:
        """Those that pass every filter but `by_words`."""
        return issues_of(self.actor).filter(*(_condition(*each) for each in self.chosen.items()))

    def counts(self) -> dict[str, int] | None:
        """How many issues pass, by status. None if that is left for the page's first redraw."""
        is_slow = self.by_words.is_common and last_number(self.actor.company_id) > COUNTED_AT_ONCE
        if is_slow and not is_redraw(self.request):
            redraw_soon(self.request)
            return None
        if self.words or self.chosen.keys() - _TALLIED:
            return dict(self.by_words.apply(self.issues).values_list("status").annotate(total=Count("*")))
        tallies = Tally.objects.filter(company=self.actor.company_id, **self.chosen)
        return dict(tallies.values_list("status").annotate(total=Sum("issues")))


def _condition(name: str, value: object) -> Q:
    if isinstance(value, Role):
        return Q(assignee=None, assignee_role=value)
    return Q(assignee=None, assignee_role=None) if value is None else Q(**{name: value})
