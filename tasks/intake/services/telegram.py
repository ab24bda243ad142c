"""Telegram's Bot API: updates by webhook, sendMessage and getMe."""

import re
from contextlib import suppress
from typing import Any

from pydantic import Field

from company.db.transactions import release_connection
from company.web.api.parsing import parse_body
from tasks.intake.services.base import Headers, Message, Payload, same
from tasks.intake.services.chat import COMMANDS, Chat, Credentials, PostError, outcome_of, send, title_of
from tasks.models.intake import Source

#: In UTF-16 code units, which is how Telegram measures text.
TEXT_LENGTH = 4096
_COMMAND = re.compile(r"/([a-z0-9_]+)(?:@(\w+))?(\s.*)?", re.I | re.S)


class Party(Payload):
    id: int = Field(gt=-(2**63), lt=2**63)
    is_bot: bool = False
    first_name: str = ""
    last_name: str = ""


class Entity(Payload):
    #: Set where a link hides behind other words.
    url: str = ""


class Quoted(Payload):
    message_id: int = Field(ge=0, lt=2**63)
    forum_topic_created: object = None


class Said(Quoted):
    chat: Party
    sender: Party | None = Field(None, alias="from")
    date: int = Field(ge=0, lt=10**10)
    text: str = ""
    caption: str = ""
    entities: list[Entity] = []
    caption_entities: list[Entity] = []
    reply_to_message: Quoted | None = None
    is_topic_message: bool = False
    message_thread_id: int | None = None
    forward_origin: object = None


class Update(Payload):
    message: Said | None = None


class Telegram(Chat):
    api_base = "https://api.telegram.org"
    token_pattern = r"[0-9]+:[\w-]+"

    def is_authentic(self, secret: str, headers: Headers, body: bytes) -> bool:
        return same(secret, headers.get("X-Telegram-Bot-Api-Secret-Token", ""))

    def read(self, headers: Headers, body: bytes) -> Message | None:
        said = parse_body(Update, body).message
        if said is None or said.sender is None or said.sender.is_bot:
            return None
        text = (said.text or said.caption).strip()
        command, addressee = _command_in(text)
        # Every private chat opens with /start, which is no work.
        if not text or (command and (command not in COMMANDS or said.forward_origin)):
            return None
        quoted = said.reply_to_message
        # In a forum, a message that answers nothing counts as a reply to the start of its topic.
        follows = (
            f"{said.chat.id}:{quoted.message_id}" if quoted and quoted.forum_topic_created is None else ""
        )
        links = [entity.url for entity in [*said.entities, *said.caption_entities] if entity.url]
        reply = {"message_id": said.message_id, "allow_sending_without_reply": True}
        topic = {"message_thread_id": said.message_thread_id} if said.is_topic_message else {}
        return Message(
            key=f"{said.chat.id}:{said.message_id}",
            title=title_of(text),
            text="\n\n".join([text, *links]),
            follows=follows,
            chat=str(said.chat.id),
            sender=str(said.sender.id),
            sender_name=f"{said.sender.first_name} {said.sender.last_name}".strip(),
            sent_at=said.date,
            command=command,
            addressee=addressee,
            address={"chat_id": said.chat.id, "reply_parameters": reply, **topic},
        )

    def is_for_another(self, source: Source, message: Message) -> bool:
        if not message.addressee:
            return False
        bot = self.bot_of(source)
        release_connection()
        with suppress(PostError, KeyError):
            return self.call(bot, "getMe", {})["username"].lower() != message.addressee.lower()
        # If the bot's name is unknown, obey `pause` but not `resume`, which is the safe side.
        return message.command == "resume"

    def post(self, bot: Credentials, address: dict[str, Any], text: str) -> str:
        units = text.encode("utf-16-le")
        if len(units) > 2 * TEXT_LENGTH:
            text = units[: 2 * (TEXT_LENGTH - 1)].decode("utf-16-le", errors="ignore") + "…"
        # With no parse_mode, nothing in the text is markup.
        payload = {**address, "text": text, "link_preview_options": {"is_disabled": True}}
        return f"{address['chat_id']}:{self.call(bot, 'sendMessage', payload)['message_id']}"

    def call(self, bot: Credentials, method: str, payload: dict[str, Any]) -> Any:
        response, reply = send(f"{bot.api_base}/bot{bot.token}/{method}", payload, {})
        if reply.get("ok"):
            return reply["result"]
        cause = f"Telegram answered {reply.get('description') or response.status_code}"
        raise PostError(
            outcome_of(response.status_code), cause, reply.get("parameters", {}).get("retry_after", 0)
        )


def _command_in(text: str) -> tuple[str, str]:
    """The command, and the bot that it names. Words after an unknown one are work: `/issue Fix the cart`."""
    if not (match := _COMMAND.fullmatch(text)):
        return "", ""
    name, bot, words = match.groups("")
    return "" if words and name.lower() not in ("start", *COMMANDS) else name.lower(), bot
