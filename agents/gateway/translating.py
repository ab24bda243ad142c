"""A call to a model of another protocol. LiteLLM translates both ways, with a chat completion between."""

from collections import defaultdict
from concurrent.futures import Future
from copy import deepcopy
from queue import SimpleQueue
from typing import Any, Self
from uuid import uuid4

import orjson

from agents.core.background import in_background
from agents.core.replay import Message, is_claude, messages_for_model, tools_for_model
from agents.core.tokens import BYTES_PER_TOKEN
from agents.gateway.direct import DirectCall
from agents.gateway.outbox import Outbox
from agents.gateway.protocols.anthropic import with_thinking_within
from agents.gateway.protocols.base import Json, Translation, as_json, without
from agents.gateway.protocols.chat import CHAT
from agents.gateway.senders import Incoming, PacedReply, Sender
from agents.gateway.upstream import bare_name, is_compatible_server, provider_of
from agents.llm.client import complete, load_litellm
from agents.llm.options import reasoning_options, size_options
from agents.llm.pricing import Pricing
from agents.llm.reply import Completion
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
_OTHER_PROVIDERS_FIELDS = {"thinking_blocks", "reasoning_items", "provider_specific_fields", "is_error"}


class Translated(Sender):
    _reply: "_Forwarded"

    def __init__(self, incoming: Incoming, profile: ModelProfile, outbox: Outbox) -> None:
        super().__init__(incoming, profile, outbox)
        self._chunks = _Chunks(bare_name(profile))
        try:
            body = orjson.loads(orjson.dumps(incoming.body))
            self._translation = incoming.protocol.translate(body, bare_name(profile), provider_of(profile))
            asked = self._translation.request
            self._messages, self._tools = _with_tool_names(asked["messages"]), list(asked.get("tools") or [])
            self._options = self._options_in(asked)
            self.size = self.size_of(
                CHAT, {"messages": self._messages, "tools": self._tools, **self._options}
            )
            # For any model, since a malformed message would count as the model's fault during the call.
            sent = (
                messages_for_model(self._messages, profile.model),
                tools_for_model(self._tools, profile.model),
            )
            self._chat_request = self._for_compatible_server(*sent) if is_compatible_server(profile) else None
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

    def _for_compatible_server(self, messages: list[Message], tools: list[Message]) -> Incoming:
        """LiteLLM knows nothing about its model, so its client would add only time."""
        messages = [without(message, _OTHER_PROVIDERS_FIELDS) for message in messages]
        options = without(self._options, {"allowed_openai_params"}) | ({"tools": tools} if tools else {})
        # This takes Claude's cache marks out too.
        body = (
            load_litellm()
            .OpenAIGPTConfig()
            .transform_request(bare_name(self.profile), messages, options, {}, {})
        )
        return Incoming(CHAT, body | {"stream": True}, True, {})

    def send(self, connection: dict[str, Any], pricing: Pricing, watch: Watcher) -> Completion:
        self._reply = _Forwarded(self.outbox, self._translation, self._chunks, self.incoming.is_streamed)
        self._completion = self._complete(connection, pricing, watch)
        return self._completion

    def close(self) -> None:
        super().close()
        # Its translator's thread is waiting for them.
        self._chunks.end()

    def _complete(self, connection: dict[str, Any], pricing: Pricing, watch: Watcher) -> Completion:
        if self._chat_request:
            return DirectCall(self._chat_request, connection, pricing).send(self._reply, watch)
        options = with_thinking_within(self._options, pricing.max_output) | size_options(pricing)
        if self.incoming.protocol.name == "anthropic":
            # The program has placed its own cache marks.
            connection.pop("cache_control_injection_points", None)
        return complete(
            self.profile, self._messages, self._tools, watch=watch, reply=self._reply, **connection, **options
        )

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
        self.outbox.put(self._reply, as_json(self._translation.body(response)))


class _Forwarded(PacedReply):
    """Words go to the program as they come. Tool calls go at the end, once `Reply` has made them whole."""

    def __init__(
        self, outbox: Outbox, translation: Translation, chunks: "_Chunks", is_streamed: bool
    ) -> None:
        super().__init__(outbox)
        self._translation, self._chunks, self._is_streamed = translation, chunks, is_streamed
        #: The words not yet forwarded, under the number of calls before them. Claude needs its order kept.
        self._words: defaultdict[int, list[Message]] = defaultdict(list)
        self._writing: Future[None] | None = None

    def add_delta(self, delta: Message) -> None:
        if self._is_streamed and (words := {name: delta[name] for name in _WORDS if delta.get(name)}):
            waiting = self._words[self.call_count]
            # Translating a piece takes as long for one word as for many.
            if (
                waiting
                and waiting[-1].keys() == words.keys()
                and words.keys() <= {"content", "reasoning_content"}
            ):
                words = {name: text + words[name] for name, text in waiting.pop().items()}
            waiting.append(words)
        super().add_delta(delta)

    def flush(self) -> None:
        for words in self._words.pop(0, []):
            self._forward(words)

    def finish(self, completion: Completion, reason: str, usage: Any) -> None:
        self.flush()
        for place, call in enumerate(deepcopy(completion.data.get("tool_calls", []))):
            call["function"]["arguments"] = call["function"]["arguments"] or "{}"
            for delta in [{"tool_calls": [call | {"index": place}]}, *self._words[place + 1]]:
                self._forward(delta)
        self._forward({}, reason, usage)
        self._chunks.end()
        assert self._writing
        self._writing.result()

    def _forward(self, delta: Message, reason: str | None = None, usage: Any = None) -> None:
        if self._writing is None:
            if not self.outbox.begin(self):
                return
            self._writing, delta = in_background(self._write_events), delta | {"role": "assistant"}
        self._chunks.add(delta, reason, usage)

    def _write_events(self) -> None:
        for event in self._translation.events(self._chunks):
            self.outbox.put(self, event)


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
