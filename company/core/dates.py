"""Moments as text."""

from datetime import datetime


def date_and_time(moment: datetime) -> str:
    """`4 Jan 2027, 08:00 CET`, in the moment's own zone."""
    return f"{moment.day} {moment:%b %Y, %H:%M %Z}"
