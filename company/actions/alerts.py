"""The channels' outboxes, and sending them to Slack, Telegram, mail and whatever else Apprise reaches."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.module_loading import import_string

from company.access.vault import reveal
from company.actions.sweeps import sweep
from company.celery import enqueue
from company.core.address import server_url
from company.db.rows import store
from company.db.transactions import atomically, release_connection
from company.models import Alert, Channel

SENDING_JOB, BOT_SENDING_JOB = "company.send_alerts", "agents.send_to_bots"
# Alerts that arrive within this span of the last message go out together in the next.
QUIET = timedelta(seconds=30)
#: A channel that has been claimed for this long was cut off by a crash.
SENDING = timedelta(minutes=2)
LONGEST_BACKOFF = timedelta(minutes=30)
LINES_PER_MESSAGE = 10
#: A channel that keeps failing keeps only its newest alerts. The inbox has them all.
LONGEST_OUTBOX = 500


def queue_alert(
    channels: Iterable[Channel], text: str, *, item_id: int | None = None, is_whole: bool = False
) -> None:
    """Call this in the transaction that the alert tells of."""
    alerts = [Alert(channel=each, text=text, item_id=item_id, is_whole=is_whole) for each in channels]
    Alert.objects.bulk_create(alerts)
    for job in {BOT_SENDING_JOB if alert.channel.bot_id else SENDING_JOB for alert in alerts}:
        enqueue(job)


def due_channels() -> QuerySet[Channel]:
    return Channel.objects.filter(quiet_until__lte=timezone.now(), pk__in=Alert.objects.values("channel"))


def send_alerts() -> None:
    due = due_channels().filter(bot=None).select_related("company", "url")
    sweep("send a channel's alerts", due, _send_next, locked=False)


def _send_next(channel: Channel) -> None:
    from apprise import Apprise  # slow to import

    assert channel.url
    # Only the first of a list was checked for a private address.
    service = next(iter(Apprise(reveal(channel.url))), None)
    with claimed(channel) as alerts:
        if not alerts:
            return
        alerts = alerts[:1] if alerts[0].is_whole else [alert for alert in alerts if not alert.is_whole]
        lines = [alert.text for alert in alerts[:LINES_PER_MESSAGE]]
        if len(alerts) > len(lines):
            lines.append(f"…and {len(alerts) - len(lines)} more in your inbox.")
        note_under_way(alerts)
        if service and _notify(service, f"Pulseboard: {channel.company.name}", "\n".join(lines)):
            note_delivered(channel, alerts, quiet_for=QUIET)
        else:
            note_failure(channel)


def _notify(service: Any, title: str, body: str) -> bool:
    from apprise import Apprise, NotifyFormat, OverflowMode

    # Apprise would send a long message whole, and a service that refuses it would refuse every retry.
    service.overflow_mode = OverflowMode.SPLIT
    title, body = (_inert(text, str(service.service_name)) for text in (title, body))
    return bool(Apprise(service).notify(body, title, body_format=NotifyFormat.TEXT))


def _inert(text: str, service: str) -> str:
    """Apprise escapes the markup of Slack and Telegram, but passes Discord's on, and mentions."""
    if service == "Discord":
        text = re.sub(r"[\\*_~`|\[\]]|^[#>]", r"\\\g<0>", text, flags=re.MULTILINE)
    return re.sub(r"<@|@(?=everyone|here)", "\\g<0>\N{ZERO WIDTH SPACE}", text)


@contextmanager
def claimed(channel: Channel) -> Iterator[list[Alert]]:
    """The alerts that are still worth sending, oldest first. Empty if another worker has the channel."""
    until = timezone.now() + SENDING
    with atomically():
        unclaimed = Channel.objects.filter(pk=channel.pk, quiet_until=channel.quiet_until)
        is_mine = unclaimed.update(quiet_until=until)
        if is_mine:
            _replace_uncertain(channel)
    yield _current_alerts(channel) if is_mine else []
    if is_mine:
        with atomically():
            Channel.objects.filter(pk=channel.pk, quiet_until=until).update(quiet_until=timezone.now())


def _replace_uncertain(channel: Channel) -> None:
    """No service can be asked whether a message arrived. Saying so neither doubles it nor hides it."""
    if first := channel.outbox.filter(is_under_way=True).order_by("id").first():
        inbox = f"{server_url()}/{channel.company.issue_prefix}/inbox"
        text = f"The last message may not have reached you. The board has it: {inbox}"
        store(first, text=text, item_id=None, is_whole=False, is_under_way=False)
        channel.outbox.filter(is_under_way=True).delete()


def _current_alerts(channel: Channel) -> list[Alert]:
    alerts = list(channel.outbox.order_by("id")[:LONGEST_OUTBOX])
    still_open = import_string(settings.OPEN_ITEMS)([alert.item_id for alert in alerts if alert.item_id])
    if outdated := {alert.pk for alert in alerts if alert.item_id and alert.item_id not in still_open}:
        with atomically():
            channel.outbox.filter(pk__in=outdated).delete()
    return [alert for alert in alerts if alert.pk not in outdated]


def note_under_way(alerts: list[Alert]) -> None:
    with atomically():
        Alert.objects.filter(pk__in=[alert.pk for alert in alerts]).update(is_under_way=True)
    release_connection()


def note_delivered(channel: Channel, alerts: list[Alert], *, quiet_for: timedelta) -> None:
    with atomically():
        channel.outbox.filter(pk__in=[alert.pk for alert in alerts]).delete()
        store(channel, failures=0, quiet_until=timezone.now() + quiet_for)


def note_failure(
    channel: Channel, retry_after: timedelta | None = None, *, may_have_arrived: bool = False
) -> None:
    """The channel is tried again later."""
    backoff = retry_after or min(QUIET * 2 ** min(channel.failures, 10), LONGEST_BACKOFF)
    with atomically():
        if not may_have_arrived:
            channel.outbox.filter(is_under_way=True).update(is_under_way=False)
        store(channel, failures=channel.failures + 1, quiet_until=timezone.now() + backoff)
        for dropped in channel.outbox.order_by("-id")[LONGEST_OUTBOX : LONGEST_OUTBOX + 1]:
            channel.outbox.filter(pk__lte=dropped.pk).delete()
