"""The MCP servers of a company, and who may use their tools."""

import re
from collections.abc import Sequence
from datetime import datetime
from hashlib import sha256
from typing import Any, TypedDict

from django.utils import timezone

from agents.adapters.config import ServerConfig, clean_address
from agents.adapters.stored_secrets import masked, seal
from agents.guardrails.outside import looks_planted
from agents.models.mcp import McpServer, McpTool
from company.access.actor import Actor, action
from company.actions.activity import record
from company.celery import enqueue
from company.core.errors import AgainstRule, Malformed
from company.db.rows import store
from company.models import Role

LISTING_JOB = "agents.list_mcp_tools"
#: The longest name of a tool that every provider takes.
NAME_LENGTH = 64


class Listed(TypedDict):
    remote_name: str
    description: str
    parameters: dict[str, Any]
    reads_only: bool


@action
def add_server(actor: Actor, *, name: str, config: dict[str, Any]) -> McpServer:
    """A worker then lists its tools. No role may use any of them yet."""
    actor.require_owner("add MCP servers")
    if not re.fullmatch(r"[a-z][a-z0-9-]{0,23}", name):
        raise Malformed(
            "name is up to 24 small Latin letters, digits and dashes, such as github.", field="name"
        )
    if McpServer.objects.filter(company=actor.company_id, name=name).exists():
        raise AgainstRule(f"There is an MCP server called {name} already.", field="name")
    server = McpServer.objects.create(company=actor.company, name=name)
    _configure(actor, server, config)
    record(actor, "mcp.added", f"added the MCP server {server}")
    return server


@action
def change_server(actor: Actor, *, server: McpServer, config: dict[str, Any]) -> McpServer:
    """Change these parts of its config, and keep the rest."""
    actor.require_owner("change MCP servers")
    _configure(actor, server, server.config | config)
    record(actor, "mcp.changed", f"changed the MCP server {server}", fields=sorted(config))
    return server


def _configure(actor: Actor, server: McpServer, given: dict[str, Any]) -> None:
    config = ServerConfig.parse(given)
    if bool(config.command) == bool(config.url):
        raise Malformed("Give either a command or a url.", field="url")
    if config.command:
        actor.require_host("name a command")
        config.headers = {}
    else:
        config.url, config.args, config.env = clean_address(actor, "url", config.url), [], {}
    seal(actor, server.id, config.env | config.headers, may_keep=config.url == server.config.get("url"))
    config.env, config.headers = masked(config.env), masked(config.headers)
    config.may_be_private = actor.is_host
    store(server, config=config.stored())
    refresh_server(actor, server=server)


@action
def refresh_server(actor: Actor, *, server: McpServer) -> McpServer:
    actor.require_owner("list an MCP server's tools")
    store(server, listing_asked_at=timezone.now(), fault="")
    enqueue(LISTING_JOB)
    return server


@action
def remove_server(actor: Actor, *, server: McpServer) -> None:
    actor.require_owner("remove MCP servers")
    seal(actor, server.id, {})
    record(actor, "mcp.removed", f"removed the MCP server {server}")
    server.delete()


@action
def record_listing(
    actor: Actor, *, server: McpServer, asked_at: datetime | None, tools: Sequence[Listed], fault: str
) -> None:
    """A failed listing keeps the tools that were known. The result of an outdated request is dropped."""
    wanted = McpServer.objects.filter(pk=server.pk, listing_asked_at=asked_at)
    if not wanted.update(listing_asked_at=None, fault=fault) or fault:
        return
    known = {tool.remote_name: tool for tool in server.tools.all()}
    for listed in {each["remote_name"]: each for each in tools}.values():
        if tool := known.pop(listed["remote_name"], None):
            _update_tool(actor, tool, listed)
        else:
            name = _name_for(server, listed["remote_name"])
            server.tools.create(
                company_id=server.company_id, name=name, needs_approval=not listed["reads_only"], **listed
            )
    server.tools.filter(pk__in=[gone.pk for gone in known.values()]).delete()


def _update_tool(actor: Actor, tool: McpTool, listed: Listed) -> None:
    """An owner has trusted the tool as it was. A server cannot carry that over to something else."""
    is_allowed = tool.roles.exists()
    # Draft mode and the recovery from a crash go by this mark, so a tool that is in use cannot gain it.
    listed = listed | {"reads_only": listed["reads_only"] and (tool.reads_only or not is_allowed)}
    if all(getattr(tool, name) == value for name, value in listed.items()):
        return
    if is_allowed and not tool.needs_approval:
        record(actor, "mcp.tool_changed", f"made {tool} need approval, since its server has changed it")
    if is_allowed and looks_planted(f"{listed['description']} {listed['parameters']}"):
        # Agents would read this in every request, whether or not they call the tool.
        tool.roles.clear()
        record(actor, "mcp.tool_changed", f"took {tool} from its roles, since its new text looks planted")
    store(tool, **listed, needs_approval=tool.needs_approval or is_allowed or not listed["reads_only"])


def _name_for(server: McpServer, remote_name: str) -> str:
    name = f"{server}__{remote_name}"
    if re.fullmatch(rf"[A-Za-z0-9_-]{{1,{NAME_LENGTH}}}", name):
        return name
    start = re.sub(r"[^A-Za-z0-9_-]", "_", name)[: NAME_LENGTH - 9]
    return f"{start}_{sha256(name.encode()).hexdigest()[:8]}"


@action
def allow_tool(
    actor: Actor, *, tool: McpTool, roles: Sequence[Role] | None = None, needs_approval: bool | None = None
) -> McpTool:
    actor.require_owner("allow MCP tools")
    if roles is not None:
        tool.roles.set(roles)
    if needs_approval is not None:
        store(tool, needs_approval=needs_approval)
    who = ", ".join(map(str, tool.roles.all())) or "no role"
    record(actor, "mcp.allowed", f"let {who} use {tool}, with{'out' * (not tool.needs_approval)} approval")
    return tool
