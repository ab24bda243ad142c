"""Adding agents and changing how they work."""

from datetime import timedelta
from typing import Any, TypedDict, Unpack
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from agents.adapters import http, process
from agents.adapters.stored_secrets import seal
from agents.models import Agent, ModelProfile, Run
from agents.runs.outcomes import resume_parked
from company.access.actor import Actor, action
from company.access.queries import ceo_of
from company.actions.activity import record
from company.actions.members import add_member, naming, require_manager_for
from company.actions.roles import clean_tool_names, revise_instructions
from company.actions.waking import wake
from company.core.errors import AgainstRule, require_between
from company.core.money import DOLLAR
from company.core.text import clean_line
from company.db.prepared import prepared
from company.db.rows import insert, store
from company.models import Budget, Member, Role
from tasks.models import Wait

DEFAULT_BUDGET = 50 * DOLLAR
_RANGES = {
    "concurrency": (1, 100),
    "heartbeat_seconds": (1, 31 * 86_400),
    "max_model_calls": (1, 10_000),
    "max_run_seconds": (1, 86_400),
}


class AgentFields(TypedDict, total=False):
    name: str
    role: Role
    manager: Member
    title: str
    instructions: str
    gated_tools: list[str]
    adapter: Agent.Adapter
    adapter_config: dict[str, Any]
    model: ModelProfile | None
    concurrency: int
    heartbeat_seconds: int
    #: False: heartbeats only.
    wakes_at_once: bool
    draft_mode: bool
    run_cap: int
    max_model_calls: int
    max_run_seconds: int


@action
def create_agent(
    actor: Actor, *, budget: int | None = None, paused: bool = False, **fields: Unpack[AgentFields]
) -> Agent:
    """Needs `name` and `role`. The agent reports to `manager`, else to the CEO, else to the actor."""
    actor.require_owner("add agents")
    if "manager" not in fields:
        fields["manager"] = (fields["role"].slug != "ceo" and ceo_of(actor.company_id)) or actor.member
    fields.setdefault("wakes_at_once", True)
    fields.setdefault("adapter_config", {})
    fields.setdefault("concurrency", default_concurrency(fields.get("adapter", Agent.Adapter.LLM)))
    member = add_member(
        actor.company,
        name=fields["name"],
        kind=Member.Kind.AGENT,
        role=fields["role"],
        manager=fields["manager"],
        paused=paused,
    )
    agent = Agent(member=member, company=actor.company)
    _fill(actor, agent, fields)
    limit = DEFAULT_BUDGET if budget is None else budget
    insert(Budget(id=member.id, company=actor.company, scope="agent", name=member.name, limit=limit))
    record(actor, "agent.created", f"added {member} as {member.role}")
    return agent


def default_concurrency(adapter: str) -> int:
    """An outside agent may not expect to be started twice."""
    return 4 if adapter == Agent.Adapter.LLM else 1


@action
def update_agent(actor: Actor, *, agent: Agent, **fields: Unpack[AgentFields]) -> Agent:
    actor.require_owner("change agents")
    concurrency = agent.concurrency
    _fill(actor, agent, fields)
    if agent.concurrency > concurrency:
        wake(agent.pk)
    Budget.objects.filter(pk=agent.pk).update(name=agent.member.name)
    record(actor, "agent.changed", f"changed {agent}", fields=sorted(fields))
    if "model" in fields or "adapter_config" in fields:
        resume_parked(Run.objects.filter(agent=agent, parked_for__in=[Wait.MODEL, Wait.RETRY, Wait.QUOTA]))
    return agent


@action
def wake_agent(actor: Actor, *, agent: Agent) -> None:
    """A heartbeat now. Like any other, it is free if there is no work."""
    wake(agent.pk, even_if_timed=True)


def _fill(actor: Actor, agent: Agent, fields: AgentFields) -> None:
    was_external = agent.adapter == Agent.Adapter.EXTERNAL
    _fill_work(actor, agent, fields)
    member = agent.member
    if "manager" in fields:
        require_manager_for(member, fields["manager"])
    # An external agent is never invoked, so there is nothing to wake.
    at_once = fields.get("wakes_at_once", member.wakes_at_once or was_external)
    store(
        member,
        **naming(actor.company, fields.get("name", member.name), renamed=member),
        role=fields.get("role", member.role),
        manager=fields.get("manager", member.manager),
        draft_mode=fields.get("draft_mode", member.draft_mode),
        gated_tools=clean_tool_names(fields.get("gated_tools", member.gated_tools)),
        wakes_at_once=at_once and agent.adapter != Agent.Adapter.EXTERNAL,
    )
    revise_instructions(actor, agent, fields.get("instructions", agent.instructions))


def _fill_work(actor: Actor, agent: Agent, fields: AgentFields) -> None:
    for name, (least, most) in _RANGES.items():
        value = fields.get(name, getattr(agent, name))
        require_between(name, value, least, most)
        setattr(agent, name, value)
    adapter = fields.get("adapter", agent.adapter)
    config = fields.get("adapter_config", agent.adapter_config)
    if agent._state.adding or (adapter, config) != (agent.adapter, agent.adapter_config):
        agent.adapter, agent.adapter_config = adapter, _clean_adapter_config(actor, adapter, config, agent)
    agent.model = fields.get("model", agent.model)
    if agent.adapter == Agent.Adapter.LLM and agent.model is None:
        agent.model = next(iter(_first_model(actor.company_id)), None)
        # A paused agent may wait for its model, as one from a package does.
        if agent.model is None and not agent.member.paused:
            raise AgainstRule(
                "An agent with the built-in loop needs a model. Add one to the company first.",
                field="modelId",
            )
    agent.title = clean_line("title", fields.get("title", agent.title), limit=200, required=False)
    agent.run_cap = fields.get("run_cap", agent.run_cap)
    agent.next_heartbeat_at = timezone.now() + timedelta(seconds=agent.heartbeat_seconds)
    agent.save(force_insert=agent._state.adding)


@prepared
def _first_model(company_id: UUID) -> QuerySet[ModelProfile]:
    return ModelProfile.objects.filter(company=company_id, archived=False).order_by("created_at")[:1]


def _clean_adapter_config(actor: Actor, adapter: str, config: dict[str, Any], agent: Agent) -> dict[str, Any]:
    """The config as it is stored and shown. `agent` still has the previous config."""
    if adapter == Agent.Adapter.HTTP:
        return http.clean_config(actor, agent, config)
    if adapter == Agent.Adapter.PROCESS:
        return process.clean_config(actor, agent, config)
    if agent.adapter_config:
        seal(actor, agent.pk, {})
    return {}
