"""A run while a worker executes it. Every write that the run makes passes through here."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from agents.models import Run, Step
from agents.runs.interruptions import Interruption, Park, RunOver, Superseded
from agents.runs.outcomes import actor_of
from company.access.actor import Actor
from company.access.vault import scrub
from company.core.threads import stopping
from company.db.prepared import prepared
from company.db.rows import insert, store
from company.db.transactions import in_transaction, release_connection
from company.models.lock import company_transaction

#: The gateway writes to a run too, from other threads and processes.
_COUNTS = ("step_count", "seconds", "model_calls", "fallback_calls", "deferrals")


@prepared
def _state_if_leased(run_id: UUID, token: UUID | None) -> QuerySet[Run, Any]:
    # An overdue lease is good until recovery, under the company's lock, takes its token away.
    leased = Run.objects.filter(pk=run_id, lease_token=token, status=Run.Status.RUNNING)
    switches = ("company__paused", "agent__member__paused")
    return leased.values_list("issue__last_holder", "cost", "company__secrets_version", *switches, *_COUNTS)


def fenced_actor(run: Run) -> Actor:
    """The run's actor for use outside `LiveRun.transaction`. Its actions fail once the lease is lost."""
    token = run.lease_token

    def require_lease() -> None:
        rows = _state_if_leased(run.id, token)
        if not rows or _is_superseded(run, last_holder=rows[0][0]):
            raise RunOver

    return replace(actor_of(run), fence=require_lease)


def _is_superseded(run: Run, last_holder: UUID | None) -> bool:
    return run.kind == Run.Kind.WORK and last_holder != run.id


class LiveRun:
    #: The built-in loop makes one call at a time, and parks when that has to wait.
    reserved, patience = 0, 0.0

    def __init__(self, run: Run) -> None:
        self.run, self.agent, self.issue = run, run.agent, run.issue
        self.member, self.company = run.agent.member, run.agent.member.company
        #: For use inside `transaction` and `next_step`, which have checked the lease.
        self.actor = actor_of(run)
        #: Only a run that was parked before can have asked for an approval already.
        self.may_await_approval = run.step_count > 0
        self.cap = self.agent.run_cap
        self._token = run.lease_token

    @property
    def is_running(self) -> bool:
        return self.run.status == Run.Status.RUNNING

    @contextmanager
    def transaction(self, *, obeys_pause: bool = False) -> Iterator[None]:
        """A transaction that opens only while the lease holds. An interruption takes effect inside it."""
        with company_transaction(self.company.id, reads_first=True):
            interruption = self._pending_interruption(obeys_pause)
            if interruption is None:
                try:
                    yield
                except Interruption as raised:
                    interruption = raised
            if interruption:
                interruption.apply(self.run)
        if interruption:
            raise RunOver

    def next_step(self) -> AbstractContextManager[None]:
        """As `transaction`, for starting something new: the stop switch and a shutdown park the run here."""
        return self.transaction(obeys_pause=True)

    def should_stop(self) -> bool:
        """For slow work to poll: true once the run is paused, stopped or superseded."""
        try:
            return self._pending_interruption(obeys_pause=True, obeys_shutdown=False) is not None
        except RunOver:
            return True
        finally:
            release_connection()

    def _pending_interruption(self, obeys_pause: bool, obeys_shutdown: bool = True) -> Interruption | None:
        rows = _state_if_leased(self.run.id, self._token)
        if not rows:
            raise RunOver
        company, member = self.company, self.member
        last_holder, self.run.cost, company.secrets_version, company.paused, member.paused = rows[0][:5]
        if in_transaction():
            vars(self.run).update(zip(_COUNTS, rows[0][5:], strict=True))
        if _is_superseded(self.run, last_holder):
            return Superseded()
        if obeys_pause and (company.paused or member.paused):
            return Park("A person paused it.", until=timezone.now())
        if obeys_pause and obeys_shutdown and stopping.is_set():
            return Park("Its worker shut down.", until=timezone.now())
        return None

    def add_step(
        self, kind: Step.Kind, *, text: str = "", totals: dict[str, Any] | None = None, **fields: Any
    ) -> Step:
        """Store the next step, and any of the run's `totals` with it. Call it inside `transaction`."""
        run = self.run
        step = insert(Step(run=run, number=run.step_count + 1, kind=kind, text=self.scrub(text), **fields))
        store(run, step_count=step.number, **{"seconds": run.seconds + step.seconds} | (totals or {}))
        return step

    def scrub(self, value: Any) -> Any:
        return scrub(self.company, value)

    def set_doing(self, words: str) -> None:
        """Show on the board what the run is doing. Call it inside `transaction`."""
        if self.run.kind == Run.Kind.WORK and self.issue.holder == self.run.id and words != self.issue.doing:
            store(self.issue, doing=words)
