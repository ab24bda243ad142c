from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from agents.admin.budgets import BudgetedAdmin, BudgetedForm
from company.access.actor import Actor
from company.actions.companies import archive_company, resume_all, set_paused, update_company
from company.admin.archivable import ArchivableAdmin
from company.admin.base import register
from company.models import Company


@register(Company)
class CompanySettingsAdmin(BudgetedAdmin, ArchivableAdmin):
    section, icon = "Team", "apartment"
    about = "The name, the monthly budget, the stop switch, and what needs a person's approval."
    company_path = "id"
    dollars = ("tree_cap",)
    form = BudgetedForm
    fieldsets = (
        (None, {"fields": ("name", "description")}),
        ("Control", {"fields": ("paused", "draft_mode", "approves_plans", "routes_issues")}),
        ("Limits", {"fields": ("budget", "tree_cap", "retention_days")}),
        (
            "Commands in issues with no project",
            {"fields": ("installs_packages", "allowed_hosts", "variables")},
        ),
    )
    list_display = ("name", "issue_prefix", "state", "budget")
    search_fields = ("name",)
    ordering = ("name",)
    list_filter = ()
    actions = ("pause", "resume", "resume_agents", *ArchivableAdmin.actions)
    set_archived = archive_company
    archiving = "Its agents, routines and intake stop, it can only be read, and it leaves the menus."

    @admin.display
    def state(self, company: Company) -> str:
        if company.archived:
            return "Archived"
        return "Paused" if company.paused else "In draft mode" if company.draft_mode else "Running"

    def update(self, actor: Actor, company: Company, values: dict[str, Any]) -> None:
        self.update_budget(actor, company, values)
        if "paused" in values:
            set_paused(actor, paused=values.pop("paused"))
        update_company(actor, **values)

    @admin.action(description="Pause all their agents", permissions=["work"])
    def pause(self, request: HttpRequest, companies: QuerySet[Company]) -> None:
        self.for_each(request, companies, lambda actor, _: set_paused(actor, paused=True), "Paused")

    @admin.action(description="Resume", permissions=["work"])
    def resume(self, request: HttpRequest, companies: QuerySet[Company]) -> None:
        self.for_each(request, companies, lambda actor, _: set_paused(actor, paused=False), "Resumed")

    @admin.action(description="Resume, with each paused agent", permissions=["work"])
    def resume_agents(self, request: HttpRequest, companies: QuerySet[Company]) -> None:
        self.for_each(request, companies, lambda actor, _: resume_all(actor), "Resumed all agents of")
