"""Telegram and Slack bots. No response holds a token."""

from datetime import datetime
from uuid import UUID

from django.db.models import QuerySet
from pydantic import Field

from agents.notifications.bots import actions
from company.access.actor import Actor
from company.models import Bot
from company.web.api.endpoints import delete, get, post
from company.web.api.schemas import Body, Response, omitted


class BotResponse(Response):
    id: UUID
    kind: Bot.Kind
    name: str
    problem: str = Field(description="Why it cannot listen. Empty when it can.")
    created_at: datetime


class NewBot(Body):
    kind: Bot.Kind
    token: str
    app_token: str = omitted(description="For Slack: an app-level token with connections:write.")
    api_base: str = omitted(description="For a server of your own. Only the instance's owner may set it.")


class LinkCodeResponse(Response):
    code: str = Field(description="Send it to the bot in a private chat, within 15 minutes. It works once.")
    url: str | None = Field(description="For Telegram: opens that chat with the code filled in.")


@get("companies/{company}/bots", list[BotResponse])
def list_bots(actor: Actor) -> QuerySet[Bot]:
    """The bots that people can link their accounts to."""
    return actor.company.bots.order_by("created_at", "id")


@post("companies/{company}/bots", BotResponse, status=201)
def add_bot(actor: Actor, body: NewBot) -> Bot:
    """Add a bot, or replace its tokens."""
    return actions.add_bot(actor, **body.given())


@delete("bots/{bot}")
def remove_bot(actor: Actor, bot: Bot) -> None:
    """Remove a bot, and every link to it."""
    actions.remove_bot(actor, bot=bot)


@post("bots/{bot}/link-codes", LinkCodeResponse, status=201)
def make_link_code(actor: Actor, bot: Bot) -> dict[str, str | None]:
    """A one-time code. The account that sends it to the bot acts as the caller."""
    code = actions.make_link_code(actor, bot=bot)
    return {"code": code, "url": actions.link_url(bot, code)}
