"""The running totals that a charge adds to: its budgets, its run, its issue and its day."""

from datetime import date
from uuid import UUID

from django.utils import timezone

from agents.actions.budget_alerts import warn_on_crossing
from agents.models import Charge, DailySpend, Run
from company.models import Budget
from company.models.budget import this_month
from company.prepared import Update, plus, prepared_update
from company.queries import budgets_of
from company.rows import insert, store
from tasks.actions.tallies import add_cost


def book(charge: Charge) -> None:
    budgets = budgets_of(map(UUID, charge.budget_ids))
    for budget in budgets:
        if not budget.is_current:
            store(budget, month=this_month(), booked=0, free_tokens_booked=0)
    free_tokens = 0 if charge.amount or charge.reserved else charge.input_tokens + charge.output_tokens
    add_to_budgets([budget.id for budget in budgets], -charge.reserved, charge.amount, free_tokens)
    if charge.run_id:
        _add_to_run(charge.run_id, charge.amount, charge.input_tokens, charge.output_tokens)
    if charge.amount:
        _add_to_totals(charge)
        for budget in budgets:
            warn_on_crossing(budget, charge.amount)


def _add_to_totals(charge: Charge) -> None:
    if charge.issue:
        add_cost(charge.issue, charge.amount)
    estimated = charge.amount if charge.state == Charge.State.ESTIMATE else 0
    day = DailySpend(
        company_id=charge.company_id,
        day=timezone.now().date(),
        agent_id=charge.agent_id,
        project_id=charge.issue.project_id if charge.issue else None,
        model_name=charge.model_name,
        amount=charge.amount,
        estimated=estimated,
    )
    if not _add_to_day(
        day.company_id, day.day, day.agent_id, day.project_id, day.model_name, day.amount, estimated
    ):
        insert(day)


@prepared_update
def add_to_budgets(ids: list[UUID], reserved: int, booked: int, free_tokens: int) -> Update:
    return Budget.objects.filter(pk__in=ids), plus(
        reserved=reserved, booked=booked, free_tokens_booked=free_tokens
    )


@prepared_update
def _add_to_run(run_id: UUID, cost: int, asked: int, answered: int) -> Update:
    return Run.objects.filter(pk=run_id), plus(cost=cost, input_tokens=asked, output_tokens=answered)


@prepared_update
def _add_to_day(
    company_id: UUID,
    day: date,
    agent_id: UUID | None,
    project_id: UUID | None,
    model: str,
    amount: int,
    estimated: int,
) -> Update:
    row = DailySpend.objects.filter(
        company=company_id, day=day, agent=agent_id, project=project_id, model_name=model
    )
    return row, plus(amount=amount, estimated=estimated)
