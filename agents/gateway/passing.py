"""A request to a model that speaks the program's protocol. Its reply is only read on the way."""

from typing import Any

from agents.gateway.direct import DirectCall
from agents.gateway.outbox import Outbox
from agents.gateway.senders import Incoming, PacedReply, Sender
from agents.llm.pricing import Pricing
from agents.llm.reply import Completion
from agents.llm.requests import Watcher
from agents.models import ModelProfile


class PassThrough(Sender):
    _reply: "_Passed"

    def __init__(self, incoming: Incoming, profile: ModelProfile, outbox: Outbox) -> None:
        super().__init__(incoming, profile, outbox)
        self.size = self.size_of(incoming.protocol, incoming.body)

    def send(self, connection: dict[str, Any], pricing: Pricing, watch: Watcher) -> Completion:
        self._reply = _Passed(self.outbox)
        self._call = DirectCall(self.incoming, connection, pricing, self._reply.events.append)
        return self._call.send(self._reply, watch)

    def finish(self) -> None:
        self._reply.events.append(self._call.end)
        self.flush()


class _Passed(PacedReply):
    def __init__(self, outbox: Outbox) -> None:
        super().__init__(outbox)
        self.events: list[bytes] = []

    def flush(self) -> None:
        self.outbox.put(self, b"".join(self.events))
        self.events.clear()
