"""What went wrong with a call, and so what is worth trying next."""

import re
from collections.abc import Iterator, Mapping
from email.utils import parsedate_to_datetime
from enum import Enum, auto

from django.utils import timezone

from company.text import shorten

_EMPTY_ACCOUNT = re.compile(r"insufficient[_ ](quota|credits|balance|funds)|credit balance is too low", re.I)
# Gemini words its per-minute limit as OpenAI words an empty account.
_OPENAI_QUOTA = re.compile(r"OpenAIException - You exceeded your current quota")
_BAD_TOOL_CALL = re.compile(r"tool_use_failed|tool call validation failed", re.I)
# OpenRouter answers 403 to one flagged prompt, which says nothing about the key.
_MODERATED = re.compile(r"moderation|flagged", re.I)
# LiteLLM puts these before the provider's own words.
_CLASS_NAMES = re.compile(r"^((litellm\.)?\w+(Error|Exception|Timeout)( -|:) |litellm\.\w+: )+")
# The request never left, or the server answered it with an error.
_NOT_BILLED = {"ConnectError", "ConnectTimeout", "PoolTimeout", "HTTPStatusError"}


class Trouble(Enum):
    #: It may work in a moment.
    PASSING = auto()
    #: A bad key, an empty account, an unknown model or price: only a person can mend it.
    INCIDENT = auto()
    #: The provider will never take this request.
    REFUSED = auto()
    OVERFLOW = auto()
    #: The provider itself turned the model's tool call down.
    BAD_TOOL_CALL = auto()


class CallError(Exception):
    def __init__(
        self, trouble: Trouble, message: str, *, maybe_billed: bool = False, retry_after: float = 0
    ) -> None:
        super().__init__(message)
        self.trouble, self.maybe_billed, self.retry_after = trouble, maybe_billed, retry_after


def classify(error: Exception) -> CallError:
    status, causes = getattr(error, "status_code", 500), list(_causes(error))
    text = " ".join(map(str, causes))
    kinds = {kind.__name__ for cause in causes for kind in type(cause).__mro__}
    if "ContextWindowExceededError" in kinds or status == 413:
        trouble = Trouble.OVERFLOW
    elif status == 403 and _MODERATED.search(text):
        trouble = Trouble.REFUSED
    elif status in (401, 402, 403, 404) or _EMPTY_ACCOUNT.search(text) or _OPENAI_QUOTA.search(text):
        trouble = Trouble.INCIDENT
    elif _BAD_TOOL_CALL.search(text):
        trouble = Trouble.BAD_TOOL_CALL
    else:
        trouble = Trouble.PASSING if status in (408, 409, 429) or status >= 500 else Trouble.REFUSED
    maybe_billed = trouble == Trouble.PASSING and status != 429 and not kinds & _NOT_BILLED
    message = shorten(_CLASS_NAMES.sub("", str(error)).partition("\nTraceback")[0], 600)
    retry_after = retry_after_of(getattr(error, "litellm_response_headers", None) or {})
    return CallError(trouble, message, maybe_billed=maybe_billed, retry_after=retry_after)


def retry_after_of(headers: Mapping[str, str]) -> float:
    """The header is a number of seconds or a date. More than a day counts as a day."""
    value = headers.get("retry-after", "0")
    try:
        is_number = value.replace(".", "", 1).isdigit()
        seconds = (
            float(value) if is_number else (parsedate_to_datetime(value) - timezone.now()).total_seconds()
        )
    except (TypeError, ValueError):
        return 0
    return min(max(seconds, 0), 86_400)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(10):
        if error is None:
            return
        yield error
        error = error.__cause__ or error.__context__
