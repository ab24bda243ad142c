"""Lists of issues: a company's, with filters, and an agent's own."""

from dataclasses import dataclass
from itertools import chain
from typing import Annotated, Any
from uuid import UUID

from django.db.models import Case, QuerySet, When
from pydantic import BeforeValidator

from company.access.actor import Actor
from company.core.text import fold
from company.web.api.callers import Caller, calling_agent
from company.web.api.endpoints import get
from company.web.api.schemas import OMITTED, Mapped, Query, omitted
from tasks.api.issue_schemas import IssueSummary, newest_between, summaries, summarise
from tasks.models import WORKABLE, Issue, Status
from tasks.queries import PICKING_ORDER, claimable_by, get_issue, issues_of
from tasks.search.filter import WordFilter


class IssueFilter(Query):
    status: Annotated[list[Status], BeforeValidator(lambda text: text.split(","))] = OMITTED
    assignee_agent_id: UUID = OMITTED
    assignee_user_id: UUID = OMITTED
    parent_id: str = omitted(description="An id or an identifier.")
    project_id: UUID = OMITTED
    goal_id: UUID = OMITTED
    label: str = OMITTED
    q: str = omitted(description="Words to search for.")


@dataclass
class _Newest:
    """With no filter, the query is always the same, and is built once."""

    actor: Actor

    def __getitem__(self, page: slice) -> list[Any]:
        return summarise(newest_between(self.actor.company_id, page.start, page.stop))


@dataclass
class _Merged:
    """Several statuses, newest first. Each is a range of an index, so a page is quick however rare one is."""

    actor: Actor
    parts: list[QuerySet[Issue]]

    def __getitem__(self, page: slice) -> list[Any]:
        newest = (
            part.order_by("-number").values_list("number", flat=True)[: page.stop] for part in self.parts
        )
        numbers = sorted(chain.from_iterable(newest), reverse=True)[page]
        return summaries(issues_of(self.actor).filter(number__in=numbers).order_by("-number"))[:]


@dataclass
class _Worded:
    words: WordFilter
    issues: QuerySet[Issue]

    def __getitem__(self, page: slice) -> list[Any]:
        ids = self.words.first_ids(self.issues, page.stop)[page]
        return summaries(Issue.objects.filter(pk__in=ids).order_by("-number"))[:]


@get("companies/{company}/issues", list[IssueSummary], cached=True)
def list_issues(actor: Actor, query: IssueFilter) -> Mapped | _Newest | _Merged | _Worded:
    """A company's issues, newest first."""
    if not query.model_fields_set:
        return _Newest(actor)
    filters = {
        "assignee": query.assignee_agent_id or query.assignee_user_id,
        "parent": query.parent_id and get_issue(actor, query.parent_id, "parentId"),
        "project": query.project_id,
        "goal": query.goal_id,
    }
    issues = _labelled(actor, query.label) if query.label else issues_of(actor)
    issues = issues.filter(**{name: value for name, value in filters.items() if value})
    statuses = set(query.status or ())
    if len(statuses) > 1 and not query.q:
        return _Merged(actor, [issues.filter(status=status) for status in statuses])
    issues = (issues.filter(status__in=statuses) if statuses else issues).order_by("-number")
    return _Worded(WordFilter(actor.company_id, query.q), issues) if query.q else summaries(issues)


def _labelled(actor: Actor, name: str) -> QuerySet[Issue]:
    # The label keeps this within the company. Naming the company again would make SQLite read all its issues.
    return Issue.objects.filter(labels__company=actor.company_id, labels__handle=fold(name))


@get("agents/me/inbox-lite", list[IssueSummary])
def list_own_issues(caller: Caller) -> Mapped:
    """The open issues of the calling agent and its role, in picking order. Blocked ones come last."""
    actor = calling_agent(caller)
    mine = Issue.objects.filter(claimable_by(actor.member), status__in=[*WORKABLE, Status.BLOCKED])
    is_ready = When(status__in=WORKABLE, open_blockers=0, then=0)
    return summaries(mine.order_by(Case(is_ready, default=1), *PICKING_ORDER))
