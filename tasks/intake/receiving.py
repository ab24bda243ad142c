"""The webhook's whole job: check a delivery, store it once, and answer. It needs no worker."""

from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from uuid import UUID

from django.utils import timezone

from company.access.vault import redact, reveal
from company.celery import enqueue
from company.core.errors import NotFound, TooFast, Unauthenticated
from company.core.text import shorten
from company.db.rows import store_unlocked
from company.db.transactions import atomically
from tasks.intake.services import SERVICES
from tasks.intake.services.base import Handshake, Headers, Message
from tasks.models.intake import Event, Source

TAKING_JOB = "tasks.take_events"
MOST_WAITING = 20_000


def receive(source_id: UUID, headers: Headers, body: bytes) -> dict[str, str]:
    """The answer for the sender."""
    sources = Source.objects.filter(pk=source_id, enabled=True, company__archived=False)
    source = next(iter(sources.select_related("secret", "company")), None)
    if source is None:
        raise NotFound("There is no such source, or it is switched off.")
    service, secret = SERVICES[source.kind], reveal(source.secret)
    if not (secret and service.is_authentic(secret, headers, body)):
        raise Unauthenticated("The signature is missing, wrong or too old.", code="bad_signature")
    message = service.read(headers, body)
    if isinstance(message, Handshake):
        return message.answer
    if message is None:
        return {"status": "ignored"}
    if not service.hears(source, message):
        _note_rejected_sender(source, message)
        return {"status": "not_allowed"}
    if source.events.filter(key=message.key).exists():
        return {"status": "duplicate"}
    if service.is_for_another(source, message):
        return {"status": "ignored"}
    _store(source, message)
    return {"status": "stored"}


def _note_rejected_sender(source: Source, message: Message) -> None:
    who = shorten(f"{message.sender} in {message.chat}", 200)
    if who != source.last_unheard:
        store_unlocked(source, last_unheard=who)


def _store(source: Source, message: Message) -> None:
    now, waiting = timezone.now(), source.events.filter(due_at__isnull=False)
    if waiting[MOST_WAITING - 1 :].exists():
        raise TooFast(f"{MOST_WAITING:,} events of this source are waiting. Send this one again later.")
    message.title, message.text = redact(source.company, message.title), redact(source.company, message.text)
    sent_at = min(datetime.fromtimestamp(message.sent_at, UTC), now) if message.sent_at else now
    event = Event(
        company=source.company,
        source=source,
        key=message.key,
        thread=message.follows or message.key,
        title=message.title,
        message=asdict(message),
        expires_at=sent_at + timedelta(minutes=source.ttl_minutes),
        # Events are processed by due time, so this puts `pause` and `resume` ahead of any backlog.
        due_at=datetime.fromtimestamp(0, UTC) if message.command else now,
    )
    with atomically():
        # If other events are due, a job is queued already and will process this one too.
        if message.command or not waiting.filter(due_at__lte=now).exists():
            enqueue(TAKING_JOB, source.id)
        # A concurrent delivery of the same event may have stored it first.
        Event.objects.bulk_create([event], ignore_conflicts=True)
