"""One turn of an outside agent: its cap is reserved, it works, its cost is booked and its run goes on."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.utils import timezone

from agents.actions.spend import settle
from agents.briefing.news import mark_shown
from agents.llm.calls import reserve_for_run
from agents.models import Charge, Run, Step
from agents.runs import worker
from agents.runs.endings import succeed
from agents.runs.interruptions import Park
from agents.runs.live import LiveRun
from agents.runtimes.config import OutsideConfig
from company.db import writing
from tasks.actions.approvals import approver_of
from tasks.models import Approval, InboxItem, Issue, Wait
from tasks.queries import open_items


class Turn:
    def __init__(self, live: LiveRun, config: OutsideConfig, name: str) -> None:
        self.live, self.config, self.name = live, config, name
        self.started = time.monotonic()
        self.charge: Charge | None = None
        #: What the agent is being woken for, oldest first.
        self.news: list[InboxItem] = []

    @contextmanager
    def beginning(self) -> Iterator[None]:
        """The transaction before the agent starts. The stop switch or a short budget parks the run here."""
        live = self.live
        with live.next_step():
            if cap := self.config.cap:
                self.charge = reserve_for_run(live, cap, self.name, self.config.timeout_seconds)
            self.news = list(open_items(live.member).filter(issue=live.issue).order_by("id"))
            if self.news:
                mark_shown(live.run)
            yield

    def should_stop(self) -> bool:
        return worker.stopping.is_set() or self.live.should_stop()

    def settle(self, cost: int | None = 0, **tokens: int) -> None:
        """Book the part of `cost` that the agent has not reported itself. None: the rest of its cap."""
        if self.charge is None:
            return
        with writing(self.live.company.id):
            self.charge.refresh_from_db()
            reports = self.live.run.charges.filter(
                state=Charge.State.REPORTED, created_at__gte=self.charge.created_at
            )
            if reported := list(reports.values_list("amount", flat=True)):
                cost, tokens = max((cost or 0) - sum(reported), 0), {}
            settle(self.charge, cost, **tokens)

    def note(self, text: str, state: Step.State = Step.State.OK) -> None:
        """Add to the trace. Call it inside `live.writing`."""
        now = time.monotonic()
        self.live.add_step(Step.Kind.NOTE, name=self.name, text=text, state=state, seconds=now - self.started)
        self.started = now

    def end(self, answer: str = "") -> None:
        """The agent has returned. If a call of its waits for a person, the run waits too."""
        live = self.live
        with live.writing():
            if answer:
                self.note(answer)
            if self.owes_work() and (approval := self._awaited_approval()):
                why = f"It needs approval to use {approval.payload['tool']}."
                raise Park(why, None, Wait.APPROVAL, approver_of(approval), approval)
            succeed(live.run, "returned")

    def pause(self) -> Park:
        """What becomes of a turn that was cut short by `should_stop`."""
        why = "Its worker shut down." if worker.stopping.is_set() else "A person paused it."
        return Park(why, until=timezone.now())

    def owes_work(self) -> bool:
        run = self.live.run
        return run.kind == Run.Kind.REPLY or Issue.objects.filter(pk=run.issue_id, holder=run.id).exists()

    def _awaited_approval(self) -> Approval | None:
        asked = self.live.issue.approvals.filter(requester=self.live.member, kind=Approval.Kind.TOOL)
        return asked.filter(status=Approval.Status.PENDING).order_by("created_at").first()
