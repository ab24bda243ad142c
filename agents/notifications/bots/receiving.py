"""Acting on what a person sends a bot, once. Strangers get no answer."""

import logging
from collections.abc import Callable

from django.db import InterfaceError, OperationalError

from agents.actions.chat import send_message
from agents.models import Agent
from agents.notifications.bots import actions, requests
from agents.notifications.bots.base import Incoming
from company.access.actor import Actor
from company.access.queries import ceo_of
from company.actions.alerts import queue_alert
from company.core.errors import AgainstRule, Refusal
from company.db.rows import store
from company.db.unlocked import restartable
from company.models import Bot, Channel
from company.models.lock import company_transaction

log = logging.getLogger(__name__)
HELP = (
    "Questions, reviews and approvals come here. Reply to a message to answer it. "
    "Anything else that you write goes to the CEO."
)


def receive(bot: Bot, incoming: Incoming) -> None:
    # Looked at without the lock first, so that strangers hold nobody up.
    if _channel_of(bot, incoming) or actions.valid_code(bot, incoming.text):
        restartable(lambda: _take(bot, incoming))


def _channel_of(bot: Bot, incoming: Incoming) -> Channel | None:
    linked = bot.channels.filter(account=incoming.account, chat=incoming.chat, member__user__is_active=True)
    return linked.select_related("member__company", "member__user").first()


def _take(bot: Bot, incoming: Incoming) -> None:
    """The record that it was taken, its effect and the answer commit together."""
    with company_transaction(bot.company_id):
        code = actions.valid_code(bot, incoming.text)
        channel = actions.link(code, incoming) if code else _channel_of(bot, incoming)
        if channel is None or not channel.messages.get_or_create(key=incoming.key)[1]:
            return
        if incoming.sent_at and not (channel.heard_at and channel.heard_at > incoming.sent_at):
            store(channel, heard_at=incoming.sent_at)
        if code:
            answer = f"You are linked as {channel.member} of {bot.company}. {HELP}"
        else:
            answer = _outcome_of(lambda: _act(channel, incoming), bot)
        if answer:
            queue_alert([channel], answer, is_whole=True)


def _outcome_of(act: Callable[[], str], bot: Bot) -> str:
    try:
        with company_transaction(bot.company_id):
            return act()
    except Refusal as refusal:
        return refusal.for_person()
    except (OperationalError, InterfaceError):
        # The service delivers it again, once the database is back.
        raise
    except Exception:
        # It would fail on every delivery, and hold up all that come after it.
        log.exception("Could not act on a message to %s", bot)
        return "Something went wrong, and nothing was done. The server's log has the cause."


def _act(channel: Channel, incoming: Incoming) -> str:
    assert channel.member
    actor, text = Actor(channel.member), incoming.text.strip()
    if incoming.pressed:
        return requests.press(actor, channel, incoming.pressed)
    if incoming.has_file:
        raise AgainstRule("Files cannot be taken here, so nothing was sent. Attach it on the board.")
    if not text or text in ("/start", "/help") or actions.CODE.search(text.lower()):
        return f"This chat is linked to {channel.member} of {actor.company}. {HELP}"
    asked = channel.messages.filter(key=incoming.replies_to).values("item_id")
    if item := channel.member.inbox.filter(pk__in=asked, issue__isnull=False).first():
        return requests.reply(actor, item, text)
    if not (ceo := ceo_of(actor.company)):
        raise AgainstRule(f"{actor.company} has no CEO to talk to.")
    send_message(actor, agent=Agent.objects.get(pk=ceo.pk), body=text, channel=channel)
    return ""
