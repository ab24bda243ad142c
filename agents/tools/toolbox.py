"""Which tools an agent has, and which uses of them a person must approve."""

from functools import cache

from agents.mcp.remote_tools import RemoteTool, remote_tools_of
from agents.models import Agent
from agents.tools.base import REGISTRY, WHY_TAINTED, Context, Effect, Tool
from company.discovery import modules_of
from company.models import Member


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
    """Those that are of use in this run."""
    return {name: tool for name, tool in tools_of(context.actor.member).items() if tool.when(context)}


def why_gated(tool: Tool, context: Context, agent: Agent) -> str:
    """Why this call needs a person's approval. Empty if it does not."""
    member = context.actor.member
    if tool.gate and (why := tool.gate(context)):
        return why
    if tool.name in agent.gated_tools or (member.role and tool.name in member.role.gated_tools):
        return f"{tool.name} is gated for {member}."
    if tool.effect != Effect.READ and (member.draft_mode or member.company.draft_mode):
        return "In draft mode a person approves each write."
    # The arguments of another server's tool can carry data out, even if it only reads.
    if context.tainted and (tool.effect == Effect.OUTSIDE or isinstance(tool, RemoteTool)):
        return WHY_TAINTED
    return ""
