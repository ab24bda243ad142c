"""A call to a model of another protocol. LiteLLM translates both ways, with a chat completion between."""

from concurrent.futures import Future
from copy import deepcopy
from queue import SimpleQueue
from typing import Any, Self
from uuid import uuid4

import orjson

from agents.core.background import in_background
from agents.core.replay import Message, is_claude, messages_for_model, tools_for_model
from agents.core.tokens import BYTES_PER_TOKEN
from agents.gateway.outbox import Outbox
from agents.gateway.protocols.anthropic import with_thinking_within
from agents.gateway.protocols.base import Json, Translation
from agents.gateway.protocols.chat import CHAT
from agents.gateway.senders import Incoming, Sender
from agents.gateway.upstream import bare_name, provider_of
from agents.llm.client import complete, load_litellm
from agents.llm.options import reasoning_options, size_options
from agents.llm.pricing import Pricing
from agents.llm.reply import Completion, Reply
from agents.llm.requests import Watcher
from agents.models import ModelProfile
from company.core.errors import Malformed, Refusal
from company.core.text import shorten

#: LiteLLM takes much else in the same place, such as an address to send the key to.
_OPTIONS = (
    *("tool_choice", "parallel_tool_calls", "response_format", "stop", "seed"),
    *("temperature", "top_p", "frequency_penalty", "presence_penalty"),
)
_WORDS = ("content", "reasoning_content", "thinking_blocks", "reasoning_items")


class Translated(Sender):
    def __init__(self, incoming: Incoming, profile: ModelProfile, outbox: Outbox) -> None:
        super().__init__(incoming, profile, outbox)
        load_litellm()
        try:
            body = orjson.loads(orjson.dumps(incoming.body))
            self._translation = incoming.protocol.translate(body, bare_name(profile), provider_of(profile))
            asked = self._translation.request
            self._messages, self._tools = _with_tool_names(asked["messages"]), list(asked.get("tools") or [])
            # Here a malformed message is the program's fault. During the call it would count as the model's.
            messages_for_model(self._messages, profile.model)
            tools_for_model(self._tools, profile.model)
            self._options = self._options_in(asked)
            self.size = self.size_of(
                CHAT, {"messages": self._messages, "tools": self._tools, **self._options}
            )
        except Refusal:
            raise
        except Exception as error:
            raise Malformed(f"The request cannot be put to {profile}: {shorten(repr(error), 300)}") from error

    def _options_in(self, asked: Json) -> Json:
        options = {name: asked[name] for name in _OPTIONS if asked.get(name) is not None}
        if not self._tools:
            options.pop("tool_choice", None)
            options.pop("parallel_tool_calls", None)
        if is_claude(self.profile.model) and asked.get("thinking"):
            return options | {"thinking": asked["thinking"]}
        effort = asked.get("reasoning_effort") or ""
        effort = effort.get("effort", "") if isinstance(effort, dict) else effort
        return options | reasoning_options(self.profile, self._messages, effort)

    def send(self, connection: dict[str, Any], pricing: Pricing, watch: Watcher) -> Completion:
        options = with_thinking_within(self._options, pricing.max_output) | size_options(pricing)
        if self.incoming.protocol.name == "anthropic":
            # The program has placed its own cache marks.
            connection.pop("cache_control_injection_points", None)
        self._reply = _Forwarded(
            self._translation, self.outbox, bare_name(self.profile), self.incoming.is_streamed
        )
        self.outbox.give_to(self._reply)
        try:
            self._completion = complete(
                self.profile,
                self._messages,
                self._tools,
                watch=watch,
                reply=self._reply,
                **connection,
                **options,
            )
        except BaseException:
            self.outbox.give_to(None)
            self._reply.chunks.end()
            raise
        return self._completion

    def finish(self) -> None:
        litellm, completion = load_litellm(), self._completion
        reason = (
            "length" if completion.cut_off else "tool_calls" if "tool_calls" in completion.data else "stop"
        )
        # A program goes by these counts to shorten its conversation in time.
        asked, answered = self.size // BYTES_PER_TOKEN, self._reply.size // BYTES_PER_TOKEN + 1
        usage = completion.usage or litellm.Usage(asked, answered, asked + answered)
        if self.incoming.is_streamed:
            self._reply.finish(completion, reason, usage)
            return
        fields = {name: completion.data[name] for name in ("tool_calls", *_WORDS) if name in completion.data}
        message = litellm.Message(content=completion.text or None, **deepcopy(fields))
        choice = litellm.Choices(reason, message=message)
        response = litellm.ModelResponse(model=bare_name(self.profile), choices=[choice], usage=usage)
        self.outbox.put(self._reply, orjson.dumps(self._translation.body(response)))


class _Forwarded(Reply):
    """Words go to the program as they come. Tool calls go at the end, once `Reply` has made them whole."""

    def __init__(self, translation: Translation, outbox: Outbox, model: str, is_streamed: bool) -> None:
        super().__init__()
        self.chunks = _Chunks(model)
        self._translation, self._outbox, self._is_streamed = translation, outbox, is_streamed
        #: Words that came between calls, under the number of calls before them. Claude needs its order kept.
        self._later: dict[int, list[Message]] = {}
        self._writing: Future[None] | None = None

    def add_delta(self, delta: Message) -> None:
        words = {name: delta[name] for name in _WORDS if delta.get(name)}
        if words and self.call_count:
            self._later.setdefault(self.call_count, []).append(words)
        elif words and self._is_streamed:
            self._forward(words)
        super().add_delta(delta)

    def finish(self, completion: Completion, reason: str, usage: Any) -> None:
        for place, call in enumerate(deepcopy(completion.data.get("tool_calls", []))):
            call["function"]["arguments"] = call["function"]["arguments"] or "{}"
            for delta in [{"tool_calls": [call | {"index": place}]}, *self._later.get(place + 1, [])]:
                self._forward(delta)
        self._forward({}, reason, usage)
        self.chunks.end()
        assert self._writing
        self._writing.result()

    def _forward(self, delta: Message, reason: str | None = None, usage: Any = None) -> None:
        if self._writing is None:
            # Set here, so that no other attempt starts before the first event has been written.
            self._outbox.has_begun = True
            self._writing, delta = in_background(self._write_events), delta | {"role": "assistant"}
        self.chunks.add(delta, reason, usage)

    def _write_events(self) -> None:
        for event in self._translation.events(self.chunks):
            self._outbox.put(self, event)


class _Chunks:
    """Stands in for LiteLLM's stream, from which its translators pull."""

    logging_obj = None

    def __init__(self, model: str) -> None:
        self._head = {"id": f"chatcmpl-{uuid4().hex}", "model": model}
        self._queue: SimpleQueue[Any] = SimpleQueue()

    def add(self, delta: Message, reason: str | None, usage: Any) -> None:
        choice = {"index": 0, "delta": delta, "finish_reason": reason}
        counted = {"usage": usage} if usage else {}
        self._queue.put(load_litellm().ModelResponseStream(**self._head, choices=[choice], **counted))

    def end(self) -> None:
        self._queue.put(None)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        if (chunk := self._queue.get()) is None:
            self.end()
            raise StopIteration
        return chunk


def _with_tool_names(messages: list[Message]) -> list[Message]:
    """Some providers want a result to name its tool, as the built-in loop's do."""
    names = {
        call["id"]: call["function"]["name"] for each in messages for call in each.get("tool_calls") or []
    }
    return [
        each | {"name": names.get(each["tool_call_id"], "")} if each["role"] == "tool" else each
        for each in (
            {name: value for name, value in message.items() if value is not None} for message in messages
        )
    ]
