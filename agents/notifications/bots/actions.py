"""Adding a bot to a company, and linking a person's account to it."""

import re
import secrets
from datetime import timedelta
from uuid import uuid4

from django.utils import timezone

from agents.notifications.bots.base import Identity, Incoming
from agents.notifications.bots.clients import CLIENTS
from company.access.actor import Actor, action
from company.access.network import clean_url
from company.access.queries import digest_of
from company.actions.activity import record
from company.actions.channels import require_room
from company.actions.secrets import store_secret
from company.core.errors import AgainstRule, Malformed
from company.core.text import NAME_LENGTH, one_line, storable
from company.db.unlocked import unlocked
from company.models import Bot, Channel, LinkCode
from company.models.alerts import personal_topics
from tasks.intake.services.chat import PostError
from tasks.intake.services.slack import Slack
from tasks.intake.services.telegram import Telegram

CODE_LASTS = timedelta(minutes=15)
#: Telegram's links to a bot carry at most 64 letters, digits, dashes and underscores.
CODE = re.compile(r"link-[0-9a-f]{24}")
MOST_BOTS = 5


@action
def add_bot(actor: Actor, *, kind: str, token: str, app_token: str = "", api_base: str = "") -> Bot:
    """Adding a bot again replaces its tokens, and keeps the links to it."""
    actor.require_owner("add bots")
    token, app_token = token.strip(), app_token.strip() if kind == Bot.Kind.SLACK else ""
    _require_tokens(kind, token, app_token)
    if api_base:
        # That server names the socket's address, which could be a private one.
        actor.require_host("set a bot's API address")
        api_base = clean_url(actor, "apiBase", api_base).rstrip("/")
    found = unlocked(_identify, kind, api_base, token, app_token)
    identity = digest_of(f"{kind} {api_base} {found.id}")
    bot = Bot.objects.filter(identity=identity).first()
    if bot and bot.company_id != actor.company_id:
        raise AgainstRule(
            "That bot serves another company already. Make one for this company.", field="token"
        )
    if bot is None and actor.company.bots.count() >= MOST_BOTS:
        raise AgainstRule(f"A company may have {MOST_BOTS} bots. Remove one first.")
    bot = bot or Bot(id=uuid4(), company=actor.company, kind=kind, identity=identity, api_base=api_base)
    bot.name = one_line(storable(found.name), NAME_LENGTH - 20)
    bot.token = store_secret(actor.company, f"bot {bot.id}", token, managed=True)
    if app_token:
        bot.app_token = store_secret(actor.company, f"app of bot {bot.id}", app_token, managed=True)
    bot.listener, bot.lease_expires_at, bot.problem = None, timezone.now(), ""
    bot.save()
    record(actor, "bot.added", f"added the bot {bot}")
    return bot


def _require_tokens(kind: str, token: str, app_token: str) -> None:
    if kind not in CLIENTS:
        raise Malformed(f"kind must be one of: {', '.join(CLIENTS)}.", field="kind")
    is_slack = kind == Bot.Kind.SLACK
    if len(token) > 500 or not re.fullmatch((Slack if is_slack else Telegram).token_pattern, token, re.ASCII):
        example = "xoxb-…" if is_slack else "123456:ABC…"
        raise Malformed(f"token is not a bot's token, such as {example}", field="token")
    if is_slack and not re.fullmatch(r"xapp-[\w.-]{1,500}", app_token, re.ASCII):
        raise Malformed("appToken is not an app-level token, such as xapp-…", field="appToken")


def _identify(kind: str, api_base: str, token: str, app_token: str) -> Identity:
    try:
        return CLIENTS[kind](api_base, token, app_token).identify()
    except PostError as error:
        raise AgainstRule(f"The bot cannot be used: {error}.", field="token") from None


@action
def remove_bot(actor: Actor, *, bot: Bot) -> None:
    """The links to it go too. Its listener finds out when it next renews its lease."""
    actor.require_owner("remove bots")
    tokens = [bot.token, bot.app_token]
    bot.delete()
    for secret in filter(None, tokens):
        secret.delete()
    record(actor, "bot.removed", f"removed the bot {bot}")


@action(for_viewers=True)
def make_link_code(actor: Actor, *, bot: Bot) -> str:
    """It replaces the person's earlier code."""
    require_room(actor)
    code = f"link-{secrets.token_hex(12)}"
    LinkCode.objects.filter(bot=bot, member=actor.member).delete()
    expires_at = timezone.now() + CODE_LASTS
    LinkCode.objects.create(digest=digest_of(code), bot=bot, member=actor.member, expires_at=expires_at)
    return code


def link_url(bot: Bot, code: str) -> str | None:
    """Opens the chat with the code filled in. Slack has no such link."""
    return f"https://t.me/{bot.name.lstrip('@')}?start={code}" if bot.kind == Bot.Kind.TELEGRAM else None


def valid_code(bot: Bot, text: str) -> LinkCode | None:
    if not (found := CODE.search(text.lower())):
        return None
    codes = LinkCode.objects.filter(bot=bot, expires_at__gt=timezone.now(), member__is_active=True)
    return codes.filter(digest=digest_of(found[0])).select_related("member").first()


def link(code: LinkCode, sender: Incoming) -> Channel:
    """Runs under the company's lock. An account stands for one person, so an earlier link of it ends."""
    bot, person = code.bot, code.member
    code.delete()
    bot.channels.filter(account=sender.account).exclude(member=person).delete()
    new = {"company_id": bot.company_id, "member": person, "name": str(bot), "topics": personal_topics()}
    channel, _ = bot.channels.get_or_create(account=sender.account, defaults=new | {"chat": sender.chat})
    record(Actor(person), "bot.linked", f"linked an account to {bot}")
    return channel
