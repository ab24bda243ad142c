"""What other trackers call their statuses and priorities."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import TypeVar

from agents.backlog.columns import plain
from agents.backlog.sheet import Field, Format, Row
from tasks.models import ENDED, Priority, Status

T = TypeVar("T")


def _by_name(names: Mapping[T, str]) -> dict[str, T]:
    return {name.replace(" ", ""): value for value, each in names.items() for name in each.split(", ")}


_STATUSES = _by_name(
    {
        Status.BACKLOG: "backlog, triage, icebox, deferred, later, someday, idea, draft, pinned",
        Status.TODO: "to do, open, opened, new, reopened, ready, planned, not started, unstarted, "
        "selected for development",
        Status.IN_PROGRESS: "in progress, started, doing, active, in development, wip, hooked",
        Status.IN_REVIEW: "in review, review, code review, peer review, under review, needs review, "
        "ready for review, qa, in qa, testing, in testing, patch available",
        Status.BLOCKED: "blocked, on hold, waiting, impeded",
        Status.DONE: "done, closed, resolved, complete, completed, fixed, finished, released, shipped",
        Status.CANCELLED: "cancelled, canceled, duplicate, wont do, wont fix, rejected, declined, invalid, "
        "obsolete, abandoned, not planned, cannot reproduce, not a bug, not a problem",
    }
)
_PRIORITIES = _by_name(
    {
        Priority.CRITICAL: "critical, highest, urgent, blocker, immediate, p0, 0",
        Priority.HIGH: "high, major, important, p1, 1",
        Priority.MEDIUM: "medium, normal, no priority, none, p2, 2",
        Priority.LOW: "low, lowest, minor, trivial, p3, p4, p5, 3, 4, 5",
    }
)
_LINEAR_NUMBERS = {"0": "none", "1": "urgent", "2": "high", "3": "medium", "4": "low"}
_NO = ("", "false", "no", "n", "0", "none", "null")


@lru_cache(maxsize=1024)
def _word(text: str) -> str:
    return plain(text).replace(" ", "")


def status_of(row: Row) -> Status:
    """By its name or, if that is a team's own, by what else the row says."""
    status = _STATUSES.get(_word(row.first(Field.STATUS))) or _STATUSES.get(_word(row.first(Field.CATEGORY)))
    if status is None and _is_set(row, Field.CANCELLED):
        return Status.CANCELLED
    if status is None:
        status = Status.DONE if _is_set(row, Field.ENDED) else Status.BACKLOG
    was_dropped = _STATUSES.get(_word(row.first(Field.RESOLUTION))) == Status.CANCELLED
    return Status.CANCELLED if status == Status.DONE and was_dropped else status


def priority_of(row: Row, format: Format) -> Priority:
    text = re.sub(r"[.,]0+$", "", row.first(Field.PRIORITY))
    if format == Format.LINEAR:
        text = _LINEAR_NUMBERS.get(text, text)
    # As in "2 - High", where the word says more than the number.
    words = [_word(text), *reversed(plain(text).split())]
    return next((_PRIORITIES[word] for word in words if word in _PRIORITIES), Priority.MEDIUM)


def is_deleted(row: Row) -> bool:
    if _is_set(row, Field.DELETED) or _word(row.first(Field.STATUS)) in ("tombstone", "deleted", "trashed"):
        return True
    # Linear archives what is deleted, and also finished work after a while.
    return _is_set(row, Field.ARCHIVED) and status_of(row) not in ENDED


def _is_set(row: Row, field: Field) -> bool:
    return any(_word(value) not in _NO for value in row.all(field))
