"""The ways in which an agent can do a run."""

from typing import Any

from agents.models import Agent
from agents.runs.live import LiveRun
from agents.runtimes import http
from agents.runtimes.sealed import seal
from company.actor import Actor


def clean_adapter_config(actor: Actor, adapter: str, config: dict[str, Any], agent: Agent) -> dict[str, Any]:
    """The config as it is stored and shown. `agent` still has its former one."""
    if adapter == Agent.Adapter.HTTP:
        return http.clean_config(actor, agent, config)
    if agent.adapter_config:
        seal(actor, agent.pk, {})
    return {}


def carry_out(live: LiveRun) -> None:
    if live.agent.adapter == Agent.Adapter.HTTP:
        http.call(live)
    else:
        from agents.loop.loop import work  # its tools import the actions that import this module

        work(live)
