"""Telegram's Bot API, by long polling."""

from collections.abc import Generator
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from agents.notifications.bots.base import POLL_SECONDS, Client, Identity, Incoming, Outgoing
from company.models import Bot
from tasks.intake.services.chat import Credentials, Outcome, PostError
from tasks.intake.services.telegram import Telegram

_FILES = ("photo", "document", "voice", "audio", "video", "video_note")


class TelegramClient(Client):
    def identify(self) -> Identity:
        me = self._call("getMe")
        if self._call("getWebhookInfo").get("url"):
            raise PostError(Outcome.REFUSED, "it has a webhook, as an intake source does. Make another bot")
        return Identity(str(me["id"]), f"@{me['username']}")

    def listen(self, bot: Bot) -> Generator[Incoming | None, None, None]:
        offset: dict[str, int] = {}
        while True:
            kinds = ["message", "callback_query"]
            updates = self._call("getUpdates", timeout=POLL_SECONDS, allowed_updates=kinds, **offset)
            for update in updates:
                if press := update.get("callback_query"):
                    yield _pressed(press)
                    # This only ends the button's spinner, and fails for an old press.
                    with suppress(PostError):
                        self._call("answerCallbackQuery", callback_query_id=press["id"])
                elif message := update.get("message"):
                    yield _written(message)
            # An offset confirms all before it. It is used once: after a quiet week, ids start anywhere.
            offset = {"offset": updates[-1]["update_id"] + 1} if updates else {}
            yield None

    def send(self, chat: str, message: Outgoing) -> str:
        address: dict[str, Any] = {"chat_id": chat}
        if row := [{"text": label, "callback_data": value} for label, value in message.buttons]:
            address["reply_markup"] = {"inline_keyboard": [row]}
        return Telegram().post(self._credentials, address, f"{message.text}\n\n{message.link}".strip())

    def remove_buttons(self, key: str, text: str) -> None:
        chat, _, number = key.partition(":")
        self._call("editMessageReplyMarkup", chat_id=chat, message_id=int(number))

    @property
    def _credentials(self) -> Credentials:
        return Credentials(self.api_base or Telegram.api_base, self.token)

    def _call(self, method: str, **payload: Any) -> Any:
        return Telegram().call(self._credentials, method, payload)


def _pressed(press: dict[str, Any]) -> Incoming | None:
    chat = press.get("message", {}).get("chat", {})
    if chat.get("type") != "private" or not press.get("data"):
        return None
    return Incoming(f"press:{press['id']}", str(press["from"]["id"]), str(chat["id"]), pressed=press["data"])


def _written(message: dict[str, Any]) -> Incoming | None:
    chat, sender, quoted = message["chat"], message.get("from"), message.get("reply_to_message")
    if chat["type"] != "private" or sender is None or sender.get("is_bot"):
        return None
    return Incoming(
        key=f"{chat['id']}:{message['message_id']}",
        account=str(sender["id"]),
        chat=str(chat["id"]),
        text=message.get("text") or message.get("caption", ""),
        replies_to=f"{chat['id']}:{quoted['message_id']}" if quoted else "",
        has_file=any(kind in message for kind in _FILES),
        sent_at=datetime.fromtimestamp(message["date"], UTC),
    )
