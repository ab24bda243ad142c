"""When a person last looked at Home, which is where its digest starts."""

from contextlib import suppress
from datetime import datetime, timedelta

from django.db import OperationalError
from django.utils import timezone

from company.db.transactions import atomically
from company.models import Member, Preferences

#: A look after this long away is a new visit. Within one, the digest stays, however often the page loads.
AWAY = timedelta(minutes=30)
_NOTED_EVERY = timedelta(minutes=1)


def note_visit(person: Member) -> datetime | None:
    """Returns when the visit before this one ended."""
    now = timezone.now()
    stored = Preferences.objects.filter(member=person).values_list("seen_at", "last_visit_at").first()
    seen_at, last_visit_at = stored or (None, None)
    if seen_at and now - seen_at > AWAY:
        last_visit_at = seen_at
    if seen_at is None or abs(now - seen_at) > _NOTED_EVERY:
        # Home must open on a full disk too.
        with suppress(OperationalError):
            _store(person, now, last_visit_at)
    return last_visit_at


def start_digest_at(person: Member, since: datetime) -> None:
    _store(person, timezone.now(), since)


def _store(person: Member, seen_at: datetime, last_visit_at: datetime | None) -> None:
    # Not under the company's lock, which would make every open page load again.
    with atomically():
        times = {"seen_at": seen_at, "last_visit_at": last_visit_at}
        Preferences.objects.update_or_create(member=person, company_id=person.company_id, defaults=times)
