"""Spend that an outside agent made by itself and reports afterwards."""

from uuid import UUID

from agents.models import Charge, Run
from agents.spend.reservations import budgets_with_tree_cap, for_a_call
from agents.spend.totals import add_to_budgets, book
from company.access.actor import Actor, action
from company.actions.activity import record
from company.core.errors import Forbidden, require_between
from company.core.money import in_words
from company.core.text import clean_line
from company.db.rows import store
from company.models import Member
from tasks.models import Issue

MOST_TOKENS = 10**12


@action(exempt=True)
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
    run = _run_that_spent(actor, agent, issue)
    issue = run.issue if run else issue
    charge = Charge.objects.create(
        company_id=actor.company_id,
        agent_id=agent.id,
        issue=issue,
        run=run,
        model_name=clean_line("model", model_name, limit=200),
        state=Charge.State.REPORTED,
        budget_ids=[str(budget.id) for budget in budgets_with_tree_cap(agent, issue)],
        amount=amount,
        input_tokens=input_tokens,
        output_tokens=output_tokens,
    )
    book(charge)
    if run and run.agent.adapter != run.agent.Adapter.LLM:
        _draw_on_reservation(run, amount)
    record(actor, "cost.reported", f"reported {in_words(amount)} spent by {agent}", issue_id=charge.issue_id)
    return charge


def _run_that_spent(actor: Actor, agent: Member, issue: Issue | None) -> Run | None:
    """The agent's live run on this issue; with no issue, the run that reports, or else its only one."""
    live = Run.objects.filter(agent=agent.id, status=Run.Status.RUNNING).exclude(kind=Run.Kind.CHAT)
    if issue:
        live = live.filter(issue=issue)
    elif actor.run_id:
        live = live.filter(pk=actor.run_id)
    runs = list(live.select_related("issue")[:2])
    return runs[0] if len(runs) == 1 else None


def _draw_on_reservation(run: Run, amount: int) -> None:
    """What an outside agent reports during its run comes out of the cap that was reserved for the run."""
    if cap := run.charges.filter(state=Charge.State.RESERVED).exclude(for_a_call(run.company_id)).first():
        drawn = min(amount, cap.reserved)
        store(cap, reserved=cap.reserved - drawn)
        add_to_budgets(list(map(UUID, cap.budget_ids)), -drawn, 0, 0)
