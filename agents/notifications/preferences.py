"""What a person chooses to be told, and when their morning digest is due."""

from collections.abc import Collection
from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

from django.utils import timezone as clock

from company.access.actor import Actor, action
from company.actions import channels
from company.db.rows import store
from company.models import Channel, Member, Preferences, Topic
from tasks.routines.schedule import parse_zone


def preferences_of(person: Member) -> Preferences:
    """The usual ones, unsaved, for a person who has none."""
    stored = Preferences.objects.filter(member=person).first()
    return stored or Preferences(member=person, company_id=person.company_id)


@action(for_viewers=True)
def set_preferences(
    actor: Actor,
    *,
    browser_topics: Collection[str] | None = None,
    timezone: str | None = None,
    digest_time: time | None = None,
) -> Preferences:
    actor.require_person("choose notifications")
    chosen, _ = Preferences.objects.get_or_create(member=actor.member, company_id=actor.company_id)
    if browser_topics is not None:
        store(chosen, browser_topics=channels.clean_topics(browser_topics))
    if timezone is not None:
        store(chosen, timezone=parse_zone(timezone).key)
    if digest_time is not None:
        store(chosen, digest_time=time(digest_time.hour, digest_time.minute))
    now = clock.now()
    if not digest_channels(actor.member):
        store(chosen, digest_due_at=None, digest_since=None)
    # One that is overdue is still sent.
    elif chosen.digest_due_at is None or chosen.digest_due_at > now:
        store(chosen, digest_due_at=next_digest_at(chosen, now))
    return chosen


@action(for_viewers=True)
def add_own_channel(actor: Actor, *, name: str, url: str, topics: Collection[str] | None = None) -> Channel:
    channel = channels.add_channel(actor, name=name, url=url, topics=topics, is_own=True)
    set_preferences(actor)
    return channel


@action(for_viewers=True)
def choose_topics(actor: Actor, *, channel: Channel, topics: Collection[str]) -> Channel:
    channels.set_topics(actor, channel=channel, topics=topics)
    set_preferences(actor)
    return channel


def digest_channels(person: Member) -> list[Channel]:
    return [channel for channel in person.channels.all() if Topic.DIGEST in channel.topics]


def next_digest_at(chosen: Preferences, after: datetime) -> datetime:
    """A time that the clocks skip comes an hour later that day, and one that they repeat comes once."""
    zone = ZoneInfo(chosen.timezone)
    today = after.astimezone(zone).date()
    days = (today + timedelta(days=ahead) for ahead in range(3))
    moments = (datetime.combine(day, chosen.digest_time, zone).astimezone(UTC) for day in days)
    return next(moment for moment in moments if moment > after)
