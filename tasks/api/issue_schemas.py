"""The request and response schemas of an issue."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from typing import Any, Literal
from uuid import UUID

from django.db.models import F, Q, QuerySet, Subquery, Value
from pydantic import Field

from company.access.actor import Actor
from company.access.queries import find, find_member, role_named
from company.core.errors import Malformed
from company.db.prepared import prepared
from company.db.rows import load
from company.models import Member, Role
from company.web.api.schemas import OMITTED, Body, Cents, Mapped, Response, omitted, read_from
from tasks.models import Blocker, Goal, Issue, Priority, Project, Status
from tasks.queries import get_issue
from tasks.rules import limits
from tasks.rules.next_move import next_move

PriorityName = Literal["critical", "high", "medium", "low"]
_PRIORITY_NAMES = {priority.value: priority.name.lower() for priority in Priority}


class IssueLink(Response):
    id: UUID
    identifier: str
    title: str
    status: Status


class IssueSummary(IssueLink):
    company_id: UUID
    description: str
    priority: PriorityName
    labels: list[str]
    parent_id: UUID | None
    project_id: UUID | None
    goal_id: UUID
    assignee_agent_id: UUID | None
    assignee_user_id: UUID | None = Field(description="A person's member id.")
    assignee_role: str | None
    reviewer_id: UUID | None
    checkout_run_id: UUID | None = read_from("holder", description="The run or API key that holds it.")
    lease_expires_at: datetime | None
    cost_cents: Cents = read_from("cost", description="With its sub-issues.")
    comment_count: int
    external_key: str = Field(description="What it was called where it was imported from, or empty.")
    created_at: datetime
    updated_at: datetime
    ended_at: datetime | None


class NextMove(Response):
    kind: Literal["run", "wake", "issue", "person"]
    words: str
    member_id: UUID | None = read_from("member", "id", default=None)


class IssueResponse(IssueSummary):
    ancestors: list[IssueLink] = Field(description="Its parent first.")
    blocked_by: list[IssueLink]
    blocked_by_issue_ids: list[UUID]
    blocks: list[IssueLink]
    next_move: NextMove | None = Field(description="Null in the backlog, and once it has ended.")


_COLUMNS = (
    *("id", "identifier", "title", "status", "company_id", "description", "priority", "parent_id"),
    *("project_id", "goal_id", "assignee_id", "reviewer_id", "holder", "lease_expires_at", "cost"),
    *("comment_count", "external_key", "created_at", "updated_at", "ended_at"),
)


def summaries(issues: QuerySet[Issue]) -> Mapped:
    return Mapped(_columns_of(issues), summarise)


def _columns_of(issues: QuerySet[Issue]) -> QuerySet[Issue, Any]:
    return issues.values(*_COLUMNS, kind=F("assignee__kind"), role=F("assignee_role__slug"))


@prepared
def newest_between(company_id: UUID, start: int, stop: int) -> QuerySet[Issue, Any]:
    """For `summarise`. Issues are numbered without gaps and never deleted, so a page is a range of them."""
    issues = Issue.objects.filter(company=company_id).order_by("-number")
    last = Subquery(issues.values("number")[:1])
    return _columns_of(issues.filter(number__lte=last - start, number__gt=last - stop))


def summarise(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    labels = defaultdict(list)
    for issue_id, name in _labels_of([row["id"] for row in rows]):
        labels[issue_id].append(name)
    return [_summary(row, labels.get(row["id"], ())) for row in rows]


def _summary(row: dict[str, Any], labels: Iterable[str]) -> dict[str, Any]:
    row["priority"] = _PRIORITY_NAMES[row["priority"]]
    row["labels"] = sorted(labels)
    row["assignee_agent_id"] = row["assignee_id"] if row["kind"] == "agent" else None
    row["assignee_user_id"] = row["assignee_id"] if row["kind"] == "person" else None
    row["assignee_role"] = row["role"]
    return row


@prepared
def _labels_of(issue_ids: list[UUID]) -> QuerySet[Any, Any]:
    return Issue.labels.through.objects.filter(issue__id__in=issue_ids).values_list("issue", "label__name")


@prepared
def _links_and_labels(issue_id: UUID) -> QuerySet[Blocker, Any]:
    """In one query, since most issues have neither. A link's row has no name."""
    links = Blocker.objects.filter(Q(issue=issue_id) | Q(blocker=issue_id))
    labels = Issue.labels.through.objects.filter(issue=issue_id).values_list("issue", "label", "label__name")
    return links.values_list("issue", "blocker", Value("")).union(labels, all=True)


