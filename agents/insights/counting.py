"""Brings the stored totals up to date with the runs and the activity since they were last counted."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any
from uuid import UUID

from django.db.models import Exists, OuterRef, Q
from django.db.models.functions import Coalesce

from agents.models import Bookmark, DailyCounts, Run, Stint
from agents.models.figures import Counts
from company.actions.sweeps import sweep
from company.db.transactions import atomically
from company.models import Activity, Company, Member
from tasks.models import ENDED, Status

COUNTERS = [each.name for each in Counts._meta.fields if each.name != "day"]
#: Runs and activity in one turn. Small, so that agents' writes never wait long.
BATCH = 300
_VERBS = ("issue.moved", "issue.assigned", "issue.escalated", "issue.handed_over")


@dataclass
class History:
    """Reads what happened to one issue, in order, and credits each event to the agent that had it then."""

    issue_id: UUID
    #: The role of each of the company's agents.
    agents: dict[UUID, UUID]
    stints: dict[UUID, Stint] = field(default_factory=dict)
    taken_at: dict[UUID, datetime] = field(default_factory=dict)
    worker: Stint | None = None
    finisher: Stint | None = None

    def add_run(self, run: Any) -> None:
        stint = self._stint_of(run.agent_id, run.created_at)
        stint.model_calls += run.model_calls
        stint.fallback_calls += run.fallback_calls
        if run.kind == Run.Kind.WORK:
            stint.steps += run.step_count
            self._take(run.agent_id, run.created_at)

    def add_activity(self, event: Any) -> None:
        to = event.details.get("to")
        if event.verb == "issue.moved":
            self._move(event, to)
        elif self.worker and (event.verb != "issue.escalated" or event.actor_id == self.worker.agent_id):
            if event.verb != "issue.assigned" and UUID(to) not in self.agents:
                self.worker.handed = 1
            if to != str(self.worker.agent_id):
                self.worker = None

    def _move(self, event: Any, to: str) -> None:
        if event.details["was"] == Status.DONE and to not in ENDED and self.finisher:
            self.finisher.reopened, self.finisher = 1, None
        if to == Status.IN_PROGRESS and event.actor_id in self.agents:
            # An agent that polls by itself has no runs.
            self._take(event.actor_id, event.created_at)
        elif to == Status.DONE and self.worker:
            self.finisher, self.worker = self.worker, None
            if not self.finisher.finished:
                took = event.created_at - self.taken_at[self.finisher.agent_id]
                self.finisher.finished, self.finisher.seconds_to_done = 1, round(took.total_seconds())

    def _take(self, agent_id: UUID, moment: datetime) -> None:
        self.worker = self._stint_of(agent_id, moment)
        self.worker.taken = 1
        self.taken_at.setdefault(agent_id, moment)

    def _stint_of(self, agent_id: UUID, moment: datetime) -> Stint:
        if agent_id not in self.stints:
            self.stints[agent_id] = Stint(
                issue_id=self.issue_id, agent_id=agent_id, role_id=self.agents[agent_id], day=moment.date()
            )
        return self.stints[agent_id]


def count_all() -> None:
    bookmark = Bookmark.objects.filter(company=OuterRef("pk"))
    marked = Company.objects.annotate(
        activity_mark=Coalesce(bookmark.values("counted_activity"), 0),
        run_mark=Coalesce(bookmark.values("counted_runs"), "created_at"),
    )
    activity = Activity.objects.filter(company=OuterRef("pk"), id__gt=OuterRef("activity_mark"))
    runs = Run.objects.filter(company=OuterRef("pk"), finished_at__gt=OuterRef("run_mark"))
    behind = marked.filter(Q(Exists(activity)) | Q(Exists(runs)))
    sweep("count a company's work", behind, _catch_up, locked=False, company="pk")


def _catch_up(company: Company) -> None:
    while count_some(company.id):
        pass


def count_some(company_id: UUID) -> bool:
    """Count one batch of what is new. True if there may be more."""
    with atomically():
        # Writes to a company commit in the order of their ids and times, so nothing lands behind a bookmark.
        bookmark, _ = Bookmark.objects.select_for_update().get_or_create(company_id=company_id)
        activity = Activity.objects.filter(company=company_id, id__gt=bookmark.counted_activity)
        events = list(activity.order_by("id").values_list("id", "verb", "issue_id")[:BATCH])
        ended = Run.objects.filter(company=company_id, finished_at__isnull=False).order_by("finished_at")
        new = ended.filter(finished_at__gt=bookmark.counted_runs) if bookmark.counted_runs else ended
        runs = list(new.values_list("finished_at", "issue")[:BATCH])
        issues = {issue for _, verb, issue in events if verb in _VERBS} | {issue for _, issue in runs}
        if len(runs) == BATCH:
            issues.update(ended.filter(finished_at=runs[-1][0]).values_list("issue", flat=True))
        if issues:
            _replace_stints(company_id, issues, _stints_of(company_id, issues))
        if events or runs:
            bookmark.counted_activity = events[-1][0] if events else bookmark.counted_activity
            bookmark.counted_runs = runs[-1][0] if runs else bookmark.counted_runs
            bookmark.save(update_fields=["counted_activity", "counted_runs"])
    return BATCH in (len(events), len(runs))


def _stints_of(company_id: UUID, issues: Iterable[Any]) -> list[Stint]:
    members = Member.objects.filter(company=company_id, kind=Member.Kind.AGENT)
    agents = dict(members.values_list("id", "role"))
    of_runs = ("agent_id", "kind", "step_count", "model_calls", "fallback_calls")
    on_board = Run.objects.filter(issue__in=issues).exclude(kind=Run.Kind.CHAT)
    runs = on_board.values_list("issue_id", "created_at", *of_runs, named=True)
    activity = Activity.objects.filter(issue_id__in=issues, verb__in=_VERBS).order_by("id")
    events = activity.values_list("issue_id", "created_at", "verb", "actor_id", "details", named=True)
    histories = {issue_id: History(issue_id, agents) for issue_id in issues}
    rows: list[Any] = [*runs, *events]
    for row in sorted(rows, key=lambda row: row.created_at):
        history = histories[row.issue_id]
        (history.add_activity if hasattr(row, "verb") else history.add_run)(row)
    return [stint for history in histories.values() for stint in history.stints.values()]


def _replace_stints(company_id: UUID, issues: Iterable[Any], stints: list[Stint]) -> None:
    """Each day's totals change by the difference, so counting an issue twice is harmless."""
    outdated = Stint.objects.filter(issue__in=issues)
    changes: dict[tuple[date, UUID], Counter[str]] = defaultdict(Counter)
    for sign, group in ((-1, list(outdated)), (1, stints)):
        for stint in group:
            counts = {name: sign * getattr(stint, name) for name in COUNTERS}
            for subject in (stint.agent_id, stint.role_id, company_id):
                changes[stint.day, subject].update(counts)
    outdated.delete()
    Stint.objects.bulk_create(stints)
    stored = DailyCounts.objects.filter(
        day__in={day for day, _ in changes}, subject__in={subject for _, subject in changes}
    )
    for day, subject, *values in stored.values_list("day", "subject", *COUNTERS):
        if (day, subject) in changes:
            changes[day, subject].update(dict(zip(COUNTERS, values, strict=True)))
    DailyCounts.objects.bulk_create(
        [
            DailyCounts(company_id=company_id, day=day, subject=subject, **totals)
            for (day, subject), totals in changes.items()
        ],
        update_conflicts=True,
        unique_fields=["subject", "day"],
        update_fields=COUNTERS,
    )
