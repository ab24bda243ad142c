"""One streamed call to a model through LiteLLM, with no retries of its own."""

import logging
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from functools import cache, partial, partialmethod
from typing import Any

from agents.core.background import in_background
from agents.core.replay import Message, is_claude, may_use_responses_api, messages_for_model, tools_for_model
from agents.llm import exchange as exchanges
from agents.llm.errors import CallError, ErrorKind, classify
from agents.llm.exchange import Exchange, HungUp
from agents.llm.reply import Completion, Reply
from agents.models import ModelProfile
from company.access.network import is_public
from company.access.vault import reveal

__all__ = ["Completion", "Message", "complete", "connection_of", "load_litellm"]

#: A reply may be this much longer than its tokens explain, since some providers echo the request.
SPARE_BYTES = 2**21
#: Above any real reply's average: for a token's text, and for the event that carries it.
CHARACTERS_PER_TOKEN, BYTES_PER_TOKEN_SENT = 32, 1024
#: Connecting cannot be interrupted.
CONNECT_SECONDS = 20
_FAILED = {"error", "insufficient_system_resource"}
#: These stop a stream, and its bill, when the caller hangs up. Others may write on to the limit.
_STOP_WITH_CALLER = ("openai/", "anthropic/", "deepseek/", "xai/")
_CACHE_POINTS: list[Message] = [
    {"location": "message", "role": "system"},
    {"location": "message", "index": -1},
]
_loading = threading.Lock()


@cache
def load_litellm() -> Any:
    """Takes seconds and over 200 MB, so only a process that calls models does it."""
    # In the web server several first calls may come at once, and the patches must be made only once.
    with _loading:
        return _import_litellm()


@cache
def _import_litellm() -> Any:
    # Without these, importing it calls GitHub and reads any .env file that it finds.
    os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
    os.environ["LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS"] = "True"
    os.environ["LITELLM_MODE"] = "PRODUCTION"
    import httpx
    import litellm
    from litellm.litellm_core_utils.prompt_templates import factory
    from litellm.llms.custom_httpx import http_handler

    # LiteLLM's clients take httpx's default, under which the 101st call waits for one of the others.
    httpx._config.DEFAULT_LIMITS.max_connections = None
    # A redirect could lead from a public address to a private one, and LiteLLM has no setting against them.
    handler: Any = http_handler.HTTPHandler
    handler.__init__ = partialmethod(handler.__init__, follow_redirects=False)
    # OpenAI's SDK would use a client that follows them, and that shares cookies between companies.
    litellm.client_session = handler().create_client()
    exchanges.install()
    # For Bedrock it would move Claude's calls after the thinking between them, which Claude refuses.
    factory._sort_bedrock_assistant_content_blocks = lambda blocks, **_: blocks
    # Otherwise every chunk starts a job for callbacks, of which there are none.
    litellm.disable_streaming_logging = True
    litellm.disable_hf_tokenizer_download = True
    litellm.suppress_debug_info = True
    litellm.drop_params = True
    # It would fail a reply that has many equal chunks in a row, such as a table of zeros.
    litellm.REPEATED_STREAMING_CHUNK_LIMIT = sys.maxsize  # type: ignore[misc]
    # Its own handler would print past the formatter that keeps secrets and personal data out of logs.
    for name in ("LiteLLM", "LiteLLM Router", "LiteLLM Proxy"):
        logging.getLogger(name).handlers.clear()
    return litellm


def connection_of(profile: ModelProfile) -> dict[str, Any]:
    """How to reach the model. Reads the database, which `complete` must not."""
    key = reveal(profile.key) if profile.key else ""
    if profile.key and not (key or profile.key.env_var):
        raise CallError(ErrorKind.INCIDENT, "Its API key was lost with the server's secret key.")
    if profile.key and not key:
        raise CallError(ErrorKind.INCIDENT, f"The environment variable {profile.key.env_var} is not set.")
    options: dict[str, Any] = {"model": profile.model, "timeout": profile.timeout_seconds}
    if profile.api_base:
        # Given no key, LiteLLM would send the provider's key from the environment to this address.
        options |= {"api_base": profile.api_base, "api_key": key or "none"}
    elif key:
        options["api_key"] = key
    if is_claude(profile.model):
        options["cache_control_injection_points"] = [dict(point) for point in _CACHE_POINTS]
    return options


