"""Secrets, and the alert channels whose addresses are secrets. No response holds a value."""

from datetime import datetime
from uuid import UUID

from django.db.models import QuerySet
from pydantic import Field

from company.access.actor import Actor
from company.actions import channels, secrets
from company.models import Channel, Secret, Topic
from company.web.api.endpoints import delete, get, post
from company.web.api.schemas import OMITTED, Body, Response, omitted


class SecretResponse(Response):
    id: UUID
    name: str
    env_var: str
    created_at: datetime


class NewSecret(Body):
    name: str
    value: str = OMITTED
    env_var: str = omitted(description="Instead of a value: a variable in the server's environment.")


class ChannelResponse(Response):
    id: UUID
    name: str
    topics: list[Topic]
    failures: int
    created_at: datetime


class NewChannel(Body):
    name: str
    url: str = Field(description="An Apprise address, such as tgram://TOKEN/CHAT.")
    topics: list[Topic] = OMITTED


@get("companies/{company}/secrets", list[SecretResponse])
def list_secrets(actor: Actor) -> QuerySet[Secret]:
    """The names of a company's secrets."""
    actor.require_owner("list secrets")
    return Secret.objects.filter(company=actor.company_id, is_managed=False).order_by("name")


@post("companies/{company}/secrets", SecretResponse, status=201)
def save_secret(actor: Actor, body: NewSecret) -> Secret:
    """Store a secret, or replace the one of that name."""
    return secrets.save_secret(actor, **body.given())


@delete("secrets/{secret}")
def delete_secret(actor: Actor, secret: Secret) -> None:
    """Delete a secret. The projects that had it no longer give it to commands."""
    secrets.delete_secret(actor, secret=secret)


@get("companies/{company}/alert-channels", list[ChannelResponse])
def list_alert_channels(actor: Actor) -> QuerySet[Channel]:
    """Where a company's alerts go."""
    actor.require_owner("list alert channels")
    return Channel.objects.filter(company=actor.company_id, member=None).order_by("created_at", "id")


@post("companies/{company}/alert-channels", ChannelResponse, status=201)
def add_alert_channel(actor: Actor, body: NewChannel) -> Channel:
    """Send the company's alerts to one more place."""
    return channels.add_channel(actor, **body.given())


@delete("alert-channels/{channel}")
def remove_alert_channel(actor: Actor, channel: Channel) -> None:
    """Stop sending there. The channel is the company's, or the caller's own."""
    channels.remove_channel(actor, channel=channel)
