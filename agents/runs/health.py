"""Whether work can be done: a worker is alive, and Beat's ticks reach it."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from agents.models import Process
from company.actions.sweeps import lasting_since
from company.core.disk import DISK_FULL, is_home_full
from company.db.prepared import prepared
from company.db.transactions import atomically
from company.models import JobFailure

SILENCE = timedelta(seconds=20)


@dataclass(frozen=True)
class Health:
    workers: int
    beat: bool
    disk_is_full: bool
    #: Background work that keeps failing: its purpose, and whether it fails as a whole or for single rows.
    failures: dict[str, bool]

    @property
    def fault(self) -> str:
        # First, because a worker that cannot write looks silent.
        if self.disk_is_full:
            return DISK_FULL
        if not self.workers:
            return "No worker is running, so agents cannot work."
        if not self.beat:
            return "Beat has gone silent, so heartbeats and recovery have stopped."
        stopped = ", or ".join(purpose for purpose, is_whole in self.failures.items() if is_whole)
        return stopped and f"Pulseboard cannot {stopped}. The server's log has the cause."


def health() -> Health:
    now = timezone.now()
    # A sign of life from the future was given before the clock was set back.
    recent = Process.objects.filter(seen_at__range=(now - SILENCE, now + SILENCE))
    alive = set(recent.values_list("name", flat=True))
    failures = {purpose: not row for purpose, row in _failing(now - JobFailure.KEPT)}
    return Health(len(alive - {Process.BEAT}), Process.BEAT in alive, is_home_full(), failures)


@prepared
def _failing(since: datetime) -> QuerySet[JobFailure, Any]:
    # The empty row, which stands for the whole, comes last and so wins.
    return lasting_since(since).order_by("purpose", "-row").values_list("purpose", "row")


def report_alive(name: str) -> None:
    with atomically():
        Process.objects.bulk_create(
            [Process(name=name, seen_at=timezone.now())],
            update_conflicts=True,
            unique_fields=["name"],
            update_fields=["seen_at"],
        )
