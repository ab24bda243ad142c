"""Sending the outboxes of linked chats, a message for each alert, and taking away buttons that are spent."""

from contextlib import suppress
from datetime import timedelta

from django.db.models import Exists, OuterRef

from agents.notifications.bots.base import Outgoing
from agents.notifications.bots.clients import client_of
from agents.notifications.bots.requests import message_for, split
from company.access.vault import redact
from company.actions.alerts import claimed, due_channels, note_delivered, note_failure, note_under_way
from company.actions.sweeps import sweep
from company.core.threads import stopping
from company.db.rows import store
from company.db.transactions import atomically, release_connection
from company.models import Alert, BotMessage, Channel
from tasks.intake.posts import LONGEST_WAIT_SECONDS
from tasks.intake.services.chat import Outcome, PostError
from tasks.models import InboxItem

#: Both services allow a short burst, and then about one message a second to a chat.
BURST, GAP_SECONDS = 3, 1
MOST_IN_A_ROW = 10


def send_to_bots() -> None:
    due = due_channels().filter(bot__isnull=False).select_related("company", "bot")
    sweep("send a linked chat's messages", due, _send_outbox, locked=False)
    is_open = Exists(InboxItem.objects.filter(pk=OuterRef("item_id"), handled_at=None))
    spent = BotMessage.objects.filter(~is_open, has_buttons=True).select_related("channel__bot")
    sweep(
        "remove a message's buttons",
        spent,
        _remove_buttons,
        locked=False,
        company="channel__company",
        most=20,
    )


def _send_outbox(channel: Channel) -> None:
    for sent in range(MOST_IN_A_ROW):
        if sent >= BURST:
            release_connection()
            stopping.wait(GAP_SECONDS)
        with claimed(channel) as alerts:
            if not (alerts and _send(channel, alerts[0])):
                return


def _send(channel: Channel, alert: Alert) -> bool:
    assert channel.bot
    item = InboxItem.objects.filter(pk=alert.item_id).first() if alert.item_id else None
    text, rest = ("", "") if item else split(redact(channel.company, alert.text))
    message, client = message_for(item, channel) if item else Outgoing(text), client_of(channel.bot)
    note_under_way([alert])
    try:
        key = client.send(channel.chat, message)
    except PostError as error:
        retry_after = timedelta(seconds=min(error.retry_after, LONGEST_WAIT_SECONDS))
        note_failure(channel, retry_after, may_have_arrived=error.outcome == Outcome.UNKNOWN)
        return False
    with atomically():
        if item:
            has_buttons = bool(message.buttons)
            channel.messages.create(
                key=key, item_id=item.id, text=message.text * has_buttons, has_buttons=has_buttons
            )
        if rest:
            store(alert, text=rest, is_under_way=False)
        note_delivered(channel, [] if rest else [alert], quiet_for=timedelta())
    return True


def _remove_buttons(message: BotMessage) -> None:
    assert message.channel.bot
    client = client_of(message.channel.bot)
    with atomically():
        is_mine = BotMessage.objects.filter(pk=message.pk, has_buttons=True).update(
            has_buttons=False, text=""
        )
    release_connection()
    # Tried once. A button that stays only says that it is spent.
    if is_mine:
        with suppress(PostError):
            client.remove_buttons(message.key, message.text)
