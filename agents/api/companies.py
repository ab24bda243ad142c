from datetime import datetime
from typing import Any
from uuid import UUID

from agents.actions.budgets import set_budget
from company.access.actor import Actor
from company.actions import companies
from company.core.errors import Forbidden
from company.models import Budget, Company
from company.models.lock import company_transaction
from company.web.api.budgeted import Budgeted, with_budgets
from company.web.api.callers import Caller
from company.web.api.command_settings import CommandSettingsChanges, CommandSettingsResponse
from company.web.api.endpoints import get, patch, post
from company.web.api.schemas import OMITTED, ArchiveFilter, Body, Cents, CentsIn, Mapped, omitted, read_from
from tasks.actions.goals import found_company


def change_budget(actor: Actor, subject_id: UUID, body: Any) -> None:
    if body.has("budget_monthly_cents"):
        set_budget(actor, budget=Budget.objects.get(pk=subject_id), limit=body.budget_monthly_cents)


class CompanyResponse(Budgeted, CommandSettingsResponse):
    id: UUID
    name: str
    description: str
    issue_prefix: str
    paused: bool
    archived: bool
    draft_mode: bool
    approves_plans: bool
    routes_issues: bool
    tree_cap_cents: Cents = read_from("tree_cap")
    retention_days: int
    created_at: datetime


class NewCompany(Body):
    name: str
    description: str | None = None
    budget_monthly_cents: CentsIn = OMITTED


class CompanyChanges(CommandSettingsChanges):
    name: str = OMITTED
    description: str = OMITTED
    budget_monthly_cents: CentsIn = OMITTED
    draft_mode: bool = OMITTED
    approves_plans: bool = OMITTED
    routes_issues: bool = OMITTED
    tree_cap: CentsIn = omitted(alias="treeCapCents")
    retention_days: int = OMITTED


@get("companies", list[CompanyResponse])
def list_companies(caller: Caller, query: ArchiveFilter) -> Mapped:
    """The caller's companies, oldest first."""
    rows = query.narrow(Company.objects.filter(pk__in=caller.company_ids()))
    return Mapped(rows.order_by("created_at", "id"), with_budgets)


@post("companies", CompanyResponse, status=201)
def create_company(caller: Caller, body: NewCompany) -> Company:
    """Make an empty company with the built-in roles. The caller owns it."""
    if caller.user is None:
        raise Forbidden("Only a person may found a company.")
    budget: Any = body.budget_monthly_cents
    return get_company(
        found_company(caller.user, name=body.name, description=body.description or "", budget=budget)
    )


@get("companies/{company}", CompanyResponse)
def get_company(actor: Actor) -> Company:
    """A company, with its settings and this month's spend."""
    return with_budgets([actor.company])[0]


@patch("companies/{company}", CompanyResponse)
def update_company(actor: Actor, body: CompanyChanges) -> Company:
    """Change a company's settings or its budget."""
    changes = body.given()
    changes.pop("budget_monthly_cents", None)
    with company_transaction(actor.company_id):
        companies.update_company(actor, **changes)
        change_budget(actor, actor.company_id, body)
    return get_company(actor)


@post("companies/{company}/pause", CompanyResponse)
def pause_company(actor: Actor) -> Company:
    """The stop switch: no agent starts a model call or a command."""
    companies.set_paused(actor, paused=True)
    return get_company(actor)


@post("companies/{company}/resume", CompanyResponse)
def resume_company(actor: Actor) -> Company:
    """Let the company's agents go on where they were."""
    companies.set_paused(actor, paused=False)
    return get_company(actor)


@post("companies/{company}/agents/resume", CompanyResponse)
def resume_all_agents(actor: Actor) -> Company:
    """Lift the company's stop switch and that of each agent."""
    companies.resume_all(actor)
    return get_company(actor)
