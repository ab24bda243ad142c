"""Which tools an agent has, and which uses of them a person must approve."""

from functools import cache
from typing import Any

from agents.prompt.context import Context
from agents.tools.base import CHAT_REGISTRY, REGISTRY, WHY_TAINTED, Effect, Tool
from agents.tools.remote import RemoteTool, remote_tools_of
from company.access.policy import ApprovalRequired, require_unpaused
from company.core.discovery import modules_of
from company.models import Member

#: These read only what every person in the company may, so each agent has them in a chat.
_ALSO_IN_CHATS = ("list_team", "read_attachment", "read_document", "read_issue", "read_output", "search")


@cache
def all_tools() -> dict[str, Tool]:
    modules_of("agents.tools")
    return dict(sorted(REGISTRY.items()))


def tools_of(member: Member) -> dict[str, Tool]:
    """Every tool that the member's role allows."""
    allowed = member.role.tools if member.role else []
    built_in = {name: tool for name, tool in all_tools().items() if tool.core or name in allowed}
    return built_in | remote_tools_of(member)


def tools_for(context: Context) -> dict[str, Tool]:
    """The member's tools that apply in this run."""
    if context.is_chat:
        return _tools_for_chat(context)
    lent = {name: tool for name, tool in all_tools().items() if tool.lent and tool.lent(context)}
    tools = tools_of(context.actor.member) | lent
    return {name: tool for name, tool in tools.items() if tool.when(context)}


def schemas_of(tools: dict[str, Tool], context: Context) -> list[dict[str, Any]]:
    """What the model is offered. A run keeps it until a compaction, since a change voids the cache."""
    return [tool.schema for tool in tools.values() if context.is_chat or tool.offered(context)]


def _tools_for_chat(context: Context) -> dict[str, Tool]:
    modules_of("agents.tools.chat")
    own = {name: tool for name, tool in sorted(CHAT_REGISTRY.items()) if tool.when(context)}
    return own | {name: all_tools()[name] for name in _ALSO_IN_CHATS}


def require_usable(tool: Tool, context: Context) -> None:
    """Check pause, policy and approvals before each call. The actions that a board tool calls check again."""
    actor = context.actor
    # An answer in a chat changes nothing on the board.
    if not actor.is_agent or (context.is_chat and tool.may_end_run):
        return
    is_remote = isinstance(tool, RemoteTool)
    if tool.gate:
        require_unpaused(actor.member)
    if tool.gate and not context.approval and (why := tool.gate(context)):
        raise ApprovalRequired(why)
    actor.require_allowed(tool.name, writes=tool.effect == Effect.OUTSIDE)
    # The arguments of another server's tool can carry data out, even if it only reads.
    if context.tainted and not context.approval and (tool.effect == Effect.OUTSIDE or is_remote):
        raise ApprovalRequired(WHY_TAINTED)
