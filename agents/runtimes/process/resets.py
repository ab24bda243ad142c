"""Reading a program's words about a subscription's limit."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from dateutil import parser, tz

_LIMIT = re.compile(
    r"usage.limit|(hit|reached) your .{0,30}limit|limit reached|exhausted your"
    r"|quota (is |has been )?exceeded",
    re.I,
)
_MOMENT = re.compile(r"(?:try again at|resets?(?: at| on)?) ([^.(|·]{1,40}?[ap]m)(?: \(([\w/+-]+)\))?", re.I)
_DURATION = re.compile(r"(?:again|resets?|retry) (?:after|in) ((?:[\d.]+ ?[dhms][a-z]*,? ?(?:and )?)+)", re.I)
_TIMESTAMP = re.compile(r'(?:\||resets_?at"?: ?"?)(\d{10}\b|\d{4}-[\d-]{5}T[\d:.]+(?:Z|[+-][\d:]+))', re.I)
_SECONDS = {"d": 86_400, "h": 3600, "m": 60, "s": 1}


def tells_of_limit(failure: str) -> bool:
    return bool(_LIMIT.search(failure))


def reset_in(failure: str, now: datetime) -> datetime | None:
    """When it says that the limit resets. A time of day with no zone is taken as UTC."""
    with suppress(ValueError, OverflowError):
        if found := _TIMESTAMP.search(failure):
            stamp = found[1]
            return datetime.fromtimestamp(int(stamp), UTC) if stamp.isdigit() else parser.isoparse(stamp)
        if found := _DURATION.search(failure):
            parts = re.findall(r"([\d.]+) ?(ms|[dhms])", found[1].lower())
            return now + timedelta(seconds=sum(float(size) * _SECONDS.get(unit, 0) for size, unit in parts))
        if found := _MOMENT.search(failure):
            today = now.astimezone(tz.gettz(found[2] or "UTC") or UTC)
            moment = parser.parse(found[1], default=today.replace(minute=0, second=0, microsecond=0))
            # The seconds are left out, so a minute that has begun is still today's.
            return moment + timedelta(minutes=1, days=moment < now - timedelta(minutes=5))
    return None
