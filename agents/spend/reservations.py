"""No overspend: reserve the worst case, make the call, settle what it cost."""

from datetime import timedelta
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone

from agents.models import Charge, ModelProfile, Run
from agents.spend.lost_calls import add_lost_call
from agents.spend.totals import add_to_budgets, book
from company.access.queries import budgets_of
from company.actions.sweeps import sweep
from company.core.money import MOST, in_words
from company.core.sleep import overdue_at
from company.db.prepared import prepared
from company.db.rows import insert, load, store
from company.models import Budget, Company, Member
from tasks.models import Issue
from tasks.queries import budgets_over

#: Of those outside a run, which routing makes.
LONGEST_CALL = timedelta(minutes=10)


class BudgetExceeded(Exception):
    """A budget cannot cover a call."""

    def __init__(self, budget: Budget, message: str, *, is_temporary: bool = False) -> None:
        super().__init__(message)
        self.budget = budget
        #: Only other runs' reservations are in the way.
        self.is_temporary = is_temporary


def reserve(
    member: Member,
    issue: Issue | None,
    *,
    amount: int,
    model_name: str,
    lasts: timedelta,
    run: Run | None = None,
    free_tokens: int = 0,
) -> Charge:
    """Set money aside in every budget above this work. Runs under the company's lock."""
    budgets = budgets_with_tree_cap(member, issue)
    for budget in budgets:
        if why := _why_short(budget, amount, free_tokens):
            if run:
                store(run, needs_amount=amount, needs_tokens=free_tokens)
            raise BudgetExceeded(budget, why)
    for budget in budgets:
        if budget.spent + budget.reserved + amount > budget.limit and amount:
            why = f"other runs have reserved what is left of {budget}"
            raise BudgetExceeded(budget, why, is_temporary=True)
    if amount:
        add_to_budgets([budget.id for budget in budgets], amount, 0, 0)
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


def for_a_call(company_id: UUID) -> Q:
    """Tells a model call's charge from the cap of an outside agent, which has the name of its runtime."""
    return Q(model_name__in=ModelProfile.objects.filter(company=company_id).values("model"))


def lacks_money(budget: Budget, amount: int) -> bool:
    return amount > max(budget.limit - budget.spent, 0)


def lacks_tokens(budget: Budget, free_tokens: int) -> bool:
    return free_tokens > max(budget.free_tokens_limit - budget.free_tokens_spent, 0)


def _why_short(budget: Budget, amount: int, free_tokens: int) -> str:
    if lacks_money(budget, amount):
        left = in_words(max(budget.limit - budget.spent, 0))
        return f"{budget} has {left} left, and a step may cost {in_words(amount)}"
    if lacks_tokens(budget, free_tokens):
        return f"{budget} has used its {budget.free_tokens_limit:,} tokens for subscriptions and free models"
    return ""


def settle(
    charge: Charge, amount: int | None, *, at_most: int = MOST, input_tokens: int = 0, output_tokens: int = 0
) -> None:
    """Book what a call cost. With None, estimate it at its reservation, or at `at_most` if that is less.

    Runs under the company's lock. A second time does nothing.
    """
    # Read again, because a report may have drawn on the reservation.
    for reserved in _still_reserved(charge.id):
        charge.reserved = reserved
        store(
            charge,
            state=Charge.State.ESTIMATE if amount is None else Charge.State.SETTLED,
            amount=min(reserved, at_most) if amount is None else amount,
            input_tokens=input_tokens,
            output_tokens=output_tokens,
            expires_at=None,
            preview="",
        )
        book(charge)


def settle_abandoned() -> None:
    """A live run settles its own charges, however long it has slept, and recovery does so if it dies."""
    overdue = Charge.objects.filter(expires_at__lte=overdue_at(LONGEST_CALL))
    sweep("settle a charge", overdue.exclude(run__status=Run.Status.RUNNING), _settle_lost)


def _settle_lost(charge: Charge) -> None:
    settle(charge, None)
    add_lost_call(charge)


def budgets_with_tree_cap(member: Member, issue: Issue | None) -> list[Budget]:
    budgets = budgets_over(member, issue)
    # A chat never ends, so a cap on all that it ever costs would only cut it off.
    if issue and not issue.is_chat and all(budget.id != issue.root_id for budget in budgets):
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


@prepared
def _still_reserved(charge_id: UUID) -> QuerySet[Charge, int]:
    return Charge.objects.filter(pk=charge_id, state=Charge.State.RESERVED).values_list("reserved", flat=True)
