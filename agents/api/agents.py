from datetime import datetime
from typing import Any, Literal
from uuid import UUID

from pydantic import Field

from agents.actions import agents, hiring
from agents.api.companies import change_budget
from agents.models import Agent, ModelProfile, Run
from company.access.actor import Actor
from company.access.queries import as_uuid, find, role_named
from company.actions.companies import set_paused
from company.models import Member
from company.models.lock import company_transaction
from company.web.api.budgeted import Budgeted, with_budgets
from company.web.api.callers import Caller, calling_agent
from company.web.api.endpoints import get, patch, post
from company.web.api.paths import loads
from company.web.api.schemas import OMITTED, Body, Cents, CentsIn, Mapped, Query, Response, omitted, read_from

_AGENTS = Agent.objects.select_related("member__role")


class Manager(Response):
    id: UUID
    name: str
    kind: Literal["agent", "person"]


class AgentResponse(Budgeted):
    id: UUID = read_from("pk")
    company_id: UUID
    name: str = read_from("member", "name")
    role: str = read_from("member", "role", "slug")
    title: str
    status: Literal["idle", "running", "paused", "terminated"]
    reports_to: UUID = read_from("member", "manager_id")
    chain_of_command: list[Manager] = Field(description="Nearest first. The last one is a person.")
    instructions: str
    adapter_type: Agent.Adapter = read_from("adapter")
    adapter_config: dict[str, Any] = Field(description="Secret values read [secret].")
    model_id: UUID | None
    concurrency: int
    heartbeat_seconds: int
    wakes_at_once: bool = read_from("member", "wakes_at_once")
    draft_mode: bool = read_from("member", "draft_mode")
    gated_tools: list[str] = read_from("member", "gated_tools")
    run_cap_cents: Cents = read_from("run_cap")
    max_model_calls: int
    max_run_seconds: int
    created_at: datetime = read_from("member", "created_at")


class AgentChanges(Body):
    name: str = OMITTED
    role: str = OMITTED
    reports_to: UUID | None = omitted(description="An agent or a person. Null leaves it to the default.")
    title: str = OMITTED
    instructions: str = OMITTED
    budget_monthly_cents: CentsIn = OMITTED
    concurrency: int = omitted(description="Issues at once. By default 4 on the built-in loop, else 1.")
    heartbeat_seconds: int = OMITTED
    wakes_at_once: bool = omitted(description="False: it looks for work at its heartbeats only.")
    draft_mode: bool = OMITTED
    gated_tools: list[str] = OMITTED
    adapter: Agent.Adapter = omitted(alias="adapterType")
    adapter_config: dict[str, Any] = OMITTED
    model_id: UUID | None = OMITTED
    run_cap: CentsIn = omitted(alias="runCapCents")
    max_model_calls: int = OMITTED
    max_run_seconds: int = OMITTED


class NewAgent(AgentChanges):
    name: str
    role: str = Field(description="ceo, manager, recruiter, engineer, analyst, or one of your own.")


class AgentFilter(Query):
    include_terminated: bool = False


@loads(Agent)
def load_agent(id: str) -> Agent | None:
    return next(iter(_AGENTS.filter(pk=as_uuid(id))), None)


def describe_agents(rows: list[Any]) -> list[Any]:
    """Add to these agents what `AgentResponse` reads, with no query for each."""
    running = set(Run.objects.filter(agent__in=rows, status="running").values_list("agent", flat=True))
    known = {agent.pk: agent.member for agent in rows}
    while missing := {member.manager_id for member in known.values()} - {None, *known}:
        known |= Member.objects.in_bulk(missing)
    for agent in rows:
        member = agent.member
        status = "paused" if member.paused else "running" if agent.pk in running else "idle"
        agent.status = status if member.is_active else "terminated"
        agent.chain_of_command = []
        while member := known.get(member.manager_id):
            agent.chain_of_command.append(member)
    return with_budgets(rows)


@get("companies/{company}/agents", list[AgentResponse])
def list_agents(actor: Actor, query: AgentFilter) -> Mapped:
    """A company's agents, oldest first."""
    rows = _AGENTS.filter(company=actor.company_id).order_by("member__created_at", "pk")
    rows = rows if query.include_terminated else rows.filter(member__is_active=True)
    return Mapped(rows, describe_agents)


@post("companies/{company}/agents", AgentResponse, status=201)
def create_agent(actor: Actor, body: NewAgent) -> Agent:
    """Add an agent. By default it reports to the CEO, and the CEO to the caller."""
    budget: Any = body.budget_monthly_cents
    return get_agent(agents.create_agent(actor, budget=budget, **_fields(actor, body)))


@get("agents/me", AgentResponse)
def get_own_agent(caller: Caller) -> Agent:
    """The agent whose key this is."""
    return get_agent(_AGENTS.get(pk=calling_agent(caller).member.id))


@get("agents/{agent}", AgentResponse)
def get_agent(agent: Agent) -> Agent:
    """An agent, with its chain of command and this month's spend."""
    return describe_agents([agent])[0]


@patch("agents/{agent}", AgentResponse)
def update_agent(actor: Actor, agent: Agent, body: AgentChanges) -> Agent:
    """Change an agent or its budget."""
    with company_transaction(actor.company_id):
        agents.update_agent(actor, agent=agent, **_fields(actor, body))
        change_budget(actor, agent.pk, body)
    return get_agent(agent)


@post("agents/{agent}/pause", AgentResponse)
def pause_agent(actor: Actor, agent: Agent) -> Agent:
    """Stop an agent before its next step."""
    set_paused(actor, paused=True, agent=agent.member)
    return get_agent(agent)


@post("agents/{agent}/resume", AgentResponse)
def resume_agent(actor: Actor, agent: Agent) -> Agent:
    """Let a paused agent go on."""
    set_paused(actor, paused=False, agent=agent.member)
    return get_agent(agent)


@post("agents/{agent}/wakeup", AgentResponse)
def wake_agent(actor: Actor, agent: Agent) -> Agent:
    """A heartbeat now. It is free if there is no work."""
    agents.wake_agent(actor, agent=agent)
    return get_agent(agent)


def _fields(actor: Actor, body: AgentChanges) -> dict[str, Any]:
    fields = body.given()
    fields.pop("budget_monthly_cents", None)
    if "role" in fields:
        fields["role"] = role_named(actor, body.role)
    if fields.pop("reports_to", None):
        fields["manager"] = find(actor, Member, body.reports_to, "reportsTo")
    if "model_id" in fields:
        fields["model"] = fields.pop("model_id") and find(actor, ModelProfile, body.model_id, "modelId")
    return fields


@post("agents/{agent}/terminate", AgentResponse)
def let_agent_go(actor: Actor, agent: Agent) -> Agent:
    """Let an agent go. Its manager gets its work and its reports, and its history stays."""
    hiring.let_go(actor, agent=agent)
    return get_agent(agent)
