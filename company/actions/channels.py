"""Adding and removing the channels of a company, and a person's own."""

import logging
import threading
from collections.abc import Collection
from uuid import uuid4

from django.utils import timezone

from company.access.actor import Actor, action
from company.actions.activity import record
from company.actions.alerts import queue_alert
from company.actions.secrets import store_secret
from company.core.address import require_valid_port
from company.core.errors import AgainstRule, Malformed, NotFound
from company.core.text import clean_line, clean_name
from company.db.rows import store
from company.db.unlocked import unlocked
from company.models import Channel, Topic
from company.models.alerts import company_topics, personal_topics

# These call a fixed public host. Any other scheme can name a host, a file or a program.
HOSTED_SCHEMES = ("slack", "tgram", "discord")
MOST_OWN_CHANNELS = 10
TEST_MESSAGE = "This is a test. Pulseboard can reach you here."


@action(for_viewers=True)
def add_channel(
    actor: Actor, *, name: str, url: str, topics: Collection[str] | None = None, is_own: bool = False
) -> Channel:
    if is_own:
        require_room(actor)
    else:
        actor.require_owner("add alert channels")
    url, channel_id = _clean_address(actor, url), uuid4()
    usual = personal_topics() if is_own else company_topics()
    channel = Channel.objects.create(
        id=channel_id,
        company=actor.company,
        member=actor.member if is_own else None,
        name=clean_name(name),
        topics=usual if topics is None else clean_topics(topics, is_own=is_own),
        url=store_secret(actor.company, f"channel {channel_id}", url, managed=True),
    )
    if not is_own:
        record(actor, "channel.added", f"added the alert channel {channel.name}")
    return channel


def require_room(actor: Actor) -> None:
    actor.require_person("have a channel of their own")
    if actor.member.channels.count() >= MOST_OWN_CHANNELS:
        raise AgainstRule(f"A person may have {MOST_OWN_CHANNELS} channels. Remove one first.")


def _clean_address(actor: Actor, url: str) -> str:
    url = clean_line("url", url, limit=20_000)
    is_hosted = url.partition("://")[0] in HOSTED_SCHEMES
    if not is_hosted or "template" in url.lower():
        actor.require_host(f"add channels other than {', '.join(HOSTED_SCHEMES)}")
    # A hosted service's address holds a token, which may have a colon, in the place of a host.
    if not is_hosted:
        require_valid_port("url", url)
    if not unlocked(_is_one_address, url):
        raise Malformed("url is not one Apprise address, such as tgram://TOKEN/CHAT.", field="url")
    return url


def _is_one_address(url: str) -> bool:
    from apprise import Apprise  # slow to import

    # Apprise logs what it refuses, whole or in parts, and a mistyped address still holds its token.
    def is_from_elsewhere(record: logging.LogRecord) -> bool:
        return record.thread != thread

    thread, log = threading.get_ident(), logging.getLogger("apprise")
    log.addFilter(is_from_elsewhere)
    try:
        return bool(Apprise.instantiate(url)) and len(Apprise(url)) == 1
    finally:
        log.removeFilter(is_from_elsewhere)


def clean_topics(topics: Collection[str], *, is_own: bool = True) -> list[str]:
    known = Topic.values if is_own else company_topics()
    if not set(topics) <= set(known):
        raise Malformed(f"topics may hold only: {', '.join(known)}.", field="topics")
    return [str(topic) for topic in known if topic in topics]


@action(for_viewers=True)
def set_topics(actor: Actor, *, channel: Channel, topics: Collection[str]) -> Channel:
    _require_keeper(actor, channel, "change alert channels")
    store(channel, topics=clean_topics(topics, is_own=channel.member_id is not None))
    return channel


@action(for_viewers=True)
def try_channel(actor: Actor, *, channel: Channel) -> None:
    """Send a test message now, even to a channel that is waiting after a failure."""
    _require_keeper(actor, channel, "try alert channels")
    if not channel.outbox.filter(text=TEST_MESSAGE).exists():
        queue_alert([channel], TEST_MESSAGE)
    if channel.failures and not channel.outbox.filter(is_under_way=True).exists():
        store(channel, quiet_until=timezone.now())


@action(for_viewers=True)
def remove_channel(actor: Actor, *, channel: Channel) -> None:
    _require_keeper(actor, channel, "remove alert channels")
    delete_channel(channel)
    if channel.member_id is None:
        record(actor, "channel.removed", f"removed the alert channel {channel.name}")


def delete_channel(channel: Channel) -> None:
    """With its address. Runs inside an action."""
    channel.delete()
    if channel.url:
        channel.url.delete()


def _require_keeper(actor: Actor, channel: Channel, to: str) -> None:
    if channel.member_id is None:
        actor.require_owner(to)
    elif channel.member_id != actor.member.id:
        raise NotFound("There is no such channel.", field="channel")
