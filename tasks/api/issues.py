from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from pydantic import Field

from company.access.actor import Actor
from company.access.queries import as_uuid, find
from company.api.activity import ActivityFilter, ActivityResponse, log_of
from company.core.text import clean_text
from company.db.prepared import prepared
from company.models import Member
from company.web.api.endpoints import get, patch, post
from company.web.api.paths import loads
from company.web.api.schemas import Body, Response, omitted
from tasks.actions import checkout, creating, editing, handover
from tasks.api.issue_schemas import IssueFields, IssueResponse, describe
from tasks.models import WORKABLE, Issue, Label, Status
from tasks.queries import issue_named


class NewIssue(IssueFields):
    title: str


class IssueChanges(IssueFields):
    comment: str | None = Field(None, description="With a new status, it is the note of that move.")
    commit: str | None = Field(None, description="When accepting: the commit that you read.")


class Claim(Body):
    agent_id: UUID | None = Field(None, description="A person may check an issue out for an agent.")
    expected_statuses: list[Status] = omitted(description="By default todo and in_progress.")


class LabelResponse(Response):
    id: UUID
    name: str


@loads(Issue)
def load_issue(reference: str) -> Issue | None:
    id = as_uuid(reference)
    return next(iter(_issues_with(id) if id else Issue.objects.filter(issue_named(reference))), None)


@prepared
def _issues_with(id: UUID) -> QuerySet[Issue]:
    return Issue.objects.filter(pk=id)


@post("companies/{company}/issues", IssueResponse, status=201)
def create_issue(actor: Actor, body: NewIssue) -> dict[str, Any]:
    """Create an issue, by default in todo. Its assignee is woken."""
    issue = creating.create_issue(actor, **body.arguments(actor))
    return describe(actor, issue, is_bare=not (body.labels or body.blocked_by_issue_ids))


@get("issues/{issue}", IssueResponse)
def get_issue(actor: Actor, issue: Issue) -> dict[str, Any]:
    """An issue, by its id or its identifier."""
    return describe(actor, issue)


@patch("issues/{issue}", IssueResponse)
def update_issue(actor: Actor, issue: Issue, body: IssueChanges) -> dict[str, Any]:
    """Apply all of the changes or none. An agent's done or in_review first runs the project's check."""
    comment = clean_text("comment", body.comment or "")
    changes = body.arguments(actor, issue)
    note = comment if comment.strip() else ""
    editing.update_issue(actor, issue=issue, comment=note, commit=body.commit or None, **changes)
    return describe(actor, issue)


@post("issues/{issue}/checkout", IssueResponse)
def check_out_issue(actor: Actor, issue: Issue, body: Claim) -> dict[str, Any]:
    """Become the issue's one holder. Its holder gets 200 again; everyone else gets 409."""
    for_another = body.agent_id not in (None, actor.member.id)
    claimant = find(actor, Member, body.agent_id, "agentId") if for_another else None
    expected = body.expected_statuses or WORKABLE
    return describe(actor, checkout.check_out(actor, issue=issue, claimant=claimant, expected=expected))


@post("issues/{issue}/release", IssueResponse)
def release_issue(actor: Actor, issue: Issue) -> dict[str, Any]:
    """End the checkout. The issue goes back to todo, with the same assignee."""
    return describe(actor, checkout.release(actor, issue=issue))


@post("issues/{issue}/take-over", IssueResponse)
def take_over_issue(actor: Actor, issue: Issue) -> dict[str, Any]:
    """Assign the issue to the caller, a person, and end any checkout."""
    handover.take_over(actor, issue=issue)
    return describe(actor, issue)


@get("issues/{issue}/activity", list[ActivityResponse])
def list_issue_activity(issue: Issue, query: ActivityFilter) -> QuerySet[Any, Any]:
    """What happened to an issue, newest first."""
    return log_of(query, issue_id=issue.id)


@get("companies/{company}/labels", list[LabelResponse])
def list_labels(actor: Actor) -> QuerySet[Label]:
    """A company's labels. Putting a new name on an issue makes one."""
    return Label.objects.filter(company=actor.company_id).order_by("handle")
