"""Growing and shrinking the team, and sharing money out within it."""

from dataclasses import dataclass

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from agents.actions.agents import AgentFields, create_agent
from agents.actions.budgets import change_limit
from agents.models import Agent, ModelProfile, Run
from agents.runs.endings import overrule
from company.actions.activity import record
from company.actions.keys import revoke_key
from company.actions.roles import create_role
from company.actor import Actor, action
from company.db import store
from company.errors import AgainstRule, Forbidden, Malformed
from company.models import Budget, Member, Role
from company.money import in_words
from company.queries import answerable_person
from tasks.actions.creating import create_issue
from tasks.actions.editing import update_issue
from tasks.actions.handover import pass_duty
from tasks.actions.inbox import notify
from tasks.actions.moves import tell_next
from tasks.models import ENDED, Issue, Reason, Status
from tasks.queries import issues_of, open_items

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


def try_hire(owner: Actor, draft: Draft) -> None:
    """Refuse whatever `hire` would refuse, and change nothing."""
    with transaction.atomic():
        hire(owner, draft=draft)
        transaction.set_rollback(True)


@action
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
    heir = member.manager if member.manager and member.manager.is_active else answerable_person(member)
    questions = list(open_items(member).filter(reason__in=[Reason.MENTION, Reason.ESCALATED]))
    store(member, is_active=False, wake_at=None, wakes_at_once=False, standstill="")
    member.reports.update(manager=heir)
    _hand_over_issues(actor, member, heir)
    for run in Run.objects.filter(agent=agent, finished_at=None):
        overrule(run)
        store(run, reason=f"{member} was let go.")
    for item in questions:
        if not open_items(heir).filter(issue=item.issue_id).exists():
            system = Actor.system(actor.company_id)
            notify(system, heir.id, Reason(item.reason), item.issue, text=item.text, comment=item.comment)
    open_items(member).update(handled_at=timezone.now())
    for key in member.keys.all():
        revoke_key(key)
    record(actor, "agent.let_go", f"let {member} go, and gave its work to {heir}", agent=member.id)
    agent.member = member
    return heir


def _hand_over_issues(actor: Actor, member: Member, heir: Member) -> None:
    # The system signs, so that an owner who inherits the work is told of each issue too.
    system, still_open = Actor.system(actor.company_id), issues_of(actor).exclude(status__in=ENDED)
    for issue in still_open.filter(assignee=member):
        update_issue(system, issue=issue, assignee=heir)
    for issue in still_open.filter(Q(reviewer=member) | Q(waits_on=member)):
        pass_duty(system, issue, member, heir, f"{member} has left.")
    still_open.filter(reviewer=member).update(reviewer=heir)
    for issue in still_open.filter(assignee=None, assignee_role=member.role_id, status=Status.TODO):
        tell_next(system, issue, Reason.ASSIGNED)
