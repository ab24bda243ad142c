"""Growing and shrinking the team, and sharing money out within it."""

from dataclasses import dataclass

from agents.actions.agents import AgentFields, create_agent
from agents.actions.budgets import change_limit
from agents.models import Agent, ChatMessage, ModelProfile, Run
from agents.runs.chat import cancel_unread
from agents.runs.outcomes import cancel_superseded
from company.access.actor import Actor, action
from company.access.queries import responsible_person
from company.actions.activity import record
from company.actions.keys import revoke_key
from company.actions.roles import create_role
from company.core.errors import AgainstRule, Forbidden, Malformed
from company.core.money import in_words
from company.db.rows import store
from company.db.transactions import rolled_back
from company.models import Budget, Member, Role
from tasks.actions.creating import create_issue
from tasks.actions.moves import notify_responsible
from tasks.actions.offboarding import hand_over_all
from tasks.models import Issue, Reason, Status
from tasks.queries import issues_of

ONBOARDING = """\
Welcome. Read your instructions and see who your colleagues are. Then finish with a short note: what you \
take your job to be, what work to give you, and anything that you lack."""


@dataclass(frozen=True)
class Draft:
    name: str
    #: A role of the company, or the name of one to create.
    role: Role | str
    instructions: str
    budget: int
    tools: list[str]
    manager: Member | None = None
    model: ModelProfile | None = None


@action
def hire(actor: Actor, *, draft: Draft) -> Issue:
    """Create the drafted agent, and its role if that is new. Returns its onboarding issue."""
    _require_within_company(actor, draft.budget)
    if not draft.budget:
        raise Malformed("The budget must be more than 0, or the agent could never work.", field="budget")
    fields: AgentFields = {"name": draft.name, "model": draft.model}
    if isinstance(draft.role, Role):
        if extra := sorted(set(draft.tools) - set(draft.role.tools)):
            raise AgainstRule(f"The role {draft.role} exists, without {', '.join(extra)}. Name a new role.")
        fields["role"], fields["instructions"] = draft.role, draft.instructions
    else:
        fields["role"] = create_role(
            actor, name=draft.role, instructions=draft.instructions, tools=draft.tools
        )
    if draft.manager:
        fields["manager"] = draft.manager
    member = create_agent(actor, budget=draft.budget, **fields).member
    return create_issue(actor, title=f"Onboarding: {member}", description=ONBOARDING, assignee=member)


def validate_hire(owner: Actor, draft: Draft) -> None:
    """Refuse whatever `hire` would refuse, and change nothing."""
    with rolled_back():
        hire(owner, draft=draft)


@action(does="move_budget")
def move_budget(actor: Actor, *, giver: Member, taker: Member, amount: int) -> None:
    """Lower one agent's monthly budget and raise another's by as much."""
    if not actor.is_agent:
        actor.require_owner("move budget")
    for member in (giver, taker):
        if not (member.is_agent and member.is_active):
            raise AgainstRule(f"{member} is not an agent here, so has no budget.")
        if actor.is_agent and actor.member not in member.chain_of_command():
            raise Forbidden(f"You may move budget only among the agents below you, and {member} is not one.")
    if giver == taker or not amount:
        raise Malformed("Name two different agents, and an amount above 0.")
    given, taken = Budget.objects.get(pk=giver.pk), Budget.objects.get(pk=taker.pk)
    spare = max(given.limit - given.spent - given.reserved, 0)
    if amount > spare:
        raise AgainstRule(f"{giver} has only {in_words(spare)} left this month.")
    _require_within_company(actor, taken.limit + amount)
    change_limit(actor, given, given.limit - amount)
    change_limit(actor, taken, taken.limit + amount)


def _require_within_company(actor: Actor, limit: int) -> None:
    whole = Budget.objects.get(pk=actor.company_id).limit
    if limit > whole:
        raise AgainstRule(f"A budget of {in_words(limit)} is more than the company's {in_words(whole)}.")


@action
def let_go(actor: Actor, *, agent: Agent) -> Member:
    """The agent leaves, and its history stays. Returns who has its work and its reports now."""
    actor.require_owner("let agents go")
    member = Member.objects.get(pk=agent.pk)
    if not member.is_active:
        raise AgainstRule(f"{member} has left already.")
    heir = member.manager if member.manager and member.manager.is_active else responsible_person(member)
    store(member, is_active=False, wake_at=None, wakes_at_once=False, idle_reason="")
    hand_over_all(member, heir)
    for run in Run.objects.filter(agent=agent, finished_at=None):
        cancel_superseded(run, f"{member} was let go.")
    cancel_unread(ChatMessage.objects.filter(waits_for=agent), member, "it was let go")
    # It may have been the last agent in its role.
    for issue in issues_of(actor).filter(assignee=None, assignee_role=member.role_id, status=Status.TODO):
        notify_responsible(Actor.system(actor.company_id), issue, Reason.ASSIGNED)
    for key in member.keys.all():
        revoke_key(key)
    record(actor, "agent.let_go", f"let {member} go, and gave its work to {heir}", agent=member.id)
    agent.member = member
    return heir
