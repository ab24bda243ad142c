"""Classifies a failed call, which decides whether it is retried."""

import re
from collections.abc import Iterator
from enum import Enum, auto

import orjson

from agents.llm.exchange import Exchange
from agents.llm.reply import Completion
from company.core.http import retry_after_of
from company.core.text import shorten


def _any_of(*phrases: str) -> re.Pattern[str]:
    return re.compile("|".join(phrases), re.IGNORECASE)


_EMPTY_ACCOUNT = _any_of(
    r"insufficient[_ ](quota|credits|balance|funds)|credit balance is too low|credits are depleted",
    r"used all available credits|reached your specified (workspace )?API usage limits",
    r"spend(ing)?[_ ](limit|cap)",
    # Gemini words its per-minute limit as OpenAI words an empty account, and names the quota that ran out.
    r"OpenAIException - You exceeded your current quota|quotaId\W+\w*PerDay|limit: 0\b",
)
_BAD_KEY = _any_of(r"API[_ ]key[_ ](not valid|invalid|expired)|(incorrect|invalid)[_ ](x-)?API[-_ ]key")
_BAD_TOOL_CALL = _any_of(
    r"tool_use_failed|tool call validation failed|failed to call a function|MALFORMED_FUNCTION_CALL",
    r"(error parsing|failed to parse) tool call|tool call parsing failed|XML syntax error on line",
    r"invalid sequence as part of ToolUse",
)
NO_IMAGES = _any_of(
    r"(not support|unsupported|unknown variant|that support|too many|at most|number of)\W[^.]{0,40}image",
    r"(image\w*|vision|multi-?modal)[^.]{0,40}(not|only) (supported|enabled)|not a multi-?modal",
    r"(could not|unable to|failed to) (process|decode|load)[^.]{0,20}image|content must be a string",
)
_OVERFLOW = _any_of(
    r"(maximum|max|configured) (context|prompt|allowed input) (length|size)",
    r"(exceeds?|greater than|longer than|overflows) [\w' ]{0,24}context",
    r"context[_ ](length|window|size)[_ ](has been )?exceed|context (the )?overflows",
    r"(prompt|input) (is )?too long|reduce the length of the messages|exceeded model token limit",
    r"token count.{0,30} exceeds the (limit|maximum)|range of input length should be",
    r"`max_new_tokens` must be <=",
)
# One request is larger than all that the account's plan allows in a minute, so waiting cannot help.
_OVER_PLAN = re.compile(r"Request too large .{0,200}tokens per min\w* \(I?TPM\): Limit (\d+)")
#: The smallest prompt of a run, with its tools.
_SHORTEST_PROMPT = 4000
# OpenRouter answers 403 to one flagged prompt, which says nothing about the key.
_MODERATED = re.compile(r"moderation|flagged", re.I)
# LiteLLM puts these before the provider's own words.
_CLASS_NAMES = re.compile(r"^((litellm\.)?\w+(Error|Exception|Timeout)( -|:) |litellm\.\w+: )+")
_STATUS_IN_EVENT = re.compile(r'"(?:code|status_code|status)":"?([45]\d\d)\b')
_GEMINI_DELAY = re.compile(r"retryDelay\W+([\d.]+)s")
_NOT_CONNECTED = {"ConnectError", "ConnectTimeout", "PoolTimeout"}
_NOT_SET_UP = {"ImportError", "DefaultCredentialsError", "NoCredentialsError"}


class ErrorKind(Enum):
    #: It may work in a moment.
    TRANSIENT = auto()
    #: A bad key, an empty account, an unknown model or price: only a person can fix it.
    INCIDENT = auto()
    #: The provider will never take this request.
    REFUSED = auto()
    OVERFLOW = auto()
    #: The provider itself turned the model's tool call down.
    BAD_TOOL_CALL = auto()
    #: The caller was stopped, or ran out of time. That says nothing about the model.
    STOPPED = auto()


