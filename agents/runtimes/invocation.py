"""One invocation of an outside agent: reserve its cap, let it work, book its cost and end or park its run."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from agents.adapters.config import OutsideConfig
from agents.gateway.payers import wait_for_calls
from agents.llm.calls import reserve_for_run
from agents.models import Agent, Charge, Step
from agents.prompt.news import mark_shown
from agents.runs.interruptions import Park
from agents.runs.live import LiveRun
from agents.runs.outcomes import succeed
from agents.spend.reservations import settle
from agents.tools.approvals import park_for
from agents.workspace.checks import is_being_checked
from agents.workspace.lifecycle import workspace_of
from company.core.threads import stopping
from company.db.prepared import prepared
from company.db.transactions import release_connection
from company.models.lock import company_transaction
from tasks.models import Approval, InboxItem
from tasks.queries import open_items

NAMED_COMMENTS = 100


class Invocation:
    def __init__(self, live: LiveRun, config: OutsideConfig, name: str) -> None:
        self.live, self.config, self.name = live, config, name
        #: The run's `seconds` hold its time up to this moment.
        self.counted_until = time.monotonic()
        self.charge: Charge | None = None
        #: The comments that the agent is being woken for, oldest first.
        self.comment_ids: list[UUID] = []

    @contextmanager
    def beginning(self) -> Iterator[None]:
        """The transaction before the agent starts. The stop switch or a short budget parks the run here."""
        live = self.live
        with live.next_step():
            # A program that has a model can spend only through the gateway, which reserves for each call.
            is_metered = live.agent.model_id and live.agent.adapter == Agent.Adapter.PROCESS
            if (cap := self.config.cap) and not is_metered:
                self.charge = reserve_for_run(live, cap, self.name, self.config.timeout_seconds)
            self.comment_ids = _unanswered_comments(live.member.id, live.issue.id)[::-1]
            mark_shown(live.run)
            yield

    def should_stop(self) -> bool:
        return stopping.is_set() or self.live.should_stop()

    def awaits_check(self) -> bool:
        """The check has a limit of its own, and its wait for a turn is not the agent's doing."""
        try:
            issue = self.live.issue
            workspace = workspace_of(issue) if issue.project_id else None
            return workspace is not None and workspace.root.exists() and is_being_checked(workspace)
        finally:
            release_connection()

    def settle(self, cost: int | None = 0, **tokens: int) -> None:
        """Book the part of `cost` that the agent has not reported itself. None: the rest of its cap."""
        if self.live.agent.model_id:
            wait_for_calls(self.live.run)
        if self.charge is None:
            return
        with company_transaction(self.live.company.id):
            self.charge.refresh_from_db()
            reports = self.live.run.charges.filter(
                state=Charge.State.REPORTED, created_at__gte=self.charge.created_at
            )
            if reported := list(reports.values_list("amount", flat=True)):
                cost, tokens = max((cost or 0) - sum(reported), 0), {}
            settle(self.charge, cost, **tokens)

    def note(self, text: str, state: Step.State = Step.State.OK) -> None:
        """Add to the trace. Call it inside `live.transaction`."""
        self.live.add_step(Step.Kind.NOTE, name=self.name, text=text, state=state, seconds=self.lap())

    @property
    def uncounted_seconds(self) -> float:
        return max(time.monotonic() - self.counted_until, 0)

    def lap(self) -> float:
        """The time since the last lap, for a step to add to the run's."""
        seconds, self.counted_until = self.uncounted_seconds, time.monotonic()
        return seconds

    def end(self, answer: str = "") -> None:
        """The agent has returned. The run is parked if one of its tool calls awaits approval."""
        live = self.live
        with live.transaction():
            if answer:
                self.note(answer)
            if awaited := _awaited_approvals(live.member.id, live.issue.id):
                raise park_for(awaited[0])
            succeed(live.run, "returned")

    def pause(self) -> Park:
        """The interruption for an invocation that `should_stop` cut short."""
        why = "Its worker shut down." if stopping.is_set() else "A person paused it."
        return Park(why, until=timezone.now())


@prepared
def _unanswered_comments(agent_id: UUID, issue_id: UUID) -> QuerySet[InboxItem, Any]:
    items = open_items(agent_id).filter(issue=issue_id, comment__isnull=False)
    return items.order_by("-id").values_list("comment", flat=True)[:NAMED_COMMENTS]


@prepared
def _awaited_approvals(agent_id: UUID, issue_id: UUID) -> QuerySet[Approval]:
    asked = Approval.objects.filter(issue=issue_id, requester=agent_id, kind=Approval.Kind.TOOL)
    return asked.filter(status=Approval.Status.PENDING).order_by("created_at")[:1]
