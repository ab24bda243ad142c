"""Whom a call through the gateway is booked to: a run of the agent's, or else the agent alone."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from agents.gateway.protocols.base import Fault
from agents.models import Agent, Charge, ModelProfile, Run, Step
from agents.runs.interruptions import Failure, Interruption, Park, RunOver
from agents.runs.limits import require_within_limits
from agents.runs.live import LiveRun
from agents.spend.reservations import for_a_call
from company.access.actor import Actor
from company.access.vault import scrub
from company.core.errors import AgainstRule, Malformed
from company.core.money import from_dollars
from company.core.threads import stopping
from company.db.prepared import prepared
from company.db.transactions import release_connection
from company.models import Member
from company.models.lock import company_transaction
from company.web.api.callers import RUN_HEADER
from tasks.models import Issue, Wait

#: Parking ends a program, so a call waits for room first. Programs give up on a silent call after 300 s.
PATIENCE_SECONDS = 120.0
#: A reply that nobody waits for any more is still read for this long, to learn what it cost.
DRAIN_SECONDS = 10
#: Failed calls in a row, of the kinds that are handed back to the program.
MOST_FAILURES = 12
#: Where a worker puts the id of a program's model in the WSGI environment. No header can set it.
MODEL_VARIABLE = "pulseboard.model"
_STATUSES = {Wait.BUDGET: 402, Wait.RETRY: 503, Wait.MODEL: 424}


def payer_for(actor: Actor, model_id: UUID | None = None) -> "ProgramRun | NoRun":
    """`model_id` is the model that a program was started with, which need not be its agent's by now."""
    [agent] = _agent(actor.member.id)
    if model_id and model_id != agent.model_id:
        agent.model = ModelProfile.objects.filter(pk=model_id, company=agent.company_id).first()
    if agent.model is None:
        raise AgainstRule(f"{agent} has no model, so the gateway has none to call. Set its modelId.")
    runs = list(_running(agent.pk)) if agent.adapter != Agent.Adapter.LLM else []
    if actor.run_id:
        runs = [run for run in runs if run.id == actor.run_id]
        if not runs:
            raise RunOver
    if len(runs) > 1:
        raise Malformed(
            f"{agent} has several runs at the moment, so name this one in the header {RUN_HEADER}."
        )
    if not runs:
        return NoRun(agent, next(iter(_latest_held(actor.holder)), None))
    runs[0].agent = agent
    return ProgramRun(runs[0])


class ProgramRun(LiveRun):
    """A run as one of its calls sees it. Others may be under way, and its worker is watching the program."""

    patience = PATIENCE_SECONDS

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        if own_cap := self.agent.adapter_config.get("maxCostUsd"):
            self.cap = min(self.cap, from_dollars(own_cap))
        #: When the run was found to be parked or ended, though no person had stopped it.
        self.ended_at: float | None = None

    @contextmanager
    def next_step(self) -> Iterator[None]:
        with super().next_step():
            under_way = list(_calls_under_way(self.run.id, self.company.id))
            self.reserved = sum(under_way)
            require_within_limits(self.run, len(under_way))
            yield

    def should_stop(self) -> bool:
        """Only a person's stop breaks a call off at once, since that leaves its cost a guess."""
        if not super().should_stop():
            return False
        try:
            [(status, self.company.paused, self.member.paused)] = _switches(self.run.id)
        finally:
            release_connection()
        self.ended_at = self.ended_at or time.monotonic()
        return status == Run.Status.CANCELLED or self.company.paused or self.member.paused

    def add_step(self, kind: Step.Kind, *, totals: dict[str, Any] | None = None, **fields: Any) -> Step:
        # The worker counts the run's time, and calls overlap.
        return super().add_step(kind, totals={"seconds": self.run.seconds} | (totals or {}), **fields)

    def set_doing(self, words: str) -> None:
        """The card goes on saying that the program runs."""

    def note_failure(self, why: str) -> None:
        """A program that sends the same bad request again and again is stopped."""
        steps = self.run.steps.exclude(kind=Step.Kind.NOTE, state=Step.State.OK).order_by("-number")
        with self.transaction():
            latest = list(steps.values_list("kind", flat=True)[:MOST_FAILURES])
            if latest == [Step.Kind.NOTE] * MOST_FAILURES:
                raise Failure(f"Its last {MOST_FAILURES} calls to its model failed. {why}")

    def fault(self) -> Fault:
        """Why the run makes no more calls."""
        [(reason, waits_for)] = Run.objects.filter(pk=self.run.id).values_list("reason", "parked_for")
        return Fault(402 if waits_for == Wait.BUDGET else 403, f"This run has been stopped. {reason}".strip())


