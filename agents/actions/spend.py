"""No overspend: reserve the worst case, make the call, settle what it cost."""

from datetime import date, timedelta
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from agents.models import Charge, DailySpend, Run
from company.actions.activity import record
from company.actor import Actor, action
from company.db import writing
from company.errors import Forbidden
from company.models import Budget, Company, Member
from company.models.budget import WARNING_PERCENT, this_month
from company.money import in_words
from company.prepared import Update, plus, prepared, prepared_update
from company.queries import budgets_of
from company.ranges import require_between
from company.rows import insert, load, store
from company.text import clean_line
from tasks.actions.inbox import alert
from tasks.actions.tallies import add_cost
from tasks.models import Issue
from tasks.queries import budgets_over

MOST_TOKENS = 10**12


class Unaffordable(Exception):
    """A budget has no room for a call."""

    def __init__(self, budget: Budget, message: str, *, for_now: bool = False) -> None:
        super().__init__(message)
        self.budget = budget
        #: Only other runs' reservations are in the way.
        self.for_now = for_now


def reserve(
    member: Member,
    issue: Issue,
    *,
    amount: int,
    model_name: str,
    lasts: timedelta,
    run: Run | None = None,
    free_tokens: int = 0,
) -> Charge:
    """Set money aside in every budget above this work. Runs under the company's lock."""
    budgets = _budgets_with_tree_cap(member, issue)
    for budget in budgets:
        if budget.spent + amount > budget.limit and amount:
            left = in_words(max(budget.limit - budget.spent, 0))
            raise Unaffordable(budget, f"{budget} has {left} left, and a step may cost {in_words(amount)}")
        if free_tokens and budget.free_tokens_spent + free_tokens > budget.free_tokens_limit:
            raise Unaffordable(
                budget, f"{budget} has used its {budget.free_tokens_limit:,} free-model tokens"
            )
    for budget in budgets:
        if budget.spent + budget.reserved + amount > budget.limit and amount:
            raise Unaffordable(budget, f"other runs have reserved what is left of {budget}", for_now=True)
    if amount:
        _add_to_budgets([budget.id for budget in budgets], amount, 0, 0)
    return insert(
        Charge(
            company_id=member.company_id,
            agent_id=member.id if member.is_agent else None,
            issue=issue,
            run=run,
            model_name=model_name,
            budget_ids=[str(budget.id) for budget in budgets],
            reserved=amount,
            expires_at=timezone.now() + lasts,
        )
    )


def settle(charge: Charge, amount: int | None, *, input_tokens: int = 0, output_tokens: int = 0) -> None:
    """Book what a call cost; with None, its reservation. Runs under the lock; a second time does nothing."""
    # Read again, because a report may have drawn on the reservation.
    for reserved in _still_reserved(charge.id):
        charge.reserved = reserved
        store(
            charge,
            state=Charge.State.ESTIMATE if amount is None else Charge.State.SETTLED,
            amount=charge.reserved if amount is None else amount,
            input_tokens=input_tokens,
            output_tokens=output_tokens,
            expires_at=None,
        )
        _book(charge)


def settle_abandoned() -> None:
    for charge in Charge.objects.filter(expires_at__lte=timezone.now()):
        with writing(charge.company_id):
            settle(charge, None)


@action
def report_cost(
    actor: Actor,
    *,
    agent: Member,
    amount: int,
    model_name: str,
    input_tokens: int = 0,
    output_tokens: int = 0,
    issue: Issue | None = None,
) -> Charge:
    """Book what an outside agent has spent by itself. The money is gone, so no budget refuses it."""
    if actor.is_agent and agent != actor.member:
        raise Forbidden("An agent reports only its own spend.")
    require_between("inputTokens", input_tokens, 0, MOST_TOKENS)
    require_between("outputTokens", output_tokens, 0, MOST_TOKENS)
    live = Run.objects.filter(agent=agent.id, status=Run.Status.RUNNING).select_related("issue").first()
    run = live if live and issue in (None, live.issue) else None
    issue = run.issue if run else issue
    charge = Charge.objects.create(
        company_id=actor.company_id,
        agent_id=agent.id,
        issue=issue,
        run=run,
        model_name=clean_line("model", model_name, limit=200),
        state=Charge.State.REPORTED,
        budget_ids=[str(budget.id) for budget in _budgets_with_tree_cap(agent, issue)],
        amount=amount,
        input_tokens=input_tokens,
        output_tokens=output_tokens,
    )
    _book(charge)
    if run:
        _draw_on_reservation(run, amount)
    record(actor, "cost.reported", f"reported {in_words(amount)} spent by {agent}", issue_id=charge.issue_id)
    return charge


