"""One request of a program. A thread of its own takes it through `ask`, and the reply fills an outbox."""

import logging
import time
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, Self
from uuid import UUID

import orjson

from agents.gateway import pace
from agents.gateway.outbox import Outbox
from agents.gateway.passing import PassThrough
from agents.gateway.payers import DRAIN_SECONDS, NoRun, ProgramRun
from agents.gateway.protocols.base import Fault
from agents.gateway.senders import Incoming, Sender
from agents.gateway.translating import Translated
from agents.gateway.upstream import may_speak_responses, protocols_of
from agents.llm.client import connection_of, load_litellm, stops_with_caller
from agents.llm.errors import CallError, ErrorKind
from agents.llm.pricing import Pricing, pricing_of
from agents.llm.reply import Completion, Reply
from agents.llm.requests import Attempt, Watcher
from agents.llm.retries import ask
from agents.models import ModelProfile, Step
from agents.runs.interruptions import RunOver
from agents.runs.prompts import Prompt
from company.access.masking import REDACTED
from company.core.errors import Refusal
from company.core.threads import stopping
from company.db.lending import borrowed_connection
from company.db.rows import load
from company.db.transactions import release_connection

log = logging.getLogger(__name__)

#: At a shutdown, a call that is nearly done may end. Docker kills a server after 10 seconds.
SHUTDOWN_GRACE_SECONDS = 5
_NO_SUCH_PATH = (404, 405, 501)
#: The addresses that turned out to have no Responses API.
_chat_only: set[str] = set()


class Relay:
    handles_refusals = True

    def __init__(self, payer: ProgramRun | NoRun, incoming: Incoming, token: str) -> None:
        self.payer, self.incoming, self.outbox, self._token = payer, incoming, Outbox(), token
        self._sender: Sender
        self._closing = ExitStack()
        self._stopping_since: float | None = None

    def run(self) -> None:
        fault: Fault | None = Fault(500, "Something went wrong in the server. Its log says what.")
        try:
            with self._closing, borrowed_connection():
                try:
                    fault = self._ask()
                finally:
                    release_connection()
        except Exception:
            log.exception("A call of %s through the gateway broke off", self.payer.agent)
        finally:
            self.outbox.close(fault)

    def _ask(self) -> Fault | None:
        # In the web server this may be its first use, which must not come under the company's lock.
        load_litellm()
        try:
            try:
                ask(self.payer, self)
            except CallError as error:
                if error.kind == ErrorKind.STOPPED and not self.outbox.abandoned_at:
                    # As in the loop's next turn, the pause or the limit takes effect here.
                    with self.payer.next_step():
                        pass
                self.payer.note_failure(str(error))
                return _fault_of(error)
        except RunOver:
            return self.payer.fault()
        except Fault as fault:
            return fault
        except Refusal as refusal:
            return Fault(refusal.status, refusal.message)
        self._sender.finish()
        return None

    def for_model(self, profile_id: UUID) -> Self:
        if self.outbox.abandoned_at:
            raise Fault(400, "The program hung up.")
        main = self.payer.agent.model
        profile = main if main and main.id == profile_id else load(ModelProfile, profile_id)
        is_native = self.incoming.protocol.name in protocols_of(profile) or self._tries_responses(profile)
        self._sender = (PassThrough if is_native else Translated)(self.incoming, profile, self.outbox)
        self._closing.callback(self._sender.close)
        return self

    def attempt(self, profile: ModelProfile) -> Attempt:
        # The settings that the request was made for, even if they have changed in the last moment.
        profile, size = self._sender.profile, self._sender.size
        pricing, connection = pricing_of(profile, size), connection_of(profile)
        pricing = replace(
            pricing, max_output=min(pricing.max_output, self.incoming.max_output or pricing.max_output)
        )
        return Attempt(pricing, size, lambda watch: self._send(connection, pricing, watch), self._save)

    def after_refusal(self, error: CallError) -> Self | None:
        if not self._lacks_path(error):
            return None
        _chat_only.add(self._sender.profile.api_base)
        return self

    def _tries_responses(self, profile: ModelProfile) -> bool:
        is_asked = self.incoming.protocol.name == "responses"
        return is_asked and may_speak_responses(profile) and profile.api_base not in _chat_only

    def _lacks_path(self, error: CallError) -> bool:
        was_tried = isinstance(self._sender, PassThrough) and self.incoming.protocol.name == "responses"
        return was_tried and error.status in _NO_SUCH_PATH and may_speak_responses(self._sender.profile)

    def _send(self, connection: dict[str, Any], pricing: Pricing, watch: Watcher) -> Completion:
        def watch_program_too(reply: Reply) -> None:
            watch(reply)
            self._require_listener(pricing)
            self._obey_shutdown()

        try:
            with pace.open_stream():
                completion = self._sender.send(connection, pricing, watch_program_too)
        except CallError as error:
            self._sender.close()
            error.is_half_delivered = self.outbox.has_begun
            error.kind = ErrorKind.REFUSED if self._lacks_path(error) else error.kind
            raise
        self._sender.flush()
        if self.payer.run:
            # Here, since `_save` runs under the company's lock.
            body, protocol = self.incoming.body, self.incoming.protocol
            self._prompt = Prompt(
                body.get(protocol.system_field), body.get("tools"), body[protocol.messages_field]
            )
        return completion

    def _require_listener(self, pricing: Pricing) -> None:
        """Where hanging up may not stop the bill, the rest of the reply is read, to book what it cost."""
        if since := self.outbox.abandoned_at or self.payer.ended_at:
            drains = pricing.output_price and not stops_with_caller(pricing.profile)
            if not drains or time.monotonic() - since > DRAIN_SECONDS:
                raise CallError(ErrorKind.STOPPED, "The program hung up during the call.")

    def _obey_shutdown(self) -> None:
        if stopping.is_set():
            self._stopping_since = self._stopping_since or time.monotonic()
            if time.monotonic() - self._stopping_since >= SHUTDOWN_GRACE_SECONDS:
                raise CallError(ErrorKind.STOPPED, "The call was broken off, as the server shut down.")

    def _save(self, completion: Completion, fields: dict[str, Any]) -> None:
        if run := self.payer.run:
            calls = self._masked(completion.data.get("tool_calls", []))
            data = {"tool_calls": calls, "prompt": self._prompt.stored(run.id, self._masked)}
            self.payer.add_step(Step.Kind.MODEL, text=self._masked(completion.text), data=data, **fields)

    def _masked(self, value: Any) -> Any:
        """The run's key is no stored secret, so `scrub` does not know it."""
        text = orjson.dumps(self.payer.scrub(value))
        return orjson.loads(text.replace(self._token.encode(), REDACTED.encode()))


def _fault_of(error: CallError) -> Fault:
    if error.kind in (ErrorKind.OVERFLOW, ErrorKind.REFUSED):
        return Fault(400, str(error), is_overflow=error.kind == ErrorKind.OVERFLOW)
    return Fault(403 if error.kind == ErrorKind.STOPPED else 502, str(error))
