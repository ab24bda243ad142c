"""Filters that put amounts and times into words."""

from datetime import datetime, timedelta

from django.template import Library
from django.utils import timezone
from django.utils.html import format_html

from company.core.dates import date_and_time
from company.core.money import in_words

register = Library()


@register.filter
def money(amount: int | None) -> str:
    return in_words(amount or 0)


@register.filter
def number(count: int | None) -> str:
    return f"{count or 0:,}"


@register.filter
def duration(span: timedelta | float | None) -> str:
    """A timedelta, or a number of seconds."""
    seconds = span.total_seconds() if isinstance(span, timedelta) else span or 0
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60)):
        # A single unit is too coarse for what lies between one and two: 45 hours are not "1 d".
        if seconds >= 2 * size or 0.99 <= seconds / size <= 1.05:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.0f} s"


@register.filter
def ago(moment: datetime | None) -> str:
    """`5 min ago` or `in 2 h`, and the exact time in the viewer's zone on hover."""
    if not moment:
        return ""
    local, past = timezone.localtime(moment), timezone.now() - moment
    if abs(past) >= timedelta(days=14):
        words = f"{local.day} {local:%b %Y}"
    elif past < timedelta(0):
        words = f"in {duration(max(-past, timedelta(seconds=1)))}"
    else:
        words = f"{duration(past)} ago" if past >= timedelta(minutes=1) else "just now"
    exact = date_and_time(local)
    return format_html('<time datetime="{}" title="{}">{}</time>', local.isoformat(), exact, words)
