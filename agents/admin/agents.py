from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse
from unfold.widgets import UnfoldAdminSelectWidget, UnfoldAdminTextInputWidget, UnfoldBooleanSwitchWidget

from agents.actions.agents import DEFAULT_BUDGET, create_agent, default_concurrency, update_agent, wake_agent
from agents.actions.hiring import let_go
from agents.admin import outside
from agents.admin.budgets import BudgetedAdmin, BudgetedForm
from agents.admin.roles import GatingForm, history_link
from agents.models import Agent
from company.access.actor import Actor
from company.actions.companies import set_paused
from company.admin.base import register
from company.models import Member, Role

_MEMBER_FIELDS = ("name", "role", "manager", "paused", "draft_mode", "wakes_at_once", "gated_tools")


def _switch(help_text: str, **options: Any) -> forms.BooleanField:
    return forms.BooleanField(
        widget=UnfoldBooleanSwitchWidget, required=False, help_text=help_text, **options
    )


class AgentForm(BudgetedForm, GatingForm, outside.OutsideForm):
    aliases = {"reportsTo": "manager"}

    name = forms.CharField(widget=UnfoldAdminTextInputWidget, help_text="Others @mention it by this name.")
    role = forms.ModelChoiceField(
        Role.objects.order_by("name"), widget=UnfoldAdminSelectWidget, empty_label="Choose a role"
    )
    manager = forms.ModelChoiceField(
        Member.objects.all(),
        widget=UnfoldAdminSelectWidget,
        required=False,
        empty_label="The CEO, or else you",
        help_text="Reviews its code changes, and gets what it escalates.",
    )
    paused = _switch("It starts no model call and no command.")
    draft_mode = _switch("A person approves each of its writes.")
    wakes_at_once = _switch("When this is off, it looks for work only at its heartbeats.", initial=True)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["adapter"].label = "Kind"
        self.fields["model"].empty_label = "The company's first, or none for an outside agent"
        if self.row:
            self.initial.update({name: self.row.member.serializable_value(name) for name in _MEMBER_FIELDS})
            self.fields["manager"].required, self.fields["manager"].empty_label = True, None
        else:
            self.initial.update(budget=DEFAULT_BUDGET, concurrency=None)
        self.fields["concurrency"].required = False
        self.fields["concurrency"].help_text += " Left empty: 4 on the built-in loop, else 1."

    def clean_concurrency(self) -> int:
        if (given := self.cleaned_data["concurrency"]) is not None:
            return given
        return default_concurrency(self.data.get("adapter", ""))


@register(Agent)
class AgentAdmin(BudgetedAdmin):
    section, icon = "Team", "smart_toy"
    about = "Each agent's role, manager, model, heartbeat and limits."
    dollars = ("run_cap",)
    form = AgentForm
    remove_label = "Let go"
    readonly_fields = (history_link,)
    fieldsets = (
        (None, {"fields": ("name", "title", "role", "manager", "model", "instructions", history_link)}),
        ("How it works", {"fields": ("adapter", *outside.FIELDS)}),
        ("Control", {"fields": ("paused", "draft_mode", "wakes_at_once", "heartbeat_seconds")}),
        ("Limits", {"fields": ("budget", "concurrency", "run_cap", "max_model_calls", "max_run_seconds")}),
        ("Approvals", {"fields": ("gated_tools",), "classes": ("collapse",)}),
    )
    conditional_fields = outside.SHOWN_WHEN
    list_display = ("name", "role", "manager", "model", "state", "budget")
    list_filter = ("member__role", "member__paused", "model", "adapter")
    list_select_related = ("member__role", "member__manager", "model")
    search_fields = ("member__name", "title")
    ordering = ("member__handle",)
    actions = ("pause", "resume", "wake")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Agent]:
        return super().get_queryset(request).filter(member__is_active=True)

    def view_on_site(self, agent: Agent) -> str:
        return reverse("agent", args=[agent.company.issue_prefix, agent.pk])

    @admin.display(ordering="member__handle")
    def name(self, agent: Agent) -> str:
        return agent.member.name

    @admin.display(ordering="member__role__name")
    def role(self, agent: Agent) -> str:
        return str(agent.member.role)

    @admin.display(ordering="member__manager__handle")
    def manager(self, agent: Agent) -> str:
        return str(agent.member.manager)

    @admin.display
    def state(self, agent: Agent) -> str:
        return "Paused" if agent.member.paused else "In draft mode" if agent.member.draft_mode else "Active"

    def create(self, actor: Actor, values: dict[str, Any]) -> Agent:
        if values["manager"] is None:
            del values["manager"]
        return create_agent(actor, **outside.with_adapter_config(values))

    def update(self, actor: Actor, agent: Agent, values: dict[str, Any]) -> None:
        self.update_budget(actor, agent, values)
        if "paused" in values:
            set_paused(actor, agent=agent.member, paused=values.pop("paused"))
        if values := outside.with_adapter_config(values, agent):
            update_agent(actor, agent=agent, **values)

    def removal_warning(self, agent: Agent) -> tuple[str, str]:
        heir = f"Its open issues and its reports go to {agent.member.manager}, and its keys stop working."
        return f"Let {agent} go?", f"{heir} Nothing is deleted: its history stays. It cannot come back."

    def remove(self, actor: Actor, agent: Agent) -> str:
        return f"{agent} has left. {let_go(actor, agent=agent)} has its work."

    @admin.action(description="Pause", permissions=["work"])
    def pause(self, request: HttpRequest, agents: QuerySet[Agent]) -> None:
        self.for_each(request, agents, lambda by, it: set_paused(by, agent=it.member, paused=True), "Paused")

    @admin.action(description="Resume", permissions=["work"])
    def resume(self, request: HttpRequest, agents: QuerySet[Agent]) -> None:
        self.for_each(
            request, agents, lambda by, it: set_paused(by, agent=it.member, paused=False), "Resumed"
        )

    @admin.action(description="Wake", permissions=["work"])
    def wake(self, request: HttpRequest, agents: QuerySet[Agent]) -> None:
        self.for_each(request, agents, lambda by, it: wake_agent(by, agent=it), "Woke")
