"""Approvals for calls through MCP. Nothing can wait here, so the caller asks again after the answer."""

from collections.abc import Callable
from hashlib import sha256
from typing import Any

import orjson
from django.db.models import QuerySet
from django.utils import timezone

from agents.prompt.context import Context
from agents.tools.approvals import ask_to_use
from agents.tools.base import Tool
from company.access.policy import ApprovalRequired
from company.core.errors import AgainstRule
from company.db.rows import store
from company.models import Member
from company.models.lock import company_transaction
from tasks.actions.approvals import approver_of
from tasks.models import Approval, Issue
from tasks.rules.limits import APPROVAL_DEADLINE

MOST_PENDING = 20
_PREFIX = "mcp:"


def unused_approvals(member: Member, issue: Issue) -> QuerySet[Approval]:
    """Approvals that the member requested, and whose calls it has not repeated yet."""
    return issue.approvals.filter(requester=member, key__startswith=_PREFIX).order_by("created_at")


def call_gated(tool: Tool, context: Context, arguments: dict[str, Any], call: Callable[[], str]) -> str:
    """Make the call. If it needs approval, it uses up one for these very arguments, or asks for one."""
    try:
        return call()
    except ApprovalRequired as need:
        approval = _answer_to(context, tool, arguments, need)
        if approval.status == Approval.Status.PENDING:
            raise AgainstRule(
                f"This call did not run: it waits for approval from {approver_of(approval)}. {need.why} "
                "Stop for now. Once it is approved, make the very same call again.",
                code="approval_pending",
            ) from None
    context.approve(approval)
    return call()


def _answer_to(context: Context, tool: Tool, arguments: dict[str, Any], need: ApprovalRequired) -> Approval:
    member = context.actor.member
    call = orjson.dumps([member.id, context.issue.id, tool.name, arguments], option=orjson.OPT_SORT_KEYS)
    key = _PREFIX + sha256(call).hexdigest()
    with company_transaction(member.company_id):
        approval = Approval.objects.filter(key=key).first()
        if approval and not approval.decided_at:
            return approval
        if approval and approval.decided_at:
            # A decision counts for one call, and only while it is recent.
            store(approval, key=None)
            if timezone.now() <= approval.decided_at + APPROVAL_DEADLINE:
                return approval
        pending = Approval.objects.filter(company=member.company_id, status=Approval.Status.PENDING)
        if pending.filter(requester=member).count() >= MOST_PENDING:
            raise AgainstRule(
                f"{MOST_PENDING} of your calls wait for approval already. Stop until they have it."
            )
        return ask_to_use(context, tool, arguments, need=need, key=key)
