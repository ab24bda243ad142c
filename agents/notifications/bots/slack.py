"""Slack's Web API, and its Socket Mode."""

from collections.abc import Generator, Iterator
from datetime import UTC, datetime
from typing import Any
from xml.sax.saxutils import escape

from agents.notifications.bots.base import POLL_SECONDS, Client, Identity, Incoming, Outgoing
from agents.notifications.bots.websocket import WebSocket
from company.db.transactions import release_connection
from company.models import Bot, Channel
from tasks.intake.services.chat import Credentials, Outcome, PostError
from tasks.intake.services.slack import WRITTEN_BY_PEOPLE, Slack, plain_text
from tasks.queries import open_items

#: Of the messages that still wait for a reply, only the threads of the latest few are read after an outage.
THREADS_CAUGHT_UP = 10


class SlackClient(Client):
    def identify(self) -> Identity:
        me = self._call("auth.test")
        self._socket_url()
        return Identity(f"{me['team_id']}:{me['user_id']}", f"@{me['user']}")

    def listen(self, bot: Bot) -> Generator[Incoming | None, None, None]:
        with WebSocket(self._socket_url()) as socket:
            # Slack gives up on an event within minutes, so what came while nobody listened is fetched.
            for channel in bot.channels.all():
                yield from self._missed(channel)
                yield None
            while (envelope := socket.receive(POLL_SECONDS)).get("type") != "disconnect":
                yield _read(envelope)
                if "envelope_id" in envelope:
                    socket.send({"envelope_id": envelope["envelope_id"]})
        # Slack also asks for a fresh connection every few hours.
        if envelope.get("reason") == "link_disabled":
            raise PostError(Outcome.REFUSED, "Socket Mode has been turned off for the app")

    def _missed(self, channel: Channel) -> list[Incoming]:
        assert channel.member_id
        asking = channel.messages.filter(item_id__in=open_items(channel.member_id).values("id"))
        threads = list(asking.order_by("-id").values_list("key", flat=True)[:THREADS_CAUGHT_UP])
        where = {
            "channel": channel.chat,
            "oldest": f"{(channel.heard_at or channel.created_at).timestamp():.6f}",
        }
        release_connection()
        messages = list(self._messages("conversations.history", where))
        for key in threads:
            messages += self._messages("conversations.replies", where | {"ts": key.partition(":")[2]})
        messages.sort(key=lambda message: float(message["ts"]))
        return [incoming for message in messages if (incoming := _written(message, channel.chat))]

    def _messages(self, method: str, query: dict[str, str]) -> Iterator[dict[str, Any]]:
        try:
            while query:
                page = Slack().call(self._credentials, method, query, as_form=True)
                yield from page["messages"]
                cursor = page.get("response_metadata", {}).get("next_cursor")
                query = query | {"cursor": cursor} if cursor else {}
        except PostError as error:
            # A chat or a thread that has been deleted must not keep the others from being heard.
            if error.outcome != Outcome.REFUSED:
                raise

    def send(self, chat: str, message: Outgoing) -> str:
        address: dict[str, Any] = {"channel": chat}
        if message.buttons:
            buttons = [
                {"type": "button", "text": _text(label), "action_id": label, "value": value}
                for label, value in message.buttons
            ]
            link = {"type": "context", "elements": [{"type": "mrkdwn", "text": f"<{escape(message.link)}>"}]}
            address["blocks"] = [_section(message.text), link, {"type": "actions", "elements": buttons}]
        return Slack().post(self._credentials, address, f"{message.text}\n\n{message.link}".strip())

    def remove_buttons(self, key: str, text: str) -> None:
        chat, _, ts = key.partition(":")
        self._call("chat.update", channel=chat, ts=ts, text=escape(text), blocks=[_section(text)])

    @property
    def _credentials(self) -> Credentials:
        return Credentials(self.api_base or Slack.api_base, self.token)

    def _call(self, method: str, **payload: Any) -> dict[str, Any]:
        return Slack().call(self._credentials, method, payload)

    def _socket_url(self) -> str:
        return Slack().call(self._credentials._replace(token=self.app_token), "apps.connections.open", {})[
            "url"
        ]


def _text(text: str) -> dict[str, Any]:
    return {"type": "plain_text", "text": text, "emoji": False}


def _section(text: str) -> dict[str, Any]:
    return {"type": "section", "text": _text(text)}


def _read(envelope: dict[str, Any]) -> Incoming | None:
    payload = envelope.get("payload", {})
    event = payload.get("event", {})
    if event.get("type") == "message" and event.get("channel_type") == "im":
        return _written(event, event["channel"])
    if payload.get("type") == "block_actions" and payload.get("actions") and payload.get("channel"):
        action, account = payload["actions"][0], payload["user"]["id"]
        key = f"press:{action['action_ts']}"
        return Incoming(key, account, payload["channel"]["id"], pressed=action.get("value", "?"))
    return None


def _written(message: dict[str, Any], chat: str) -> Incoming | None:
    if message.get("bot_id") or message.get("subtype") not in WRITTEN_BY_PEOPLE or "user" not in message:
        return None
    ts, thread = message["ts"], message.get("thread_ts")
    return Incoming(
        key=f"{chat}:{ts}",
        account=message["user"],
        chat=chat,
        text=plain_text(message.get("text", "")),
        replies_to=f"{chat}:{thread}" if thread and thread != ts else "",
        has_file=bool(message.get("files")),
        sent_at=datetime.fromtimestamp(float(ts), UTC),
    )
