"""What an agent is doing, and how a run went, in words."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from agents.models import Run
from company.models import Company, Member
from tasks.models import Issue, Status, Wait

_WAITS: dict[str, str] = {
    Wait.APPROVAL: "Needs approval",
    Wait.BUDGET: "Out of budget",
    Wait.MODEL: "Model is down",
}
_ENDINGS = {
    "finish": "Finished",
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
class Standing:
    words: str
    #: `live`, `good`, `warn`, `bad` or nothing.
    tone: str = ""
    issue: Issue | None = None


def standing_of_run(run: Run) -> Standing:
    if run.status == Run.Status.RUNNING:
        return Standing("Working", "live")
    if run.status == Run.Status.PARKED:
        if run.parked_for in _WAITS:
            return Standing(_WAITS[run.parked_for], "warn")
        return Standing("Will try again" if run.parked_for else "Waiting to go on")
    tones: dict[str, str] = {Run.Status.SUCCEEDED: "good", Run.Status.FAILED: "bad"}
    tone = "warn" if run.outcome in ("block", "ask_person", "escalate") else tones.get(run.status, "")
    return Standing(_ENDINGS.get(run.outcome, "Ended"), tone)


def standings(company: Company, agents: Sequence[Member]) -> dict[UUID, Standing]:
    ids = [agent.id for agent in agents]
    unfinished = [Run.Status.PARKED, Run.Status.RUNNING]
    runs = Run.objects.filter(company=company, status__in=unfinished, agent__in=ids).select_related("issue")
    # "running" sorts last, so it is the one that stays.
    run_of = {run.agent_id: run for run in runs.defer("issue__description").order_by("status")}
    held = company.issues.filter(status=Status.IN_PROGRESS, holder__isnull=False)
    held_by = {issue.assignee_id: issue for issue in held.defer("description")}
    return {
        agent.id: _standing(company, agent, run_of.get(agent.id), held_by.get(agent.id)) for agent in agents
    }


def _standing(company: Company, agent: Member, run: Run | None, held: Issue | None) -> Standing:
    issue = held or (run.issue if run else None)
    if not agent.is_active:
        return Standing("Has left")
    if agent.paused or company.paused:
        return Standing("Paused", "warn", issue)
    if held:
        return Standing("Working", "live", issue)
    if run:
        of_run = standing_of_run(run)
        return Standing(of_run.words, of_run.tone, issue)
    return Standing("Held back", "warn") if agent.standstill else Standing("Idle")