def describe(actor: Actor, issue: Issue, *, is_bare: bool = False) -> dict[str, Any]:
    """What `IssueResponse` reads. One that `is_bare` has just been made, with no blockers or labels."""
    # The assignee, or else the sponsor, is nearly always read. If it is the caller, that saves a query.
    if not issue.assignee_id:
        issue.sponsor = _member(actor, issue.sponsor_id)
    elif not Issue.assignee.is_cached(issue):
        issue.assignee = _member(actor, issue.assignee_id)
    row = {name: getattr(issue, name) for name in _COLUMNS}
    row["kind"] = issue.assignee and issue.assignee.kind
    row["role"] = issue.assignee_role and issue.assignee_role.slug
    related = [] if is_bare else _links_and_labels(issue.id)
    links = [link for *link, label in related if not label]
    others = [other for link in links for other in link if other != issue.id]
    linked = list(Issue.objects.filter(pk__in=others).order_by("number")) if others else []
    blockers = {blocker for _, blocker in links}
    blocked_by = [other for other in linked if other.id in blockers]
    return _summary(row, [label for *_, label in related if label]) | {
        "ancestors": issue.ancestors()[::-1] if issue.path else [],
        "blocked_by": blocked_by,
        "blocked_by_issue_ids": [other.id for other in blocked_by],
        "blocks": [other for other in linked if other.id not in blockers],
        "next_move": next_move(issue, actor.company),
    }


def _member(actor: Actor, id: UUID) -> Member:
    return actor.member if id == actor.member.id else load(Member, id)


class IssueFields(Body):
    title: str = OMITTED
    description: str | None = OMITTED
    status: Status = OMITTED
    priority: PriorityName = OMITTED
    labels: list[str] = omitted(max_length=limits.LABELS)
    parent_id: str | None = omitted(description="An id or an identifier.")
    project_id: UUID | None = OMITTED
    goal_id: UUID | None = omitted(description="By default the parent's, the project's or the standing goal.")
    assignee_agent_id: UUID | None = OMITTED
    assignee_user_id: UUID | None = OMITTED
    assignee_role: str | None = omitted(description="Any agent in this role may claim it.")
    reviewer_id: UUID | None = OMITTED
    blocked_by_issue_ids: list[str] = omitted(max_length=limits.BLOCKERS)

    def arguments(self, actor: Actor, issue: Issue | None = None) -> dict[str, Any]:
        """The fields that were sent, as `create_issue` and `update_issue` take them."""
        fields = self.given("title", "status", "labels")
        if self.has("description"):
            fields["description"] = self.description or ""
        if self.has("priority"):
            fields["priority"] = Priority[self.priority.upper()]
        if self.has("parent_id"):
            fields["parent"] = (
                None if self.parent_id is None else get_issue(actor, self.parent_id, "parentId")
            )
        if self.has("project_id"):
            fields["project"] = self.project_id and find(actor, Project, self.project_id, "projectId")
        if self.goal_id:
            fields["goal"] = find(actor, Goal, self.goal_id, "goalId")
        if self.has("reviewer_id"):
            fields["reviewer"] = self.reviewer_id and find(actor, Member, self.reviewer_id, "reviewerId")
        if self.has("blocked_by_issue_ids"):
            named = (get_issue(actor, each, "blockedByIssueIds") for each in self.blocked_by_issue_ids)
            fields["blockers"] = list(dict.fromkeys(named))
        if (assignee := self._assignee(actor)) or (issue and self._clears_assignee(issue)):
            fields["assignee"] = assignee
        return fields

    def _assignee(self, actor: Actor) -> Member | Role | None:
        if self.assignee_agent_id and self.assignee_user_id:
            raise Malformed("Give assigneeAgentId or assigneeUserId, not both.", field="assigneeUserId")
        if self.assignee_agent_id:
            return find_member(actor, Member.Kind.AGENT, self.assignee_agent_id, "assigneeAgentId")
        if self.assignee_user_id:
            return find_member(actor, Member.Kind.PERSON, self.assignee_user_id, "assigneeUserId")
        return None if self.assignee_role is None else role_named(actor, self.assignee_role, "assigneeRole")

    def _clears_assignee(self, issue: Issue) -> bool:
        """A null clears only the kind of assignee that it names."""
        if self.given("assignee_agent_id", "assignee_user_id") and issue.assignee:
            return self.has("assignee_agent_id" if issue.assignee.is_agent else "assignee_user_id")
        return self.has("assignee_role") and not issue.assignee_id
