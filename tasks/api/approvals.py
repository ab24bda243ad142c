from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from pydantic import Field

from company.access.actor import Actor
from company.web.api.endpoints import get, post
from company.web.api.schemas import OMITTED, Body, Query, Response, read_from
from tasks.actions.approvals import decide
from tasks.models import Approval, Issue
from tasks.queries import in_sight_of


class ApprovalResponse(Response):
    id: UUID
    company_id: UUID
    issue_id: UUID
    type: Approval.Kind = read_from("kind")
    title: str
    payload: dict[str, Any] = Field(description="For a tool: `tool`, its exact `arguments`, and `why`.")
    status: Approval.Status
    owners_only: bool
    requested_by_agent_id: UUID = read_from("requester_id")
    decided_by_id: UUID | None
    decision_note: str = read_from("note")
    created_at: datetime
    expires_at: datetime
    decided_at: datetime | None


class ApprovalFilter(Query):
    status: Approval.Status = OMITTED


class Decision(Body):
    decision_note: str | None = None


@get("companies/{company}/approvals", list[ApprovalResponse])
def list_approvals(actor: Actor, query: ApprovalFilter) -> QuerySet[Approval]:
    """What agents have asked approval for, newest first."""
    approvals = Approval.objects.filter(in_sight_of(actor.member), company=actor.company_id).order_by(
        "-created_at"
    )
    return approvals.filter(status=query.status) if query.status else approvals


@get("issues/{issue}/approvals", list[ApprovalResponse])
def list_issue_approvals(issue: Issue) -> QuerySet[Approval]:
    """The approvals of one issue, newest first."""
    return issue.approvals.order_by("-created_at")


@get("approvals/{approval}", ApprovalResponse)
def get_approval(approval: Approval) -> Approval:
    """One approval."""
    return approval


@post("approvals/{approval}/approve", ApprovalResponse)
def approve(actor: Actor, approval: Approval, body: Decision) -> Approval:
    """Say yes. The agent goes on with exactly what it asked for."""
    return decide(actor, approval=approval, approved=True, note=body.decision_note or "")


@post("approvals/{approval}/reject", ApprovalResponse)
def reject(actor: Actor, approval: Approval, body: Decision) -> Approval:
    """Say no. The agent is told, with the note."""
    return decide(actor, approval=approval, approved=False, note=body.decision_note or "")
