"""What a chat service has to provide for a bot."""

from abc import ABC, abstractmethod
from collections.abc import Generator
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from company.models import Bot

#: `listen` yields at least this often, so that its listener can renew its lease.
POLL_SECONDS = 10
#: In UTF-16 code units, after escaping. A block of Slack holds 3,000, and a message of Telegram 4,096.
TEXT_LENGTH = 2900


@dataclass(frozen=True)
class Incoming:
    """A message or a button press in a private chat."""

    #: The same for every delivery of it.
    key: str
    account: str
    chat: str
    text: str = ""
    #: The key of the message that it replies to.
    replies_to: str = ""
    #: The value of the button.
    pressed: str = ""
    has_file: bool = False
    sent_at: datetime | None = None


class Button(NamedTuple):
    label: str
    value: str


@dataclass(frozen=True)
class Outgoing:
    text: str
    link: str = ""
    buttons: list[Button] = field(default_factory=list)


class Identity(NamedTuple):
    id: str
    name: str


@dataclass
class Client(ABC):
    """Every call may raise a `PostError`."""

    api_base: str
    token: str
    app_token: str = ""

    @abstractmethod
    def identify(self) -> Identity:
        """Also finds out whether the bot can be listened to."""

    @abstractmethod
    def listen(self, bot: Bot) -> Generator[Incoming | None, None, None]:
        """Yields None while idle. A message is acknowledged only when the next one is asked for."""

    @abstractmethod
    def send(self, chat: str, message: Outgoing) -> str:
        """As plain text. Returns the new message's key."""

    @abstractmethod
    def remove_buttons(self, key: str, text: str) -> None: ...