class NoRun:
    """Its calls count against the budgets above the issue that it holds, if any, and leave no steps."""

    run, ended_at = None, None
    cap = reserved = 0
    patience = PATIENCE_SECONDS

    def __init__(self, agent: Agent, issue: Issue | None) -> None:
        self.agent, self.member, self.company, self.issue = agent, agent.member, agent.member.company, issue
        self._interruption: Interruption = Interruption()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """With no run to park, an interruption ends only the call."""
        with company_transaction(self.company.id):
            try:
                yield
            except Interruption as raised:
                self._interruption = raised
            else:
                return
        raise RunOver

    @contextmanager
    def next_step(self) -> Iterator[None]:
        with self.transaction():
            if self._is_paused():
                raise Fault(403, f"{self.agent} is paused.")
            if stopping.is_set():
                raise Fault(503, "The server is shutting down. Ask again when it is back.")
            yield

    def should_stop(self) -> bool:
        try:
            return self._is_paused()
        finally:
            release_connection()

    def _is_paused(self) -> bool:
        [(self.company.paused, self.member.paused)] = _pauses(self.member.id)
        return self.company.paused or self.member.paused

    def add_step(self, kind: Step.Kind, **fields: Any) -> None:
        pass

    def scrub(self, value: Any) -> Any:
        return scrub(self.company, value)

    def set_doing(self, words: str) -> None:
        pass

    def note_failure(self, why: str) -> None:
        pass

    def fault(self) -> Fault:
        if isinstance(park := self._interruption, Park):
            return Fault(_STATUSES.get(park.waits_for, 503), park.why)
        return Fault(400, str(self._interruption))


def wait_for_calls(run: Run) -> None:
    """For a program that has ended: the calls that it left behind get into the books before its run ends."""
    deadline = time.monotonic() + DRAIN_SECONDS + 2
    while _calls_under_way(run.id, run.company_id) and time.monotonic() < deadline:
        release_connection()
        time.sleep(0.1)


@prepared
def _agent(agent_id: UUID) -> QuerySet[Agent]:
    return Agent.objects.select_related("member__company", "model").filter(pk=agent_id)


@prepared
def _running(agent_id: UUID) -> QuerySet[Run]:
    return Run.objects.select_related("issue").filter(
        agent=agent_id, finished_at=None, status=Run.Status.RUNNING
    )


@prepared
def _latest_held(holder: UUID | None) -> QuerySet[Issue]:
    return Issue.objects.filter(holder=holder).order_by("-updated_at")[:1]


@prepared
def _calls_under_way(run_id: UUID, company_id: UUID) -> QuerySet[Charge, int]:
    calls = Charge.objects.filter(for_a_call(company_id), run=run_id, state=Charge.State.RESERVED)
    return calls.values_list("reserved", flat=True)


@prepared
def _switches(run_id: UUID) -> QuerySet[Run, Any]:
    return Run.objects.filter(pk=run_id).values_list("status", "company__paused", "agent__member__paused")


@prepared
def _pauses(member_id: UUID) -> QuerySet[Member, Any]:
    return Member.objects.filter(pk=member_id).values_list("company__paused", "paused")
