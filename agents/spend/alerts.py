"""Telling the owners that a budget runs low or has stopped the work."""

from company.core.money import in_words
from company.models import Budget
from company.models.budget import WARNING_PERCENT, this_month
from tasks.actions.inbox import alert
from tasks.models import Issue


def warn_on_crossing(budget: Budget, amount: int) -> None:
    was_low, was_used_up = budget.is_low, budget.is_used_up
    budget.booked += amount
    if budget.is_used_up and not was_used_up:
        alert_used_up(budget, f"{budget} is used up, at {in_words(budget.spent)}")
    elif budget.is_low and not was_low and budget.scope != Budget.Scope.TREE:
        text = (
            f"{WARNING_PERCENT}% of {budget} is spent: {in_words(budget.spent)} of {in_words(budget.limit)}. "
            "Under it, only critical issues start until it is raised."
        )
        alert(budget.company_id, text, key=alert_key(budget, "low"))


def alert_used_up(budget: Budget, why: str, issue: Issue | None = None) -> None:
    text = f"Work has stopped: {why}. Raise it in the inbox, and work goes on where it was."
    alert(budget.company_id, text, key=alert_key(budget, "out"), issue=issue)


def alert_key(budget: Budget, level: str) -> str:
    """A person is told once for each limit and each month."""
    return f"budget:{budget.id}:{this_month():%Y%m}:{budget.limit}:{budget.free_tokens_limit}:{level}"
