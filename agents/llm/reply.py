"""Puts a streamed reply together. LiteLLM's own builder drops calls that lack an id or a name, and the
order of Claude's blocks."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from agents.core.replay import Message

WATCH_SECONDS = 0.2
_CUT_OFF = {"length", "max_tokens", "model_length", "model_context_window_exceeded", "content_filter"}
_MALFORMED = {"malformed_function_call", "unexpected_tool_call", "malformed_tool_use"}
# The parts of a Claude message, in the order in which LiteLLM sends them back.
_THINKING, _TEXT, _CALLS = range(3)
_PREVIEW_PIECES = 2000
#: Several times the speed of the models that hide their thinking. Faster ones stream theirs.
_HIDDEN_TOKENS_A_SECOND = 1000
#: For a provider to notice that its caller has gone.
_NOTICE_SECONDS = 3


@dataclass(frozen=True)
class Completion:
    text: str
    #: The rest of the assistant's message.
    data: dict[str, Any]
    #: LiteLLM's `Usage`, or None if the provider did not say what it used.
    usage: Any
    #: It ended before the model had finished, usually at the limit on output tokens.
    cut_off: bool = False
    #: The provider could not parse the model's tool call, and left it out.
    malformed: bool = False
    #: For want of a final usage, the most output tokens that the model can have made. None: all it may.
    most_output: int | None = None

    @property
    def input_tokens(self) -> int:
        return self.usage.prompt_tokens or 0 if self.usage else 0

    @property
    def output_tokens(self) -> int:
        if not self.usage:
            return 0
        # Some servers count a model's thinking in the total only.
        return max(self.usage.completion_tokens or 0, (self.usage.total_tokens or 0) - self.input_tokens)


class Reply:
    """A reply while it arrives. One thread adds to it, and another may read how far it has come."""

    def __init__(self) -> None:
        self.heard_at = self._asked_at = time.monotonic()
        #: Thinking, prose and tool calls, as the model wrote them.
        self.pieces: list[str] = []
        self.size = 0
        self.usage: Any = None
        #: Called in the reading thread when it has read all that has come.
        self.before_waiting: Callable[[], None] | None = None
        self._finish_reason = ""
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self._calls: list[Message] = []
        self._call_at: dict[int, Message] = {}
        self._thinking: list[str] = []
        self._signed: list[Message] = []
        self._details: list[Message] = []
        self._items: list[Message] = []
        self._provider_fields: dict[str, Any] = {}
        self._segments = [[0, 0, 0]]
        self._last_written: list[str] | None = None

    @property
    def watch_seconds(self) -> float:
        return WATCH_SECONDS

    @property
    def preview(self) -> str:
        return "".join(self.pieces[-_PREVIEW_PIECES:])

    @property
    def text(self) -> str:
        return "".join(self._text)

    @property
    def most_output(self) -> int:
        """In tokens, if the model stops now: one for each byte that came, and what it had time to hide."""
        seconds = time.monotonic() - self._asked_at + _NOTICE_SECONDS
        return len("".join(self.pieces).encode(errors="replace")) + int(seconds * _HIDDEN_TOKENS_A_SECOND)

    @property
    def call_count(self) -> int:
        return len(self._calls)

    def add(self, chunk: Any) -> None:
        self.heard_at = time.monotonic()
        for choice in chunk.choices[:1]:
            self._finish_reason = choice.finish_reason or self._finish_reason
            self.add_delta(choice.delta.model_dump(exclude_none=True))

    def add_delta(self, delta: Message) -> None:
        self.heard_at = time.monotonic()
        self._write(self._reasoning, delta.get("reasoning_content"))
        for block in delta.get("thinking_blocks", []):
            self._add_thinking(block)
        for detail in delta.get("reasoning_details", []):
            self._add_detail(detail)
        self._items += delta.get("reasoning_items", [])
        if text := delta.get("content"):
            self._write(self._text, text)
            self._count(_TEXT, len(text))
        for call in delta.get("tool_calls", []):
            self._add_call(call)
        self._provider_fields |= delta.get("provider_specific_fields", {})

    def completion(self, native_reason: str, max_tokens: int) -> Completion:
        text, reasons = self.text, {self._finish_reason, native_reason}
        if not native_reason and self.usage and self.usage.completion_tokens == max_tokens:
            reasons.add("length")
        calls = [
            call | {"function": call["function"] | {"arguments": "".join(call["function"]["arguments"])}}
            for call in self._calls
        ]
        _assign_ids(calls)
        data = {
            "tool_calls": calls,
            "thinking_blocks": self._signed,
            "segments": self._segments if self._signed and len(self._segments) > 1 else None,
            "reasoning_details": self._details,
            "reasoning_items": self._items,
            # The structured forms hold the same words, which would count twice against the window.
            "reasoning_content": not (self._signed or self._details or self._items)
            and "".join(self._reasoning),
            "provider_specific_fields": {
                name: value
                for name, value in self._provider_fields.items()
                if value and name not in ("thinking_blocks", "reasoningContent", "native_finish_reason")
            },
        }
        # Providers refuse to take back reasoning that nothing follows.
        data = {name: value for name, value in data.items() if value} if calls or text.strip() else {}
        cut_off, malformed = bool(reasons & _CUT_OFF), bool(reasons & _MALFORMED)
        return Completion(
            text, data, self.usage, cut_off, malformed, None if self.usage else self.most_output
        )

    def _write(self, target: list[str], piece: str | None, heading: str = "") -> None:
        if not (piece or heading):
            return
        is_new = self._last_written is not None and self._last_written is not target
        self._last_written = target
        target.append(piece or "")
        self.pieces.append(("\n\n" if is_new else "") + heading + (piece or ""))
        self.size += len(self.pieces[-1])

    def _count(self, part: int, amount: int) -> None:
        if any(self._segments[-1][part + 1 :]):
            self._segments.append([0, 0, 0])
        self._segments[-1][part] += amount

    def _add_thinking(self, block: Message) -> None:
        # LiteLLM gives each piece of Mistral's unsigned thinking this stand-in for a signature.
        if block.get("signature") == "mistral":
            return
        self._thinking.append(block.get("thinking", ""))
        if block.get("data"):
            self._signed.append({"type": "redacted_thinking", "data": block["data"]})
        elif block.get("signature"):
            thinking = "".join(self._thinking)
            self._signed.append({"type": "thinking", "thinking": thinking, "signature": block["signature"]})
        else:
            return
        self._thinking = []
        self._count(_THINKING, 1)

    def _add_detail(self, detail: Message) -> None:
        """OpenRouter streams a block of reasoning in pieces, and wants it back whole."""
        last = self._details[-1] if self._details else {}
        field = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(detail.get("type", ""))
        is_same = all(last.get(key) == detail.get(key) for key in ("type", "index"))
        if field and is_same and not last.get("signature"):
            words = (last.get(field) or "") + (detail.get(field) or "")
            last |= {key: value for key, value in detail.items() if value} | {field: words}
        else:
            self._details.append(dict(detail))

    def _add_call(self, piece: Message) -> None:
        function, index = piece.get("function", {}), piece.get("index", 0)
        call, name = self._call_at.get(index), function.get("name", "")
        if call is None or _starts_another(call, piece):
            call = {"id": "", "type": "function", "function": {"name": "", "arguments": []}}
            self._calls.append(call)
            self._call_at[index] = call
            self._count(_CALLS, 1)
        heading = f"{name} " if name and not call["function"]["name"] else ""
        call["id"] = call["id"] or piece.get("id", "")
        call["function"]["name"] = call["function"]["name"] or name
        self._write(call["function"]["arguments"], function.get("arguments"), heading)
        # Gemini's thought signature, from its own API and from its compatible one.
        call |= {key: piece[key] for key in ("provider_specific_fields", "extra_content") if piece.get(key)}


def _starts_another(call: Message, piece: Message) -> bool:
    """Some servers send several whole calls under one index."""
    function, so_far = piece.get("function", {}), call["function"]
    name, arguments = function.get("name", ""), function.get("arguments", "")
    if name and so_far["name"] not in ("", name):
        return True
    if not any(so_far["arguments"]) or arguments[:1] not in ("", "{"):
        return False
    has_new_id = piece.get("id", "") not in ("", call["id"])
    is_closed = "".join(so_far["arguments"][-2:]).rstrip().endswith("}")
    return bool(has_new_id and name) or bool(is_closed and arguments and (has_new_id or name))


def _assign_ids(calls: list[Message]) -> None:
    """Some servers send calls with no id, or with one id for all."""
    seen = {""}
    for call in calls:
        if call["id"] in seen:
            call["id"] = uuid4().hex[:9]
        seen.add(call["id"])
