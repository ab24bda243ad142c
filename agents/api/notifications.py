"""What reaches the caller, and where."""

from datetime import datetime, time
from typing import Annotated

from django.db.models import QuerySet
from pydantic import AfterValidator, BeforeValidator, Field

from agents.notifications import preferences
from company.access.actor import Actor
from company.api.secrets import ChannelResponse, NewChannel
from company.models import Channel, Preferences, Topic
from company.web.api.endpoints import get, patch, post
from company.web.api.schemas import OMITTED, Body, Response, omitted

# Not `time`, whose format in a schema demands an offset.
ClockTime = Annotated[
    str, Field(pattern="^([01][0-9]|2[0-3]):[0-5][0-9]$"), AfterValidator(time.fromisoformat)
]


class PreferencesResponse(Response):
    browser_topics: list[Topic]
    timezone: str
    digest_time: Annotated[str, BeforeValidator(lambda moment: f"{moment:%H:%M}")]
    digest_due_at: datetime | None = Field(description="Null unless one of the caller's channels gets it.")


class PreferenceChanges(Body):
    browser_topics: list[Topic] = OMITTED
    timezone: str = omitted(description="An IANA name, such as Europe/Berlin.")
    digest_time: ClockTime = omitted(description="In that zone, such as 08:00.")


class ChannelChanges(Body):
    topics: list[Topic]


@get("companies/{company}/notifications", PreferencesResponse)
def get_notifications(actor: Actor) -> Preferences:
    """What the caller's browsers show, and when their morning digest comes."""
    return preferences.preferences_of(actor.member)


@patch("companies/{company}/notifications", PreferencesResponse)
def change_notifications(actor: Actor, body: PreferenceChanges) -> Preferences:
    """Change those."""
    return preferences.set_preferences(actor, **body.given())


@get("companies/{company}/my-channels", list[ChannelResponse])
def list_my_channels(actor: Actor) -> QuerySet[Channel]:
    """The caller's own channels. Nobody else sees them."""
    return actor.member.channels.order_by("created_at", "id")


@post("companies/{company}/my-channels", ChannelResponse, status=201)
def add_my_channel(actor: Actor, body: NewChannel) -> Channel:
    """Send the caller's notifications to one more place."""
    return preferences.add_own_channel(actor, **body.given())


@patch("alert-channels/{channel}", ChannelResponse)
def change_alert_channel(actor: Actor, channel: Channel, body: ChannelChanges) -> Channel:
    """Choose what it gets. The channel is the company's, or the caller's own."""
    return preferences.choose_topics(actor, channel=channel, topics=body.topics)
