"""The ways in which an agent can do a run."""

from typing import Any

from agents.runs.live import LiveRun
from company.actor import Actor


def clean_adapter_config(actor: Actor, adapter: str, config: dict[str, Any]) -> dict[str, Any]:
    return {}


def carry_out(live: LiveRun) -> None:
    from agents.loop.loop import work  # its tools import the actions that import this module

    work(live)