def _draw_on_reservation(run: Run, amount: int) -> None:
    """What an outside agent reports during its run comes out of the cap that was reserved for the run."""
    is_outside = run.agent.adapter != run.agent.Adapter.LLM
    if is_outside and (cap := run.charges.filter(state=Charge.State.RESERVED).first()):
        drawn = min(amount, cap.reserved)
        store(cap, reserved=cap.reserved - drawn)
        _add_to_budgets(list(map(UUID, cap.budget_ids)), -drawn, 0, 0)


def _budgets_with_tree_cap(member: Member, issue: Issue | None) -> list[Budget]:
    budgets = budgets_over(member, issue)
    if issue and all(budget.id != issue.root_id for budget in budgets):
        budgets.append(tree_cap_of(issue))
    return budgets


def tree_cap_of(issue: Issue) -> Budget:
    """Most issues never spend, so a tree gets its cap when it first needs one."""
    for cap in budgets_of([issue.root_id]):
        return cap
    root, limit = load(Issue, issue.root_id), load(Company, issue.company_id).tree_cap
    return insert(
        Budget(id=root.id, company_id=root.company_id, scope=Budget.Scope.TREE, name=str(root), limit=limit)
    )


def _book(charge: Charge) -> None:
    budgets = budgets_of(map(UUID, charge.budget_ids))
    for budget in budgets:
        if not budget.is_current:
            store(budget, month=this_month(), booked=0, free_tokens_booked=0)
    free_tokens = 0 if charge.amount or charge.reserved else charge.input_tokens + charge.output_tokens
    _add_to_budgets([budget.id for budget in budgets], -charge.reserved, charge.amount, free_tokens)
    if charge.run_id:
        _add_to_run(charge.run_id, charge.amount, charge.input_tokens, charge.output_tokens)
    if charge.amount:
        _add_to_totals(charge)
        for budget in budgets:
            _warn_on_crossing(budget, charge.amount)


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


def _warn_on_crossing(budget: Budget, amount: int) -> None:
    was_low, was_used_up = budget.is_low, budget.is_used_up
    budget.booked += amount
    if budget.is_used_up and not was_used_up:
        ask_for_more(budget, f"{budget} is used up, at {in_words(budget.spent)}")
    elif budget.is_low and not was_low and budget.scope != Budget.Scope.TREE:
        text = (
            f"{WARNING_PERCENT}% of {budget} is spent: {in_words(budget.spent)} of {in_words(budget.limit)}. "
            "Under it, only critical issues start until it is raised."
        )
        alert(budget.company_id, text, key=_alert_key(budget, "low"))


def ask_for_more(budget: Budget, why: str, issue: Issue | None = None) -> None:
    text = f"Work has stopped: {why}. Raise it in the admin, under Budgets, and work goes on where it was."
    alert(budget.company_id, text, key=_alert_key(budget, "out"), issue=issue)


def _alert_key(budget: Budget, level: str) -> str:
    """A person is told once for each limit and each month."""
    return f"budget:{budget.id}:{this_month():%Y%m}:{budget.limit}:{budget.free_tokens_limit}:{level}"


@prepared
def _still_reserved(charge_id: UUID) -> QuerySet[Charge, int]:
    return Charge.objects.filter(pk=charge_id, state=Charge.State.RESERVED).values_list("reserved", flat=True)


@prepared_update
def _add_to_budgets(ids: list[UUID], reserved: int, booked: int, free_tokens: int) -> Update:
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
