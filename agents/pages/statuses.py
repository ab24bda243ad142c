"""What an agent is doing, and how a run went, in words."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from uuid import UUID

from agents.models import Run
from company.models import Company, Member
from tasks.models import Issue, Wait
from tasks.queries import held_issues

_WAITS: dict[str, str] = {
    Wait.APPROVAL: "Needs approval",
    Wait.BUDGET: "Out of budget",
    Wait.MODEL: "Model is down",
}
_OUTCOMES = {
    "finish": "Finished",
    "answered": "Answered",
    "wait": "Delegated",
    "block": "Blocked",
    "ask_person": "Asked a person",
    "escalate": "Escalated",
    "accept": "Accepted",
    "request_changes": "Asked for changes",
    "unblock": "Unblocked",
    "reassign": "Reassigned",
    "returned": "Returned",
    "limit": "Reached a limit",
    "failure": "Failed",
    "stopped": "Stopped",
    "overruled": "Overtaken",
}


@dataclass(frozen=True)
class StatusLabel:
    words: str
    #: `live`, `good`, `warn`, `bad` or nothing.
    tone: str = ""
    issue: Issue | None = None


def run_status(run: Run) -> StatusLabel:
    if run.status == Run.Status.RUNNING:
        return StatusLabel("Working", "live")
    if run.status == Run.Status.PARKED:
        if run.parked_for in _WAITS:
            return StatusLabel(_WAITS[run.parked_for], "warn")
        return StatusLabel("Will try again" if run.parked_for else "Waiting to go on")
    tones: dict[str, str] = {Run.Status.SUCCEEDED: "good", Run.Status.FAILED: "bad"}
    tone = "warn" if run.outcome in ("block", "ask_person", "escalate") else tones.get(run.status, "")
    return StatusLabel(_OUTCOMES.get(run.outcome, "Ended"), tone)


def agent_statuses(company: Company, agents: Sequence[Member]) -> dict[UUID, StatusLabel]:
    ids = [agent.id for agent in agents]
    unfinished = [Run.Status.PARKED, Run.Status.RUNNING]
    runs = Run.objects.filter(company=company, status__in=unfinished, agent__in=ids).select_related("issue")
    runs = runs.exclude(kind=Run.Kind.CHAT)
    # "running" sorts last, so an agent with several live runs is shown by a running one.
    run_of = {run.agent_id: run for run in runs.defer("issue__description").order_by("status")}
    held_by = defaultdict(list)
    for issue in held_issues().filter(company=company).defer("description").order_by("priority", "number"):
        held_by[issue.assignee_id].append(issue)
    return {
        agent.id: _agent_status(company, agent, run_of.get(agent.id), held_by[agent.id]) for agent in agents
    }


def _agent_status(company: Company, agent: Member, run: Run | None, held: list[Issue]) -> StatusLabel:
    issue = held[0] if held else run.issue if run else None
    if not agent.is_active:
        return StatusLabel("Has left")
    if agent.paused or company.paused:
        return StatusLabel("Paused", "warn", issue)
    if held:
        return StatusLabel("Working" if len(held) == 1 else f"Working on {len(held)}", "live", issue)
    if run:
        return replace(run_status(run), issue=issue)
    return StatusLabel("Held back", "warn") if agent.idle_reason else StatusLabel("Idle")
