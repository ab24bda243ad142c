"""The model gateway's addresses. Each protocol gets its replies and its errors in its own form."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any

import orjson
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.urls import path, re_path

from agents.api.callers import identify
from agents.gateway import listing
from agents.gateway.payers import MODEL_VARIABLE, NoRun, ProgramRun, payer_for
from agents.gateway.protocols.anthropic import ANTHROPIC
from agents.gateway.protocols.base import Fault, Protocol
from agents.gateway.protocols.chat import CHAT
from agents.gateway.protocols.gemini import GEMINI
from agents.gateway.protocols.responses import RESPONSES
from agents.gateway.relay import Relay
from agents.gateway.senders import Incoming
from company.core.errors import NotFound, Refusal, Unauthenticated
from company.core.web_threads import long_response
from company.db.transactions import release_connection
from company.web.api.callers import RUN_HEADER, calling_agent
from company.web.api.errors import WrongMethod
from company.web.api.parsing import read_body

#: As much as Anthropic takes.
BODY_BYTES = 32 * 2**20
PING_SECONDS = 15

Payer = ProgramRun | NoRun
Answer = Callable[[HttpRequest, Protocol, Payer], Any]


def _view(method: str, protocol: Protocol, answer: Answer) -> Callable[..., HttpResponseBase]:
    def view(request: HttpRequest) -> HttpResponseBase:
        try:
            caller = identify(_token_in(request), request.headers.get(RUN_HEADER))
            if request.method != method:
                raise WrongMethod(f"This path takes {method}, not {request.method}.")
            payer = payer_for(calling_agent(caller), request.META.get(MODEL_VARIABLE))
            result = answer(request, protocol, payer)
        except Refusal as refusal:
            # The providers' clients would try again after a 409.
            return _error(protocol, Fault(403 if refusal.status == 409 else refusal.status, refusal.message))
        return result if isinstance(result, HttpResponseBase) else _json(orjson.dumps(result))

    return view


def _token_in(request: HttpRequest) -> str:
    """Each provider's clients have their own place for it."""
    headers = request.headers
    scheme, _, bearer = headers.get("Authorization", "").partition(" ")
    given = bearer.strip() if scheme.lower() == "bearer" else ""
    if token := given or headers.get("X-Api-Key") or headers.get("X-Goog-Api-Key") or request.GET.get("key"):
        return token
    raise Unauthenticated("Send the agent's key as the API key, or as Authorization: Bearer KEY.")


def _call(request: HttpRequest, protocol: Protocol, payer: Payer) -> HttpResponseBase:
    is_streamed = request.path.endswith(":streamGenerateContent") if protocol is GEMINI else None
    with ExitStack() as held:
        held.enter_context(long_response(payer.company.id))
        incoming = Incoming.parse(protocol, read_body(request, BODY_BYTES), request.headers, is_streamed)
        release_connection()
        relay = Relay(payer, incoming, _token_in(request))
        threading.Thread(target=relay.run, name="gateway", daemon=True).start()
        first = relay.outbox.take(PING_SECONDS if incoming.is_streamed else None)
        if relay.outbox.fault and not relay.outbox.has_begun:
            return _error(protocol, relay.outbox.fault)
        if not incoming.is_streamed:
            return _json(first)
        # A proxy in front must not collect the stream.
        headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
        stream = _Stream(relay, first, held.pop_all())
        return StreamingHttpResponse(stream, content_type="text/event-stream", headers=headers)


class _Stream:
    """Not a generator, which would not learn of a `close` that comes before its first piece."""

    def __init__(self, relay: Relay, first: bytes, held: ExitStack) -> None:
        self._outbox, self._protocol, self._first, self._held = (
            relay.outbox,
            relay.incoming.protocol,
            first,
            held,
        )

    def __iter__(self) -> Iterator[bytes]:
        outbox, piece = self._outbox, self._first
        while not outbox.is_closed:
            yield piece or self._protocol.ping
            piece = outbox.take(PING_SECONDS)
        yield piece + (self._protocol.error_event(outbox.fault) if outbox.fault else b"")

    def close(self) -> None:
        self._outbox.abandon()
        self._held.close()


def _count(request: HttpRequest, protocol: Protocol, payer: Payer) -> Any:
    return listing.count_tokens(protocol, read_body(request, BODY_BYTES))


def _describing(describe: Callable[[Any], Any]) -> Answer:
    return lambda request, protocol, payer: describe(payer.agent.model)


def _not_found(request: HttpRequest) -> HttpResponse:
    return _error(ANTHROPIC, Fault(NotFound.status, f"The gateway has nothing at {request.path}."))


def _json(body: bytes, status: int = 200) -> HttpResponse:
    return HttpResponse(body, status=status, content_type="application/json")


def _error(protocol: Protocol, fault: Fault) -> HttpResponse:
    response = _json(orjson.dumps(protocol.error(fault)), fault.status)
    if fault.status in (429, 503):
        response["Retry-After"] = "30"
    return response


_GEMINI_MODELS = r"^gateway/v1(?:beta|alpha)?/models/[^?]+"
urlpatterns = [
    path("gateway/v1/messages", _view("POST", ANTHROPIC, _call)),
    path("gateway/v1/messages/count_tokens", _view("POST", ANTHROPIC, _count)),
    path("gateway/v1/responses", _view("POST", RESPONSES, _call)),
    path("gateway/v1/responses/input_tokens", _view("POST", RESPONSES, _count)),
    path("gateway/v1/chat/completions", _view("POST", CHAT, _call)),
    re_path(_GEMINI_MODELS + ":(?:streamG|g)enerateContent$", _view("POST", GEMINI, _call)),
    re_path(_GEMINI_MODELS + ":countTokens$", _view("POST", GEMINI, _count)),
    path("gateway/v1/models", _view("GET", CHAT, _describing(listing.models))),
    re_path("^gateway/v1/models/.+$", _view("GET", CHAT, _describing(listing.model))),
    path("gateway/v1beta/models", _view("GET", GEMINI, _describing(listing.gemini_models))),
    re_path("^gateway/v1beta/models/.+$", _view("GET", GEMINI, _describing(listing.gemini_model))),
    re_path("^gateway(?:/|$)", _not_found),
]
