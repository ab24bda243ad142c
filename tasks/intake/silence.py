"""Noticing a source that has stopped delivering, as one does when its webhook breaks."""

from datetime import datetime, timedelta
from itertools import pairwise

from django.utils import timezone
from django.utils.timesince import timesince

from company.actions.sweeps import sweep
from company.db.rows import store_unlocked
from tasks.actions.inbox import alert
from tasks.models.intake import Source

#: With fewer events, nothing can be called unusual.
FEWEST_EVENTS = 10
HISTORY = timedelta(days=30)
MOST_HISTORY = 10_000
SHORTEST_SILENCE = timedelta(hours=1)


def check_silence() -> None:
    due = Source.objects.filter(enabled=True, company__archived=False, check_silence_at__lte=timezone.now())
    sweep("watch a source for silence", due.exclude(silence_minutes=0), _check, locked=False)


def _check(source: Source) -> None:
    now = timezone.now()
    times = list(source.events.order_by("-id").values_list("received_at", flat=True)[:MOST_HISTORY])
    last, allowed = times[0] if times else source.created_at, _allowed_silence(source, times)
    if allowed is None:
        wait = SHORTEST_SILENCE
    elif now < last + allowed:
        wait = last + allowed - now
    else:
        wait, span = min(allowed, SHORTEST_SILENCE), timesince(last, now, depth=1)
        text = f"{source} has delivered nothing for {span}, which is unusual for it. Check its webhook."
        alert(source.company_id, text, key=f"silent:{source.id}:{last.timestamp()}")
    store_unlocked(source, check_silence_at=now + wait)


def _allowed_silence(source: Source, newest_first: list[datetime]) -> timedelta | None:
    """Unless it is set: twice the longest gap in the month before the last event."""
    if source.silence_minutes:
        return timedelta(minutes=source.silence_minutes)
    recent = [time for time in newest_first if time >= newest_first[0] - HISTORY]
    if len(recent) < FEWEST_EVENTS:
        return None
    return max(2 * max(later - earlier for later, earlier in pairwise(recent)), SHORTEST_SILENCE)
