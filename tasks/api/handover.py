"""Reviewing an issue, and passing it to somebody else."""

from typing import Any
from uuid import UUID

from pydantic import Field

from company.access.actor import Actor
from company.access.queries import find
from company.models import Member
from company.web.api.endpoints import post
from company.web.api.schemas import Body
from tasks.actions import finishing, handover
from tasks.api.issue_schemas import IssueResponse, describe
from tasks.models import Issue


class Remark(Body):
    note: str = ""


class Acceptance(Remark):
    commit: str | None = Field(
        None, description="The workspace's commit that you read. By default its latest."
    )


class ChangeRequest(Body):
    note: str


class Escalation(Body):
    reason: str


class Block(Escalation):
    needs: UUID = Field(description="The person or agent who can lift the block.")


@post("issues/{issue}/accept", IssueResponse)
def accept_issue(actor: Actor, issue: Issue, body: Acceptance) -> dict[str, Any]:
    """Accept reviewed work. Code changes are merged before the issue is done."""
    finishing.accept(actor, issue=issue, note=body.note, commit=body.commit or None)
    return describe(actor, issue)


@post("issues/{issue}/request-changes", IssueResponse)
def request_changes(actor: Actor, issue: Issue, body: ChangeRequest) -> dict[str, Any]:
    """Send reviewed work back to its author."""
    finishing.request_changes(actor, issue=issue, note=body.note)
    return describe(actor, issue)


@post("issues/{issue}/block", IssueResponse)
def block_issue(actor: Actor, issue: Issue, body: Block) -> dict[str, Any]:
    """Block an issue, and tell whoever it needs."""
    handover.block(actor, issue=issue, reason=body.reason, needs=find(actor, Member, body.needs, "needs"))
    return describe(actor, issue)


@post("issues/{issue}/unblock", IssueResponse)
def unblock_issue(actor: Actor, issue: Issue, body: Remark) -> dict[str, Any]:
    """Lift a block. The issue goes back to todo."""
    handover.unblock(actor, issue=issue, note=body.note)
    return describe(actor, issue)


@post("issues/{issue}/escalate", IssueResponse)
def escalate_issue(actor: Actor, issue: Issue, body: Escalation) -> dict[str, Any]:
    """Hand the caller's part in an issue one step up the chain of command."""
    handover.escalate(actor, issue=issue, reason=body.reason)
    return describe(actor, issue)
