"""Dates as trackers and spreadsheets write them. One with no time zone is taken as UTC."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from enum import StrEnum

from dateutil import parser

from company.core.errors import Malformed

NUMERIC = re.compile(r"(\d\d?)([/.-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d.])")
_WITH_MONTH_NAME = re.compile(r"(\d\d?)\.?[/ -]([^\W\d]+)\.?[/ -](\d{4}|\d\d)\b")
# JavaScript's "GMT+0200 (CEST)", whose sign dateutil would turn round.
_SCRIPT_ZONE = re.compile(r"(?:GMT|UTC)(?=[+-]\d)| \(.*\)$")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
# Jira names months in the language of whoever exports. These are how their names start.
_MONTHS = (
    "jan ene gen", "feb fév fev", "mar mär mrz mrt maa", "apr avr abr", "may mai mag mei maj", "jun juin giu",
    "jul juil lug", "aug aoû ago", "sep set", "oct okt ott out", "nov", "dec dez déc dic des",
)  # fmt: skip


class DateOrder(StrEnum):
    DAY_FIRST = "day-first"
    MONTH_FIRST = "month-first"


class AmbiguousDates(Malformed):
    code = "ambiguous_dates"


def order_of(name: str, dates: Iterable[tuple[int, str]], others: Iterable[str]) -> DateOrder | None:
    """What the whole file shows, given its dates with their lines. None if no date depends on it."""
    shown: dict[DateOrder, str] = {}
    doubtful = ""
    for line, text in dates:
        if date := NUMERIC.match(text):
            where = f"“{date[0]}” on line {line}"
            if order := _shown_by(date):
                shown.setdefault(order, where)
            elif int(date[1]) != int(date[3]):
                doubtful = doubtful or where
    orders = set(shown) or {order for text in others if (order := _shown_by(NUMERIC.match(text)))}
    if len(orders) == 1 or not doubtful:
        return orders.pop() if len(orders) == 1 else None
    cause = f"it has both {' and '.join(shown.values())}" if shown else "no other date in it settles that"
    raise AmbiguousDates(
        f"In {name}, {doubtful} may have the day or the month first, and {cause}. Give the date order.",
        field="dateOrder",
    )


def _shown_by(date: re.Match[str] | None) -> DateOrder | None:
    if date is None or (int(date[1]) > 12 and int(date[3]) > 12):
        return None
    if int(date[3]) > 12:
        return DateOrder.MONTH_FIRST
    # No country writes the month first with dots.
    return DateOrder.DAY_FIRST if int(date[1]) > 12 or date[2] == "." else None


def parse_date(text: str, order: DateOrder | None) -> datetime | None:
    """None if it is no date."""
    try:
        moment = _parse(" ".join(text[:100].split()), order)
        moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None
    return moment if 1970 <= moment.year <= 2200 else None


def _parse(text: str, order: DateOrder | None) -> datetime:
    if re.fullmatch(r"\d{5}([.,]\d+)?", text):
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(float(text.replace(",", ".")) * 86400))
    if re.fullmatch(r"\d{10}(\d{3})?", text):
        return datetime.fromtimestamp(int(text[:10]), UTC)
    if re.fullmatch(r"\d{4}-\d\d-\d\d([T ][\d:.]+(Z|[+-][\d:]+)?)?", text) and text[12:13] != ":":
        return datetime.fromisoformat(text)
    if named := _WITH_MONTH_NAME.match(text):
        text = f"{_year(named[3])}-{_month(named[2])}-{named[1]}{text[named.end() :]}"
    elif date := NUMERIC.match(text):
        is_day_first = (_shown_by(date) or order) == DateOrder.DAY_FIRST
        day, month = (date[1], date[3]) if is_day_first else (date[3], date[1])
        text = f"{_year(date[4])}-{month}-{day}{text[date.end() :]}"
    # Without a year, dateutil takes this one, which is then refused.
    return parser.parse(_SCRIPT_ZONE.sub("", text), default=datetime(1, 1, 1, tzinfo=UTC), tzinfos=_zone)


def _zone(name: str | None, offset: int | None) -> int | None:
    """A name such as CST stands for several zones, so only an offset counts."""
    return offset


def _year(digits: str) -> int:
    return int(digits) if len(digits) == 4 else int(digits) + (2000 if int(digits) < 70 else 1900)


def _month(name: str) -> int:
    for number, starts in enumerate(_MONTHS, start=1):
        if name.casefold().startswith(tuple(starts.split())):
            return number
    raise ValueError(f"{name} is no month.")
