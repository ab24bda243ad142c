"""Telling agents to look for work. These run inside an action."""

from datetime import datetime, timedelta
from uuid import UUID

from django.db.models import Q
from django.utils import timezone

from company.celery import enqueue
from company.db.prepared import Update, prepared_update
from company.models import Member

HEARTBEAT_JOB = "agents.heartbeat"


def wake(member_id: UUID, *, even_if_timed: bool = False) -> None:
    """Wake an agent now. One that is set to heartbeats only sleeps on, unless `even_if_timed`."""
    if _make_due(member_id, timezone.now(), even_if_timed).matched:
        enqueue(HEARTBEAT_JOB, member_id)


def make_due(member_id: UUID) -> None:
    """As `wake`, for a caller that runs the heartbeat itself and so needs no job."""
    _make_due(member_id, timezone.now(), True)


@prepared_update
def _make_due(member_id: UUID, now: datetime, even_if_timed: bool) -> Update:
    # An agent that is due already has a job on its way, or a thread that is going straight on.
    asleep = Member.objects.filter(Q(wake_at=None) | Q(wake_at__gt=now), pk=member_id)
    asleep = asleep.filter(kind=Member.Kind.AGENT) if even_if_timed else asleep.filter(wakes_at_once=True)
    return asleep, {"wake_at": now}


def wake_gradually(member_ids: list[UUID]) -> None:
    """Start several agents two a second, and all within a minute, so that no provider sees a burst."""
    now = timezone.now()
    gap = timedelta(seconds=min(0.5, 60 / max(len(member_ids), 1)))
    queue = [Member(id=member_id, wake_at=now + gap * place) for place, member_id in enumerate(member_ids)]
    Member.objects.bulk_update(queue, ["wake_at"], batch_size=200)
    if member_ids:
        enqueue(HEARTBEAT_JOB, member_ids[0])