class CallError(Exception):
    def __init__(
        self,
        kind: ErrorKind,
        message: str,
        *,
        maybe_billed: bool = False,
        retry_after: float = 0,
        status: int = 0,
    ) -> None:
        super().__init__(message)
        self.kind, self.maybe_billed, self.retry_after = kind, maybe_billed, retry_after
        #: The HTTP status that usually means this fault, whichever the provider chose. 0 if there is none.
        self.status = status
        #: What is known of the usage of a call that may have been billed.
        self.so_far = Completion("", {}, None)
        #: A program has had the start of the reply, so only the program can try again.
        self.is_half_delivered = False


def classify(error: Exception, exchange: Exchange, *, has_output: bool, max_tokens: int) -> CallError:
    causes, reported = list(_causes(error)), exchange.error
    text = " ".join([*map(str, causes), reported])
    types = {kind.__name__ for cause in causes for kind in type(cause).__mro__}
    # LiteLLM's message may leave the provider's out, or be about its own trouble in parsing it.
    said = _words_in(reported) or str(error)
    message = shorten(_CLASS_NAMES.sub("", said).partition("\nTraceback")[0], 600)
    if not exchange.was_attempted and types & _NOT_SET_UP:
        return CallError(ErrorKind.INCIDENT, f"The server is not set up for this provider. {message}")
    over_plan = _OVER_PLAN.search(text)
    if over_plan and int(over_plan[1]) < max_tokens + _SHORTEST_PROMPT:
        why = (
            f"The account's plan allows {int(over_plan[1]):,} tokens a minute, and one step may take "
            f"{max_tokens + _SHORTEST_PROMPT:,} or more. Move to a larger plan, or lower the model's "
            "maximum output tokens."
        )
        return CallError(ErrorKind.INCIDENT, why, status=413)
    status = _status_of(error, exchange, text)
    # A report of a bad tool call quotes the model, whose words could match any of the other patterns.
    if _BAD_TOOL_CALL.search(text):
        kind = ErrorKind.BAD_TOOL_CALL
    elif status == 403 and _MODERATED.search(text):
        kind = ErrorKind.REFUSED
    elif status in (404, 500) and NO_IMAGES.search(message):
        # OpenRouter's and llama.cpp's answers to a picture for a model that does not see.
        kind = ErrorKind.REFUSED
    elif status in (401, 402, 403, 404):
        kind = ErrorKind.INCIDENT
    elif over_plan or status == 413 or "ContextWindowExceededError" in types or _OVERFLOW.search(text):
        kind = ErrorKind.OVERFLOW
    else:
        kind = kind_of_status(status)
    was_sent = exchange.was_attempted and not types & _NOT_CONNECTED
    maybe_billed = has_output or (kind == ErrorKind.TRANSIENT and was_sent and not reported)
    delay = _GEMINI_DELAY.search(text)
    retry_after = retry_after_of(({"retry-after": delay[1]} if delay else {}) | exchange.headers) or 0
    return CallError(kind, message, maybe_billed=maybe_billed, retry_after=retry_after, status=status)


def _words_in(report: str) -> str:
    """The sentence in a provider's JSON error, or else all of it. Empty if it is not JSON."""
    try:
        part = orjson.loads(report)
    except orjson.JSONDecodeError:
        return ""
    # OpenRouter's own sentence says only that another provider failed, whose words are in the metadata.
    while isinstance(part, dict) and "metadata" not in part:
        part = part.get("error") or part.get("message")
    return part if isinstance(part, str) else report


def _status_of(error: Exception, exchange: Exchange, text: str) -> int:
    if _EMPTY_ACCOUNT.search(text):
        return 402
    if _BAD_KEY.search(text):
        return 401
    if exchange.status >= 300:
        return exchange.status
    if exchange.status:
        # The provider took the request, so what went wrong is its own fault unless it says otherwise.
        in_event = _STATUS_IN_EVENT.search(exchange.error)
        return int(in_event[1]) if in_event else 500
    return getattr(error, "status_code", None) or 500


def kind_of_status(status: int) -> ErrorKind:
    return ErrorKind.TRANSIENT if status in (408, 409, 429) or status >= 500 else ErrorKind.REFUSED


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(10):
        if error is None:
            return
        yield error
        error = error.__cause__ or error.__context__
