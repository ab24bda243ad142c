"""Slack's Events API, and its chat.postMessage."""

import re
import time
from typing import Annotated, Any
from xml.sax.saxutils import escape, unescape

from pydantic import Field

from company.core.http import retry_after_of
from company.core.text import shorten
from company.web.api.parsing import parse_body
from tasks.intake.services.base import Handshake, Headers, Id, Message, Payload, same, signature_of
from tasks.intake.services.chat import (
    COMMANDS,
    Chat,
    Credentials,
    Outcome,
    PostError,
    outcome_of,
    send,
    title_of,
)

#: A request signed longer ago could be a replay attack.
FRESH_SECONDS = 300
#: Slack advises this length, and splits longer texts into several messages.
TEXT_LENGTH = 4000
WRITTEN_BY_PEOPLE = (None, "file_share", "thread_broadcast", "me_message")
_OUTCOMES = {
    "ratelimited": Outcome.LATER,
    "rate_limited": Outcome.LATER,
    "service_unavailable": Outcome.LATER,
    "internal_error": Outcome.UNKNOWN,
    "fatal_error": Outcome.UNKNOWN,
}
Timestamp = Annotated[str, Field(pattern=r"^[0-9]{1,10}\.[0-9]{1,9}$")]


class Heading(Payload):
    type: str = ""
    subtype: str | None = None
    bot_id: str | None = None


class Envelope(Payload):
    type: str
    challenge: str = ""
    event: Heading = Heading()


class Said(Payload):
    channel: Id
    user: Id
    text: str = ""
    ts: Timestamp
    thread_ts: Timestamp | None = None


class Installation(Payload):
    user_id: str = ""
    is_bot: bool = False


class MessageEnvelope(Payload):
    event: Said
    authorizations: list[Installation] = []

    @property
    def text(self) -> str:
        """Without an opening mention of the app. Slack does not always say which user that is."""
        bots = [re.escape(each.user_id) for each in self.authorizations if each.is_bot]
        app = "|".join(bots) or r"\w+"
        return plain_text(re.sub(rf"^\s*<@(?:{app})(?:\|[^<>]*)?>[:,]?", "", self.event.text)).strip()


class Slack(Chat):
    api_base = "https://slack.com/api"
    token_pattern = r"xox[\w.-]+"

    def is_authentic(self, secret: str, headers: Headers, body: bytes) -> bool:
        stamp = headers.get("X-Slack-Request-Timestamp", "")
        if not re.fullmatch("[0-9]{1,12}", stamp) or abs(time.time() - int(stamp)) > FRESH_SECONDS:
            return False
        expected = signature_of(secret, f"v0:{stamp}:".encode() + body)
        return same(f"v0={expected}", headers.get("X-Slack-Signature", ""))

    def read(self, headers: Headers, body: bytes) -> Message | Handshake | None:
        envelope = parse_body(Envelope, body)
        if envelope.type == "url_verification":
            return Handshake({"challenge": envelope.challenge})
        heading = envelope.event
        if (
            heading.type not in ("message", "app_mention")
            or heading.bot_id
            or heading.subtype not in WRITTEN_BY_PEOPLE
        ):
            return None
        delivery = parse_body(MessageEnvelope, body)
        said, text = delivery.event, delivery.text
        if not text:
            return None
        # Slack keeps a leading slash for its own commands, so these are bare words, outside threads.
        command = text.lower() if text.lower() in COMMANDS and not said.thread_ts else ""
        return Message(
            # Not the event's id: a message that mentions the app arrives as two events.
            key=f"{said.channel}:{said.ts}",
            title=title_of(text),
            text=text,
            follows=f"{said.channel}:{said.thread_ts}" if said.thread_ts else "",
            chat=str(said.channel),
            sender=str(said.user),
            sent_at=float(said.ts),
            command=command,
            address={"channel": said.channel, "thread_ts": said.thread_ts or said.ts},
        )

    def post(self, bot: Credentials, address: dict[str, Any], text: str) -> str:
        inert = {"mrkdwn": False, "parse": "none", "unfurl_links": False, "unfurl_media": False}
        # Cut after escaping, and never through an entity.
        text = re.sub(r"&[a-z]*…$", "…", shorten(escape(text), TEXT_LENGTH))
        reply = self.call(bot, "chat.postMessage", {**address, **inert, "text": text})
        return f"{address['channel']}:{reply.get('ts')}"

    def call(
        self, bot: Credentials, method: str, payload: dict[str, Any], *, as_form: bool = False
    ) -> dict[str, Any]:
        headers = {"Authorization": f"Bearer {bot.token}"}
        if not as_form:
            headers["Content-Type"] = "application/json; charset=utf-8"
        response, reply = send(f"{bot.api_base}/{method}", payload, headers, as_form=as_form)
        if reply.get("ok"):
            return reply
        # Slack reports most errors with the status 200.
        error = str(reply.get("error", ""))
        by_status = Outcome.REFUSED if error and response.is_success else outcome_of(response.status_code)
        cause = f"Slack answered {error or response.status_code}"
        raise PostError(_OUTCOMES.get(error, by_status), cause, retry_after_of(response.headers) or 0)


def plain_text(text: str) -> str:
    """Slack writes links and mentions in angle brackets, and escapes &, < and >."""

    def spell_out(match: re.Match[str]) -> str:
        target, _, label = match[1].partition("|")
        if target.startswith(("@", "#", "!")):
            return target[0].replace("!", "@") + (label.lstrip("@") or target[1:])
        return f"{label} ({target})" if label and label not in target else target.removeprefix("mailto:")

    return unescape(re.sub(r"<([^<>]+)>", spell_out, text))
