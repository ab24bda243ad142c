"""Approvals for calls through MCP. Nothing can wait here, so the caller asks again after the answer."""

from hashlib import sha256
from typing import Any

import orjson
from django.db.models import QuerySet
from django.utils import timezone

from agents.models import Agent
from agents.tools.approvals import ask_to_use, require_not_rejected
from agents.tools.base import Context, Tool
from agents.tools.toolbox import why_gated
from company.db import writing
from company.errors import AgainstRule
from company.models import Member
from company.rows import store
from tasks.actions.approvals import approver_of
from tasks.limits import APPROVAL_DEADLINE
from tasks.models import Approval, Issue

MOST_PENDING = 20
_PREFIX = "mcp:"


def unused_approvals(member: Member, issue: Issue) -> QuerySet[Approval]:
    """What the member has asked for, and not yet come back to."""
    return issue.approvals.filter(requester=member, key__startswith=_PREFIX).order_by("created_at")


def pass_gate(context: Context, tools: list[Tool], arguments: dict[str, Any]) -> Approval | None:
    """Refuse the call unless it needs no approval or has one for these very arguments, which it uses up.

    The first tool is the one called; any other is one whose work it does.
    """
    member, called = context.actor.member, tools[0]
    agent = Agent.objects.get(pk=member.pk)
    why = next(filter(None, (why_gated(tool, context, agent) for tool in tools)), "")
    if not why:
        return None
    call = orjson.dumps([member.id, context.issue.id, called.name, arguments], option=orjson.OPT_SORT_KEYS)
    key = _PREFIX + sha256(call).hexdigest()
    with writing(member.company_id):
        approval = Approval.objects.filter(key=key).first()
        if approval and approval.status != Approval.Status.PENDING:
            store(approval, key=None)
        if approval is None or (approval.key is None and _has_gone_stale(approval)):
            approval = _ask(context, called, arguments, why, key)
    if approval.status == Approval.Status.PENDING:
        raise AgainstRule(
            f"This call did not run: it waits for approval from {approver_of(approval)}. {why} "
            "Stop for now. Once it is approved, make the very same call again.",
            code="approval_pending",
        )
    require_not_rejected(approval)
    return approval


def _has_gone_stale(approval: Approval) -> bool:
    return approval.decided_at is not None and approval.decided_at + APPROVAL_DEADLINE < timezone.now()


def _ask(context: Context, tool: Tool, arguments: dict[str, Any], why: str, key: str) -> Approval:
    member = context.actor.member
    pending = Approval.objects.filter(company=member.company_id, status=Approval.Status.PENDING)
    if pending.filter(requester=member).count() >= MOST_PENDING:
        raise AgainstRule(f"{MOST_PENDING} of your calls wait for approval already. Stop until they have it.")
    return ask_to_use(context, tool, arguments, why=why, key=key)
