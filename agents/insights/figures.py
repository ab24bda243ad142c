"""The figures that say how well agents work: by agent, by role and by period."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from datetime import UTC, date, datetime, time, timedelta
from typing import Any
from uuid import UUID

from django.db.models import Sum
from django.utils import timezone

from agents.insights.counting import COUNTERS, count_some
from agents.models import DailyCounts, DailySpend
from company.models import Member
from company.money import DOLLAR, in_words

LONGEST_PERIOD = 365


@dataclass(frozen=True)
class Totals:
    taken: int = 0
    finished: int = 0
    handed: int = 0
    reopened: int = 0
    seconds_to_done: int = 0
    steps: int = 0
    model_calls: int = 0
    fallback_calls: int = 0
    cost: int = 0

    @classmethod
    def of(cls, parts: Iterable["Totals"]) -> "Totals":
        every = list(parts)
        return cls(*(sum(getattr(part, each.name) for part in every) for each in fields(cls)))


@dataclass(frozen=True)
class Column:
    """A figure: a total, or one total divided by another."""

    name: str
    title: str
    meaning: str
    dividend: str
    divisor: str
    wording: Callable[[float], str]
    unit: int = 1

    @property
    def is_share(self) -> bool:
        return self.wording is _percent

    def value(self, totals: Totals) -> float | None:
        divisor = getattr(totals, self.divisor) if self.divisor else 1
        return getattr(totals, self.dividend) / divisor / self.unit if divisor else None

    def words(self, totals: Totals) -> str:
        value = self.value(totals)
        return "–" if value is None else self.wording(value)


def _percent(share: float) -> str:
    return "<1%" if 0 < share < 0.005 else f"{share:.0%}"


def _duration(seconds: float) -> str:
    for unit, size in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= size * 1.5:
            return f"{seconds / size:.1f} {unit}"
    return f"{seconds:.0f} s"


def _dollars(amount: float) -> str:
    return in_words(round(amount * DOLLAR))


COLUMNS = (
    Column(
        "issues_taken",
        "Issues taken",
        "An issue counts once for each agent that took it",
        "taken",
        "",
        "{:,.0f}".format,
    ),
    Column(
        "finished_ratio", "Finished", "Share of the issues taken that got done", "finished", "taken", _percent
    ),
    Column(
        "steps_per_issue",
        "Steps per issue",
        "Steps of work for each issue taken",
        "steps",
        "taken",
        "{:.1f}".format,
    ),
    Column(
        "cost_per_finished_usd",
        "Cost per finished issue",
        "All spend, divided by the issues finished",
        "cost",
        "finished",
        _dollars,
        DOLLAR,
    ),
    Column(
        "time_to_done_seconds",
        "Time to done",
        "Mean time from taking an issue until it is done",
        "seconds_to_done",
        "finished",
        _duration,
    ),
    Column(
        "handed_ratio",
        "Handed to a person",
        "Share of the issues taken that went to a person",
        "handed",
        "taken",
        _percent,
    ),
    Column(
        "reopened_ratio",
        "Reopened",
        "Share of the finished issues that were opened again",
        "reopened",
        "finished",
        _percent,
    ),
    Column(
        "fallback_ratio",
        "Fallback use",
        "Share of model calls that the fallback answered",
        "fallback_calls",
        "model_calls",
        _percent,
    ),
)


@dataclass(frozen=True)
class Period:
    """The last so many days in UTC, today included."""

    days: int = 30

    @property
    def first_day(self) -> date:
        return timezone.now().date() - timedelta(days=self.days - 1)

    @property
    def start(self) -> datetime:
        return datetime.combine(self.first_day, time(), UTC)

    @property
    def days_per_bar(self) -> int:
        return 1 if self.days <= 31 else 7


@dataclass(frozen=True)
class Figures:
    by_agent: dict[Member, Totals]
    #: Includes what the code spent for the company, such as on routing.
    whole: Totals

    @property
    def by_role(self) -> dict[str, Totals]:
        parts = defaultdict(list)
        for member, totals in self.by_agent.items():
            parts[str(member.role)].append(totals)
        return {role: Totals.of(parts[role]) for role in sorted(parts)}


def read_figures(company_id: UUID, period: Period) -> Figures:
    """An agent that has left is listed only if it worked in the period."""
    count_some(company_id)
    totals = _summed("agent", company=company_id, day__gte=period.first_day)
    agents = Member.objects.filter(company=company_id, kind=Member.Kind.AGENT).select_related("role")
    listed = [member for member in agents.order_by("handle") if member.is_active or member.id in totals]
    return Figures({member: totals.get(member.id, Totals()) for member in listed}, Totals.of(totals.values()))


def over_time(company_id: UUID, period: Period, agents: Iterable[Member] | None = None) -> dict[date, Totals]:
    """By the first day of each bar of a chart. Call it after `read_figures`, which counts what is new."""
    first, width = period.first_day, period.days_per_bar
    whose = {} if agents is None else {"agent__in": [member.id for member in agents]}
    daily = _summed("day", company=company_id, day__gte=first, **whose)
    starts = [first + timedelta(days=offset) for offset in range(0, period.days, width)]
    return {
        start: Totals.of(daily.get(start + timedelta(days=offset), Totals()) for offset in range(width))
        for start in starts
    }


def _summed(by: str, **where: Any) -> dict[Any, Totals]:
    counts = DailyCounts.objects.filter(**where).values_list(by).annotate(*map(Sum, COUNTERS))
    sums = {key: dict(zip(COUNTERS, map(int, values), strict=True)) for key, *values in counts}
    for key, amount in DailySpend.objects.filter(**where).values_list(by).annotate(Sum("amount")):
        sums.setdefault(key, {})["cost"] = int(amount)
    return {key: Totals(**values) for key, values in sums.items()}
