"""A person's approval of one tool call, in the loop and through MCP alike."""

from typing import Any

from agents.prompt.context import Context
from agents.runs.interruptions import Park
from agents.tools.base import Tool
from company.access.policy import ApprovalRequired
from tasks.actions.approvals import approver_of, request_approval
from tasks.models import Approval, Wait


def ask_to_use(
    context: Context, tool: Tool, arguments: dict[str, Any], *, need: ApprovalRequired, key: str
) -> Approval:
    if tool.validate:
        tool.validate(context, **tool.parse(arguments))
    where = "in a chat" if context.is_chat else f"on {context.issue}"
    return request_approval(
        context.actor,
        issue=context.issue,
        title=need.title or f"{context.actor.member} wants to use “{tool.name}” {where}",
        payload={"tool": tool.name, "arguments": arguments, "why": need.why, **need.payload},
        key=key,
        owners_only=tool.for_owners,
    )


def park_for(approval: Approval) -> Park:
    host, name = approval.payload.get("host"), approval.payload["tool"]
    why = f"It needs approval to reach {host}." if host else f"It needs approval to use “{name}”."
    return Park(why, None, Wait.APPROVAL, approver_of(approval), approval)


def note_of(approval: Approval | None) -> str:
    """The approver's note, to append to the call's result."""
    if approval and approval.note:
        return f"\n{approval.decided_by} approved this call and wrote: {approval.note}"
    return ""