def complete(
    profile: ModelProfile,
    messages: list[Message],
    tools: list[Message],
    *,
    timeout: float,
    max_tokens: int = 4096,
    watch: Callable[[Reply], None] | None = None,
    reply: Reply | None = None,
    **options: Any,
) -> Completion:
    request = {
        "messages": messages_for_model(messages, profile.model),
        "tools": tools_for_model(tools, profile.model) or None,
        "max_tokens": max_tokens,
        "timeout": timeout,
    }
    ask = partial(_ask, request=request | options)
    return supervise(profile, ask, reply or Reply(), timeout=timeout, max_tokens=max_tokens, watch=watch)


def supervise(
    profile: ModelProfile,
    ask: Callable[[Exchange, Reply], Completion],
    reply: Reply,
    *,
    timeout: float,
    max_tokens: int,
    watch: Callable[[Reply], None] | None,
) -> Completion:
    """Gives up after `timeout` seconds of silence. However it ends, no thread or socket is left behind.

    `watch` gets the reply so far every `reply.watch_seconds`, and stops the call by raising. With no `watch`
    to end a reply that trickles on, `timeout` is for the whole call.
    """
    if profile.api_base and not profile.uses_host and not is_public(profile.api_base):
        raise CallError(ErrorKind.TRANSIENT, "Its address does not lead to a public server.")
    load_litellm()
    exchange = Exchange(SPARE_BYTES + max_tokens * BYTES_PER_TOKEN_SENT, reply.before_waiting)
    answer = in_background(partial(ask, exchange, reply))
    try:
        _wait(answer, exchange, reply, timeout, watch)
        return _result(answer, exchange, reply, max_tokens)
    except CallError as error:
        error.so_far = _so_far(profile, exchange, reply)
        raise
    finally:
        exchange.hung_up.set()


def stops_with_caller(profile: ModelProfile) -> bool:
    # Behind an address of the owner's there may be a proxy, which does not pass a hang-up on.
    return profile.model.startswith(_STOP_WITH_CALLER) and not profile.api_base


def http_timeout(seconds: float) -> Any:
    """An unreachable server fails before the wait for its reply does, and so is not taken to have billed."""
    import httpx

    return httpx.Timeout(seconds, connect=min(seconds / 2, CONNECT_SECONDS))


def _so_far(profile: ModelProfile, exchange: Exchange, reply: Reply) -> Completion:
    is_streaming = exchange.status == 200 and exchange.is_streamed
    has_stopped = is_streaming and (exchange.error or stops_with_caller(profile))
    return Completion("", {}, reply.usage, most_output=reply.most_output if has_stopped else None)


def _result(answer: Future[Completion], exchange: Exchange, reply: Reply, max_tokens: int) -> Completion:
    try:
        return answer.result()
    except Exception as error:
        if exchange.is_too_long:
            why = f"The reply went on far past its limit of {max_tokens:,} tokens."
            raise CallError(ErrorKind.REFUSED, why, maybe_billed=exchange.status < 300) from None
        raise classify(error, exchange, has_output=bool(reply.pieces), max_tokens=max_tokens) from error


