"""One thread listens to each bot, in whichever worker holds its lease."""

import logging
import threading
from contextlib import closing, suppress
from datetime import timedelta
from uuid import UUID, uuid4

from django.db import Error, connection
from django.db.models import Q, QuerySet
from django.utils import timezone

from agents.notifications.bots.base import POLL_SECONDS
from agents.notifications.bots.clients import client_of
from agents.notifications.bots.receiving import receive
from company.access.vault import scrub
from company.core.text import shorten
from company.core.threads import stopping
from company.db.transactions import atomically, release_connection
from company.models import Bot
from company.models.lock import company_transaction
from tasks.actions.inbox import alert
from tasks.intake.services.chat import Outcome, PostError

log = logging.getLogger(__name__)
LEASE = timedelta(seconds=3 * POLL_SECONDS)
#: How long a bot is left alone after a failure, and after a refusal that a person has to fix.
RETRY_AFTER, RETRY_AFTER_REFUSAL = timedelta(seconds=5), timedelta(minutes=1)

#: This process's, by the tokens of their leases.
listeners: dict[UUID, threading.Thread] = {}


def start_listeners() -> None:
    now = timezone.now()
    # No lease or wait ends so far ahead unless the clock has been set back.
    is_free = Q(lease_expires_at__lte=now) | Q(lease_expires_at__gt=now + 10 * RETRY_AFTER_REFUSAL)
    free = Bot.objects.filter(is_free, company__archived=False)
    for bot_id in list(free.values_list("id", flat=True)):
        token = uuid4()
        with atomically():
            is_mine = Bot.objects.filter(is_free, pk=bot_id).update(
                listener=token, lease_expires_at=now + LEASE
            )
        if is_mine:
            listeners[token] = threading.Thread(target=_listen, args=[bot_id, token], name="bot", daemon=True)
            listeners[token].start()


def release_listeners() -> None:
    """As the worker stops, so that another takes over at once."""
    if tokens := list(listeners):
        with suppress(Error), atomically():
            Bot.objects.filter(listener__in=tokens).update(listener=None, lease_expires_at=timezone.now())


def _listen(bot_id: UUID, token: UUID) -> None:
    mine = Bot.objects.filter(pk=bot_id, listener=token)
    try:
        while bot := mine.select_related("company").first():
            try:
                _take_messages(bot, mine)
            except PostError as error:
                _note_failure(bot, mine, error)
    except Exception:
        # Its lease runs out, and another listener starts.
        log.exception("The listener of a bot broke off")
    finally:
        connection.close()
        del listeners[token]


def _take_messages(bot: Bot, mine: QuerySet[Bot]) -> None:
    """Until the service ends the connection, or the lease is no longer this thread's."""
    client = client_of(bot)
    release_connection()
    with closing(client.listen(bot)) as messages:
        for incoming in messages:
            with atomically():
                if stopping.is_set() or Bot.objects.filter(pk=bot.pk, company__archived=True).exists():
                    mine.update(listener=None, lease_expires_at=timezone.now())
                if not mine.update(lease_expires_at=timezone.now() + LEASE):
                    return
            if bot.problem:
                with company_transaction(bot.company_id):
                    bot.problem = ""
                    mine.update(problem="")
            if incoming:
                receive(bot, incoming)
            release_connection()


def _note_failure(bot: Bot, mine: QuerySet[Bot], error: PostError) -> None:
    """Gives the lease up. It is taken again once the wait is over."""
    is_refused, problem = error.outcome == Outcome.REFUSED, shorten(scrub(bot.company, str(error)), 300)
    wait = timedelta(seconds=min(error.retry_after, 300)) or (
        RETRY_AFTER_REFUSAL if is_refused else RETRY_AFTER
    )
    # The lock makes open pages load again, so it is taken only for news.
    is_news = problem != bot.problem
    with company_transaction(bot.company_id) if is_news else atomically():
        was_mine = mine.update(listener=None, lease_expires_at=timezone.now() + wait, problem=problem)
        if was_mine and is_news and is_refused:
            text = f"Nothing that is sent to {bot} is heard: {problem}. See Notifications."
            alert(bot.company_id, text, key=f"bot:{bot.id}:{timezone.now():%Y%m%d}")
