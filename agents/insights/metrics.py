"""The figures, the queue and the wake-up delay in Prometheus's text format."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from math import ceil

from django.db.models import Sum
from django.utils import timezone
from prometheus_client import generate_latest
from prometheus_client.metrics_core import Metric

from agents.insights.columns import COLUMNS, Totals
from agents.insights.figures import Period, read_figures
from agents.models import Run
from agents.routing.queries import accuracy
from company.models import Company, Member
from tasks.models import Tally

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
#: The wake-up delay is that of the latest runs, up to so many and so old.
LATEST_RUNS, RECENTLY = 500, timedelta(hours=1)


@dataclass(frozen=True)
class Reading:
    name: str
    meaning: str
    value: float | None
    labels: dict[str, str]


@dataclass(frozen=True)
class _Collector:
    families: Iterable[Metric]

    def collect(self) -> Iterable[Metric]:
        return self.families


def exposition(companies: Iterable[Company], period: Period) -> bytes:
    """All are gauges: a figure covers a period that moves, so it can fall."""
    families: dict[str, Metric] = {}
    for company in companies:
        for reading in [*_figures(company, period), *_queue(company), *_wake_delays(company)]:
            name = f"pulseboard_{reading.name}"
            if name not in families:
                families[name] = Metric(name, reading.meaning, "gauge")
            if reading.value is not None:
                families[name].add_sample(
                    name, {"company": company.issue_prefix, **reading.labels}, reading.value
                )
    return generate_latest(_Collector(families.values()))


def _figures(company: Company, period: Period) -> Iterator[Reading]:
    figures = read_figures(company.id, period)
    yield from _columns("", figures.whole, {})
    for role, totals in figures.by_role.items():
        yield from _columns("role_", totals, {"role": role.display_name})
    for member, totals in figures.by_agent.items():
        labels = {"agent": member.name, "agent_id": str(member.id), "role": str(member.role)}
        yield from _columns("agent_", totals, labels)
    routed = accuracy(company.id, period.start).overall
    yield Reading(
        "routing_accuracy_ratio", "Share of routed issues that no person reassigned", routed.share_right, {}
    )


def _columns(scope: str, totals: Totals, labels: dict[str, str]) -> Iterator[Reading]:
    for column in COLUMNS:
        yield Reading(scope + column.name, column.meaning, column.value(totals), labels)


def _queue(company: Company) -> Iterator[Reading]:
    now = timezone.now()
    running = Run.objects.filter(company=company, status=Run.Status.RUNNING).count()
    due = Member.objects.filter(company=company, wake_at__lte=now, paused=False, company__paused=False)
    waits = [now - since for since in due.values_list("wake_at", flat=True) if since]
    yield Reading("runs_live", "Runs that a worker is executing", running, {})
    yield Reading("queue_depth", "Agents that have been woken and wait for a worker", len(waits), {})
    longest = max(waits, default=timedelta()).total_seconds()
    yield Reading("queue_oldest_seconds", "How long the first agent in the queue has waited", longest, {})
    for status, count in Tally.objects.filter(company=company).values_list("status").annotate(Sum("issues")):
        yield Reading("issues", "Issues on the board", count, {"status": status})


def _wake_delays(company: Company) -> Iterator[Reading]:
    recent = Run.objects.filter(company=company, created_at__gt=timezone.now() - RECENTLY)
    times = recent.order_by("-created_at").values_list("woken_at", "created_at")[:LATEST_RUNS]
    delays = sorted((started - woken).total_seconds() for woken, started in times if woken)
    for percentile in (50, 95, 100):
        delay = delays[ceil(len(delays) * percentile / 100) - 1] if delays else None
        meaning = "Time from an event to the start of the run that it woke"
        yield Reading("wake_delay_seconds", meaning, delay, {"percentile": str(percentile)})