def _wait(
    answer: Future[Completion],
    exchange: Exchange,
    reply: Reply,
    timeout: float,
    watch: Callable[[Reply], None] | None,
) -> None:
    started = time.monotonic()
    try:
        while not wait([answer], reply.watch_seconds).done:
            # Blanks and pings never become chunks. Some providers send them for as long as a model is stuck.
            if time.monotonic() - (reply.heard_at if watch else started) > timeout:
                why = f"The call timed out after {timeout} seconds{' of silence' if watch else ''}."
                raise CallError(ErrorKind.TRANSIENT, why, status=408)
            if watch:
                watch(reply)
    except CallError as error:
        error.maybe_billed = exchange.was_attempted
        raise


def _ask(exchange: Exchange, reply: Reply, request: dict[str, Any]) -> Completion:
    try:
        return _stream(exchange, reply, dict(request))
    except Exception:
        # An effort sends GPT-5.4 to the Responses API, which a compatible server may not have.
        plain = {name: value for name, value in request.items() if name != "reasoning_effort"}
        if exchange.status in (404, 405) and _uses_responses_api(request) and not _uses_responses_api(plain):
            return _stream(exchange, reply, plain)
        raise


def _stream(exchange: Exchange, reply: Reply, request: dict[str, Any]) -> Completion:
    exchanges.current.set(exchange)
    request["timeout"] = http_timeout(request["timeout"])
    streaming = {"stream": True, "stream_options": {"include_usage": True}, "max_retries": 0}
    most_characters = SPARE_BYTES + request["max_tokens"] * CHARACTERS_PER_TOKEN
    try:
        if _uses_responses_api(request):
            # An account that stores nothing at OpenAI can only send reasoning back in this form.
            request["include"] = ["reasoning.encrypted_content"]
        with load_litellm().completion(**request, **streaming) as stream:
            # It would put the reply together and price it twice, for its callbacks.
            stream._build_complete_streaming_response = lambda: None
            for chunk in _until_done(stream, exchange, reply):
                reply.add(chunk)
                _take_usage(stream, reply)
                if reply.size > most_characters:
                    exchange.is_too_long = True
                    raise HungUp
            _take_usage(stream, reply)
        exchange.drain()
    finally:
        exchange.close()
    # LiteLLM passes some errors in a stream, and a stream that just stops, for a finished reply.
    has_ended = exchange.finish_reason or stream.received_finish_reason or stream.intermittent_finish_reason
    require_whole(exchange, bool(has_ended))
    return reply.completion(exchange.finish_reason, request["max_tokens"])


def require_whole(exchange: Exchange, has_ended: bool) -> None:
    if (error := exchange.error) or exchange.finish_reason in _FAILED:
        raise RuntimeError(f"The reply ended in an error: {error or exchange.finish_reason}")
    if not (has_ended or exchange.said_done):
        raise RuntimeError("The reply broke off before its end.")


def _until_done(stream: Any, exchange: Exchange, reply: Reply) -> Iterator[Any]:
    """Some compatible servers give no finish reason before `[DONE]`, which LiteLLM takes for a break."""
    try:
        yield from stream
    except Exception as error:
        if not (exchange.said_done and reply.pieces and "before a finish_reason" in str(error)):
            raise


def _uses_responses_api(request: dict[str, Any]) -> bool:
    from litellm.responses.bridge_check import responses_api_bridge_check

    name = request["model"].removeprefix("openai/")
    if name.startswith("azure") or not may_use_responses_api(request["model"]):
        return False
    asked = {key: request.get(key) for key in ("tools", "reasoning_effort", "api_base")}
    route, _ = responses_api_bridge_check(name, "openai", **asked)
    return route.get("mode") == "responses"


def _take_usage(stream: Any, reply: Reply) -> None:
    """The usage that LiteLLM yields may be its own guess. The chunks that it keeps have the provider's."""
    from litellm.types.utils import UnreportedUsage

    for chunk in stream.chunks:
        usage = getattr(chunk, "usage", None)
        if usage and usage.prompt_tokens and not isinstance(usage, UnreportedUsage):
            reply.usage = usage
    # It would keep every chunk, at several kilobytes for a token.
    del stream.chunks[:-1]
