"""The morning digest. Mornings that a stopped server missed become one digest, which covers them all."""

from django.utils import timezone

from agents.needs.digest import USUAL_SPAN, digest_for
from agents.needs.wording import digest_text
from agents.notifications.preferences import digest_channels, next_digest_at
from company.access.actor import Actor
from company.actions.alerts import queue_alert
from company.actions.sweeps import sweep
from company.core.address import server_url
from company.models import Preferences
from company.models.lock import company_transaction

LINES_PER_SECTION = 5


def send_digests() -> None:
    due = Preferences.objects.filter(
        digest_due_at__lte=timezone.now(), member__is_active=True, company__archived=False
    )
    sweep("send a morning digest", due.select_related("member__company"), _send, locked=False)


def _send(chosen: Preferences) -> None:
    assert chosen.digest_due_at
    person = chosen.member
    since = chosen.digest_since or chosen.digest_due_at - USUAL_SPAN
    digest = digest_for(Actor(person), since, most=LINES_PER_SECTION)
    with timezone.override(chosen.timezone):
        text = f"{digest_text(digest)}\n\n{server_url()}/{person.company.issue_prefix}/"
    with company_transaction(person.company_id):
        # Another worker may have sent it meanwhile.
        unsent = Preferences.objects.filter(pk=chosen.pk, digest_due_at=chosen.digest_due_at)
        is_mine = unsent.update(digest_due_at=next_digest_at(chosen, digest.until), digest_since=digest.until)
        if is_mine and not digest.is_quiet:
            queue_alert(digest_channels(person), text, is_whole=True)
