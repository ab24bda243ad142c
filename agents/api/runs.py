from datetime import datetime
from typing import Any
from uuid import UUID

from pydantic import Field

from agents.actions import runs
from agents.models import Run, Step
from agents.runs.display import displayed, displayed_steps
from company.access.actor import Actor
from company.web.api.endpoints import get, post
from company.web.api.schemas import OMITTED, Cents, Mapped, Query, Response, omitted, read_from
from tasks.api.issue_schemas import IssueResponse, describe
from tasks.models import Issue
from tasks.queries import get_issue, in_sight_of


class RunSummary(Response):
    id: UUID
    company_id: UUID
    agent_id: UUID
    issue_id: UUID
    kind: Run.Kind
    status: Run.Status
    wake_reason: str = Field(description="Empty when a heartbeat found the work.")
    outcome: str = Field(description="The tool that ended it, or limit, failure, stopped or overruled.")
    reason: str = Field(description="Why it was parked or cut short.")
    model: str = read_from("model_name")
    step_count: int
    model_calls: int
    input_tokens: int
    output_tokens: int
    cost_cents: Cents = read_from("cost")
    seconds: float
    created_at: datetime
    started_at: datetime = read_from("created_at")
    finished_at: datetime | None


class StepResponse(Response):
    number: int
    kind: Step.Kind
    state: Step.State
    name: str = Field(description="The tool or the model.")
    text: str = Field(description="Empty, as is data, after the company's retention period.")
    data: dict[str, Any]
    input_tokens: int
    output_tokens: int
    cost_cents: Cents = read_from("cost")
    seconds: float
    created_at: datetime


class RunResponse(RunSummary):
    reached_hosts: list[str] = Field(description="By its commands, through the sandbox's proxy.")
    refused_hosts: list[str]
    steps: list[StepResponse]


class RunFilter(Query):
    agent_id: UUID = OMITTED
    issue_id: str = omitted(description="An id or an identifier.")
    status: Run.Status = OMITTED


class RunView(Query):
    unmasked: bool = Field(False, description="For owners: show personal data.")


def _describe(actor: Actor, run: Run, unmasked: bool = False) -> dict[str, Any]:
    return vars(run) | {"reason": displayed(actor, run.reason, unmasked=unmasked)}


@get("companies/{company}/heartbeat-runs", list[RunSummary])
def list_runs(actor: Actor, query: RunFilter) -> Mapped:
    """Runs, newest first. A heartbeat that finds no work leaves none."""
    filters = {
        "company": actor.company_id,
        "agent": query.agent_id,
        "issue": query.issue_id and get_issue(actor, query.issue_id, "issueId"),
        "status": query.status,
    }
    rows = Run.objects.filter(
        in_sight_of(actor.member), **{name: value for name, value in filters.items() if value}
    )
    return Mapped(rows.order_by("-created_at"), lambda page: [_describe(actor, run) for run in page])


@get("heartbeat-runs/{run}", RunResponse)
def get_run(actor: Actor, run: Run, query: RunView) -> dict[str, Any]:
    """A run with its steps. Personal data in them is masked."""
    steps = displayed_steps(actor, run.steps.order_by("number"), unmasked=query.unmasked)
    return _describe(actor, run, query.unmasked) | {"steps": steps}


@post("heartbeat-runs/{run}/cancel", RunSummary)
def stop_run(actor: Actor, run: Run) -> dict[str, Any]:
    """End a run. Its issue waits for the person who stopped it."""
    runs.stop_run(actor, run=run)
    return _describe(actor, run)


@post("issues/{issue}/retry", IssueResponse)
def retry_issue(actor: Actor, issue: Issue) -> dict[str, Any]:
    """Let failed, stopped or deferred work go on now."""
    runs.retry(actor, issue=issue)
    issue.refresh_from_db()
    return describe(actor, issue)
