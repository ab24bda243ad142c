"""What chat services have in common: messages without titles, and posting back."""

from abc import abstractmethod
from enum import Enum, auto
from typing import TYPE_CHECKING, Any, NamedTuple

from company.access.vault import reveal
from company.core.http import tls_context
from company.core.text import shorten
from tasks.intake.services.base import Service
from tasks.models.intake import Source

if TYPE_CHECKING:
    import httpx

COMMANDS = ("pause", "resume")
TIMEOUT_SECONDS = 15


class Outcome(Enum):
    #: Nothing was posted, and it may work later.
    LATER = auto()
    #: Nothing was posted, and a person has to fix something.
    REFUSED = auto()
    #: It may have been posted, so it must not be sent again.
    UNKNOWN = auto()


class PostError(Exception):
    def __init__(self, outcome: Outcome, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.outcome, self.retry_after = outcome, retry_after


class Credentials(NamedTuple):
    api_base: str
    token: str


class Chat(Service):
    api_base: str
    #: What a bot token looks like.
    token_pattern: str

    @abstractmethod
    def post(self, bot: Credentials, address: dict[str, Any], text: str) -> str:
        """Post the text as plain text, cut to the service's limit. Returns the new message's key."""

    def bot_of(self, source: Source) -> Credentials:
        return Credentials(
            source.api_base or self.api_base, reveal(source.bot_token) if source.bot_token else ""
        )


def title_of(text: str) -> str:
    return shorten(text.strip().partition("\n")[0], 120)


def send(
    url: str, payload: dict[str, Any], headers: dict[str, str], *, as_form: bool = False
) -> "tuple[httpx.Response, dict[str, Any]]":
    """The response, and its JSON if it has any."""
    import httpx  # slow to import

    # An error's own text can hold the address, and Telegram's holds the token.
    try:
        body: dict[str, Any] = {"data" if as_form else "json": payload}
        response = httpx.post(url, headers=headers, timeout=TIMEOUT_SECONDS, verify=tls_context(), **body)
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
        raise PostError(Outcome.LATER, f"it could not be reached ({type(error).__name__})") from None
    except httpx.HTTPError as error:
        raise PostError(Outcome.UNKNOWN, f"it did not answer ({type(error).__name__})") from None
    try:
        reply = response.json()
    except ValueError:
        reply = None
    return response, reply if isinstance(reply, dict) else {}


def outcome_of(status: int) -> Outcome:
    if status in (429, 503):
        return Outcome.LATER
    return Outcome.REFUSED if 300 <= status < 500 else Outcome.UNKNOWN
