from collections.abc import Mapping
from uuid import UUID

from agents.models import Run
from agents.runs.outcomes import resume_parked
from company.access.actor import Actor, action
from company.access.queries import find
from company.actions.activity import record
from company.actions.waking import wake
from company.core.errors import AgainstRule, Malformed, require_between
from company.core.money import in_words
from company.db.rows import store
from company.models import Budget, Member
from tasks.models import Wait


@action
def set_budget(actor: Actor, *, budget: Budget, limit: int, free_tokens_limit: int | None = None) -> Budget:
    actor.require_owner("change budgets")
    if free_tokens_limit is not None:
        require_between("freeTokensLimit", free_tokens_limit, 0, 10**15)
        store(budget, free_tokens_limit=free_tokens_limit)
    change_limit(actor, budget, limit)
    return budget


@action
def raise_budgets(
    actor: Actor, *, limits: Mapping[UUID, int], free_tokens_limits: Mapping[UUID, int]
) -> list[Budget]:
    """Raise all of these budgets, by their ids, or none. A limit that is no higher is refused."""
    actor.require_owner("change budgets")
    budgets = [find(actor, Budget, id) for id in {**limits, **free_tokens_limits}]
    if not budgets:
        raise Malformed("Give at least one new limit.")
    for budget in budgets:
        limit, tokens = limits.get(budget.id), free_tokens_limits.get(budget.id)
        if limit is not None and limit <= budget.limit:
            raise AgainstRule(
                f"{in_words(limit)} would not raise {budget}, which is {in_words(budget.limit)}."
            )
        if tokens is not None and tokens <= budget.free_tokens_limit:
            raise AgainstRule(
                f"{tokens:,} tokens would not raise {budget}, which has {budget.free_tokens_limit:,}."
            )
        set_budget(actor, budget=budget, limit=limit or budget.limit, free_tokens_limit=tokens)
    return budgets


def change_limit(actor: Actor, budget: Budget, limit: int) -> None:
    """Set the limit and let whatever it had stopped try again. A person's pause stays."""
    if limit != budget.limit:
        record(actor, "budget.changed", f"set {budget} to {in_words(limit)}", was=budget.limit, to=limit)
        store(budget, limit=limit)
    resume_parked(Run.objects.filter(company=actor.company_id, parked_for=Wait.BUDGET))
    saving = Member.objects.filter(company=actor.company_id, kind=Member.Kind.AGENT).exclude(idle_reason="")
    for agent in saving:
        # Its heartbeat gives the reason again if the limit is still too low.
        store(agent, idle_reason="")
        wake(agent.id, even_if_timed=True)
