"""Which tools an agent has, and which uses of them a person must approve."""

from functools import cache

from agents.models import Agent
from agents.tools.base import REGISTRY, Context, Effect, Tool
from company.discovery import modules_of


@cache
def all_tools() -> dict[str, Tool]:
    modules_of("agents.tools")
    return dict(sorted(REGISTRY.items()))


def tools_for(context: Context) -> dict[str, Tool]:
    role = context.actor.member.role
    allowed = role.tools if role else []
    return {
        name: tool
        for name, tool in all_tools().items()
        if (tool.core or name in allowed) and tool.when(context)
    }


def why_gated(tool: Tool, context: Context, agent: Agent) -> str:
    """Why this call needs a person's approval. Empty if it does not."""
    member = context.actor.member
    if tool.gate and (why := tool.gate(context)):
        return why
    if tool.name in agent.gated_tools or (member.role and tool.name in member.role.gated_tools):
        return f"{tool.name} is gated for {member}."
    if tool.effect != Effect.READ and (member.draft_mode or member.company.draft_mode):
        return "In draft mode a person approves each write."
    if tool.effect == Effect.OUTSIDE and context.tainted:
        return "This run has read outside text that looks like planted instructions."
    return ""
