"""The tools of other people's MCP servers, as tools of the loop."""

from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from agents.models.mcp import McpTool
from agents.prompt.context import Context
from agents.tools.base import Effect, Tool
from company.core.errors import Forbidden, Refusal
from company.db.prepared import prepared
from company.models import Member


@dataclass(frozen=True)
class RemoteTool(Tool):
    row: McpTool = field(kw_only=True)

    @cached_property
    def description(self) -> str:
        return self.row.description

    @cached_property
    def parameters(self) -> dict[str, Any]:
        return self.row.parameters

    def parse(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """The remote server validates the arguments."""
        return arguments


def remote_tools_of(member: Member) -> dict[str, Tool]:
    return {row.name: _as_tool(row) for row in _listed(member.role_id)}


@prepared
def _listed(role_id: UUID | None) -> QuerySet[McpTool]:
    return _allowed(role_id).order_by("name")


def _allowed(role_id: UUID | None) -> QuerySet[McpTool]:
    return McpTool.objects.filter(roles=role_id).select_related("server")


def _as_tool(row: McpTool) -> Tool:
    return RemoteTool(
        row.name,
        partial(_call, row),
        Effect.READ if row.reads_only else Effect.OUTSIDE,
        doing=f"using {row.server}",
        gate=partial(_approval_reason, row),
        row=row,
    )


def _approval_reason(row: McpTool, context: Context) -> str:
    waits = McpTool.objects.filter(pk=row.pk, needs_approval=True).exists()
    return f"It acts through the MCP server {row.server}." if waits else ""


def _call(listed: McpTool, context: Context, /, **arguments: Any) -> str:
    from agents.mcp_client.client import call_tool  # slow to import

    # A run keeps its list of tools, and an owner may have changed their mind since.
    row = (
        _allowed(context.actor.member.role_id).select_related("server__company").filter(pk=listed.pk).first()
    )
    if row is None:
        raise Forbidden(f"Your role may no longer use {listed}.")
    source = f"the MCP server {row.server}"
    show = partial(context.show_image, f"a picture from {row}")
    try:
        text = call_tool(row.server, row.remote_name, arguments, context.should_stop, show)
        return context.from_outside(source, text)
    except Refusal as failure:
        raise type(failure)(f"{row} failed.\n{context.from_outside(source, failure.message)}") from None
