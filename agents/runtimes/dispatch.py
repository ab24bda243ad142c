"""Hands a run to its agent's runtime: the built-in loop, a web service or a program."""

from agents.models import Agent
from agents.runs.live import LiveRun
from agents.runtimes.builtin.loop import work
from agents.runtimes.http.call import call
from agents.runtimes.process.program import run_program
from agents.workspace.copies import discard_copy

_RUNTIMES = {Agent.Adapter.LLM: work, Agent.Adapter.HTTP: call, Agent.Adapter.PROCESS: run_program}


def run_agent(live: LiveRun) -> None:
    # A chat needs no workspace, so even a program's model answers it on the built-in loop.
    runtime = work if live.run.is_chat else _RUNTIMES[Agent.Adapter(live.agent.adapter)]
    try:
        runtime(live)
    finally:
        discard_copy(live.run)
