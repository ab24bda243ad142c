"""Runs, steps and spend, to read."""

import json
from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html

from agents.guardrails.personal import masked
from agents.models import Charge, Run, Step
from agents.models.routing import RoutingDecision
from company.access.queries import as_uuid
from company.admin.base import RecordAdmin, register
from company.core.text import fold
from company.models import Member
from company.web.admin.fields import time_column
from company.web.admin.scope import names_one_row, scope_of

RECENT_RUNS = 100
#: The filter offers this many agents; the others are found by searching.
AGENTS_OFFERED = 40


class AgentFilter(admin.SimpleListFilter):
    title, parameter_name = "agent", "agent"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[Any, str]]:
        agents = model_admin.actor_for(request).company.members.filter(kind="agent")
        return list(agents.order_by("handle").values_list("id", "name")[:AGENTS_OFFERED])

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(agent=as_uuid(self.value())) if self.value() else queryset


class WorkAdmin(RecordAdmin):
    """For records that have an agent and an issue."""

    list_select_related = ("agent__member", "issue")
    search_fields = ("issue__identifier",)
    search_help_text = "An issue or an agent"
    ordering = ("-created_at",)

    def get_search_results(self, request: HttpRequest, rows: QuerySet[Any], term: str) -> tuple[Any, bool]:
        if not term:
            return rows, False
        companies = [actor.company_id for actor in scope_of(request).shown]
        agents = list(
            Member.objects.filter(company__in=companies, handle=fold(term)).values_list("id", flat=True)
        )
        return rows.filter(
            Q(agent__in=agents) if agents else Q(issue__identifier=term.strip().upper())
        ), False


@register(Run)
class RunAdmin(WorkAdmin):
    icon, about = "play_circle", "Each stretch of an agent's work on an issue, newest first."
    dollars = ("cost",)
    fields = (
        *("agent", "issue", "status", "outcome", "why", "created_at", "finished_at"),
        *("model_name", "model_calls", "input_tokens", "output_tokens", "cost", "step_list"),
    )
    list_display = (time_column("Started"), "agent", "issue", "status", "outcome", "model_calls", "cost")
    list_filter = ("status", AgentFilter)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Run]:
        return super().get_queryset(request).filter(_in_sight(request))

    def view_on_site(self, run: Run) -> str:
        return reverse("run", args=[run.company.issue_prefix, run.pk])

    @admin.display(description="Reason")
    def why(self, run: Run) -> str:
        return masked(run.reason)

    @admin.display(description="Steps")
    def step_list(self, run: Run) -> str:
        url = reverse("admin:agents_step_changelist", query={"run": run.pk})
        return format_html('<a class="pb-link" href="{}">{} steps</a>', url, run.step_count)


def _in_sight(request: HttpRequest, run: str = "") -> Q:
    """Other people's chats are theirs alone. `run` leads from a row to its run."""
    return ~Q(**{f"{run}kind": Run.Kind.CHAT}) | Q(**{f"{run}issue__creator__user": request.user.pk})


def _latest_runs(request: HttpRequest) -> QuerySet[Run]:
    companies = [actor.company_id for actor in scope_of(request).shown]
    return Run.objects.filter(_in_sight(request), company__in=companies).order_by("-created_at")


class RunFilter(admin.SimpleListFilter):
    title, parameter_name = "run", "run"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[Any, str]]:
        runs = _latest_runs(request).select_related("agent__member", "issue")
        return [(run.pk, str(run)) for run in runs[:10]]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Step]) -> QuerySet[Step]:
        """`StepAdmin.get_queryset` has narrowed the steps to the run already."""
        return queryset


@register(Step)
class StepAdmin(RecordAdmin):
    icon = "footprint"
    about = f"The model calls and tool calls of the last {RECENT_RUNS} runs. An older run links to its own."
    company_path = "run__company"
    dollars = ("cost",)
    fields = (
        *("run", "number", "kind", "name", "state", "created_at"),
        *("input_tokens", "output_tokens", "cost", "seconds", "content", "details"),
    )
    list_display = (time_column("Time"), "run", "number", "kind", "name", "state", "cost")
    list_filter = (RunFilter, "kind", "state")
    list_select_related = ("run__agent__member", "run__issue")
    ordering = ("-id",)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Step]:
        if names_one_row(request):
            return super().get_queryset(request).filter(_in_sight(request, "run__"))
        # Steps name no company. Joining them all to their runs is slow, so the runs are chosen first.
        runs, wanted = _latest_runs(request), request.GET.get(RunFilter.parameter_name)
        chosen = runs.filter(pk__in=[as_uuid(wanted)]) if wanted else runs[:RECENT_RUNS]
        return Step.objects.filter(run__in=list(chosen.values_list("id", flat=True))).defer("text", "data")

    @admin.display
    def content(self, step: Step) -> str:
        return format_html('<pre class="pb-text">{}</pre>', masked(step.text))

    @admin.display
    def details(self, step: Step) -> str:
        data = json.dumps(masked(step.data), indent=2, ensure_ascii=False)
        return format_html('<pre class="pb-text">{}</pre>', data)


@register(Charge)
class ChargeAdmin(WorkAdmin):
    icon, about = "receipt_long", "What each call cost. An estimate is a call whose outcome is unknown."
    dollars = ("amount", "reserved")
    fields = (
        *("created_at", "agent", "issue", "run", "model_name", "state"),
        *("amount", "reserved", "input_tokens", "output_tokens"),
    )
    list_display = (time_column("Time"), "agent", "issue", "model_name", "state", "amount")
    list_filter = ("state", AgentFilter)


@register(RoutingDecision)
class RoutingDecisionAdmin(RecordAdmin):
    section, icon = "Records", "alt_route"
    about = "Where routing sent each issue, who decided and why. The rules are on the Routing page."
    fields = list_display = ("issue", "by", "assignee_name", "reason", "decided_at")
    list_filter = ("by",)
    list_select_related = ("issue",)
    ordering = ("-decided_at",)
