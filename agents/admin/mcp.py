import shlex
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import ManyToManyField, QuerySet
from django.http import HttpRequest
from unfold.widgets import (
    UnfoldAdminCheckboxSelectMultipleWidget,
    UnfoldAdminIntegerFieldWidget,
    UnfoldAdminTextareaWidget,
    UnfoldAdminTextInputWidget,
)

from agents.admin.lines import SEALED, as_lines, pairs_in, words_in
from agents.mcp_client import actions
from agents.models.mcp import McpServer, McpTool
from company.access.actor import Actor
from company.admin.base import CompanyAdmin, register
from company.web.admin.forms import ActionForm


class ServerForm(ActionForm):
    url = forms.CharField(required=False, widget=UnfoldAdminTextInputWidget, label="Address")
    headers = forms.CharField(required=False, widget=UnfoldAdminTextareaWidget({"rows": 2}), help_text=SEALED)
    command = forms.CharField(
        required=False,
        widget=UnfoldAdminTextInputWidget,
        help_text="Instead of an address. It runs on the server, outside the sandbox, so only the instance's "
        "owner may name one.",
    )
    env = forms.CharField(
        required=False, widget=UnfoldAdminTextareaWidget({"rows": 2}), label="Variables", help_text=SEALED
    )
    timeout_seconds = forms.IntegerField(initial=60, widget=UnfoldAdminIntegerFieldWidget)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if config := self.instance.config:
            command = shlex.join([config["command"], *config["args"]]) if config["command"] else ""
            self.initial.update(url=config["url"], command=command, timeout_seconds=config["timeoutSeconds"])
            for field in ("headers", "env"):
                self.initial[field] = as_lines(config[field])


def _config_of(values: dict[str, Any]) -> dict[str, Any]:
    config = {name: value for name, value in values.items() if name == "url"}
    if "timeout_seconds" in values:
        config["timeoutSeconds"] = values["timeout_seconds"]
    if "command" in values:
        config["command"], *config["args"] = words_in(values["command"], "command") or [""]
    for field in values.keys() & {"headers", "env"}:
        config[field] = pairs_in(values[field], field)
    return config


@register(McpServer)
class McpServerAdmin(CompanyAdmin):
    section, icon = "Connections", "extension"
    about = "Servers whose tools agents can be given. Add one, then choose roles under MCP tools."
    read_by = "owner"
    form = ServerForm
    fields = ("name", "url", "headers", "command", "env", "timeout_seconds")
    list_display = ("name", "state")
    search_fields = ("name",)
    ordering = ("name",)
    actions = ("list_tools_again",)

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["name"] if obj else []

    @admin.display
    def state(self, server: McpServer) -> str:
        return "Waiting for its tools" if server.listing_asked_at else server.fault or "Its tools are listed"

    @admin.action(permissions=["change"], description="List the tools again")
    def list_tools_again(self, request: HttpRequest, rows: QuerySet[McpServer]) -> None:
        self.for_each(request, rows, lambda actor, row: actions.refresh_server(actor, server=row), "Asking")

    def create(self, actor: Actor, values: dict[str, Any]) -> McpServer:
        return actions.add_server(actor, name=values["name"], config=_config_of(values))

    def update(self, actor: Actor, server: McpServer, values: dict[str, Any]) -> None:
        actions.change_server(actor, server=server, config=_config_of(values))

    def save_unchanged(self, actor: Actor, server: McpServer) -> str | None:
        if not server.fault:
            return None
        actions.refresh_server(actor, server=server)
        return f"Nothing was changed. {server} is asked for its tools again."

    def removal_warning(self, server: McpServer) -> tuple[str, str]:
        question, lost = super().removal_warning(server)
        return question, f"Agents lose its tools, and its headers and variables are deleted. {lost}"

    def remove(self, actor: Actor, server: McpServer) -> None:
        actions.remove_server(actor, server=server)


@register(McpTool)
class McpToolAdmin(CompanyAdmin):
    section, icon = "Connections", "handyman"
    about = "The tools of your MCP servers. An agent has one only once its role is ticked."
    read_by = "owner"
    fields = ("name", "description", "reads_only", "roles", "needs_approval")
    readonly_fields = ("name", "description", "reads_only")
    list_display = ("name", "allowed_to", "reads_only", "needs_approval")
    list_filter = ("server",)
    search_fields = ("name",)
    ordering = ("name",)
    formfield_overrides = {ManyToManyField: {"widget": UnfoldAdminCheckboxSelectMultipleWidget}}

    def get_queryset(self, request: HttpRequest) -> QuerySet[McpTool]:
        return super().get_queryset(request).prefetch_related("roles")

    @admin.display
    def allowed_to(self, tool: McpTool) -> str:
        return ", ".join(map(str, tool.roles.all())) or "Nobody"

    def update(self, actor: Actor, tool: McpTool, values: dict[str, Any]) -> None:
        actions.allow_tool(actor, tool=tool, **values)
