"""A run's conversation, rebuilt from its steps."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import orjson

from agents.core.image_messages import MOST_IMAGES, images_in, usual_tokens, with_images
from agents.core.replay import Message, messages_for_model, tools_for_model
from agents.core.tokens import BYTES_PER_TOKEN
from agents.models import Step
from agents.runs.prompts import program_prompt_of
from company.access.vault import unseal

_CONVERSATION_KINDS = (Step.Kind.MODEL, Step.Kind.TOOL, Step.Kind.MESSAGE)


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    #: JSON text with secrets masked. A model may send invalid JSON.
    arguments: str
    #: The arguments with no secret masked.
    verbatim: str
    #: Idempotency key. It comes from the run and the step, so a retry has the same one.
    key: str
    #: The reply ended within this call, so its arguments may be incomplete even if they parse.
    is_cut_off: bool = False


class Transcript:
    def __init__(self, steps: Iterable[Step]) -> None:
        self.briefing: Step | None = None
        #: The steps that are part of the conversation, also those that a compaction has dropped from it.
        self.conversation_steps: list[Step] = []
        self.messages: list[Message] = []
        self.size = 0
        #: For each picture in the messages.
        self._image_tokens: list[int] = []
        #: The model's summaries of its own work in this run, oldest first.
        self.summaries: list[Step] = []
        #: Calls of the latest completion that have no step yet.
        self.open_calls: list[ToolCall] = []
        self._completion_at = 0
        for step in steps:
            self.add(step)

    @property
    def tools(self) -> list[Message]:
        return self.briefing.data["tools"] if self.briefing else []

    @property
    def tokens(self) -> int:
        return self.size // BYTES_PER_TOKEN + sum(self._image_tokens[-MOST_IMAGES:])

    @property
    def calls_in_completion(self) -> int:
        return len(self.conversation_steps[self._completion_at].data["tool_calls"])

    @property
    def has_unseen_error(self) -> bool:
        """Whether a call of the latest completion failed with an error that the model has not seen before."""
        steps, latest = self.conversation_steps, self._completion_at
        return bool(_errors_in(steps[latest:]) - _errors_in(steps[:latest]))

    @property
    def was_cut_off(self) -> bool:
        """Whether the latest completion ran into the limit on output tokens."""
        return any(step.data.get("cut_off") for step in self.conversation_steps[self._completion_at :][:1])

    def with_request(self, request: str) -> list[Message]:
        """The last prompt that was answered, then this request. That prompt fits, and providers cache it."""
        answers = [place for place, message in enumerate(self.messages) if message["role"] == "assistant"]
        return [*self.messages[: answers[-1] if answers else None], {"role": "user", "content": request}]

    def add(self, step: Step) -> None:
        if step.kind == Step.Kind.BRIEFING:
            self._start_from(step)
        elif step.kind == Step.Kind.SUMMARY and "request" in step.data:
            self.summaries.append(step)
        # A program's calls are no part of the conversation, should its agent change to the built-in loop.
        elif step.kind in _CONVERSATION_KINDS and "prompt" not in step.data:
            self.conversation_steps.append(step)
            self._append(message_of(step))
            if step.kind == Step.Kind.MODEL:
                self.open_calls, self._completion_at = _calls_of(step), len(self.conversation_steps) - 1
            elif step.kind == Step.Kind.TOOL:
                del self.open_calls[0]

    def _start_from(self, briefing: Step) -> None:
        self.briefing, self.messages, self._image_tokens = briefing, [], []
        self.size = len(orjson.dumps(self.tools))
        self._append({"role": "system", "content": briefing.data["system"]})
        self._append({"role": "user", "content": briefing.text})
        for step in self.conversation_steps:
            if step.number >= briefing.data["keep_from"]:
                self._append(message_of(step) | ({"compacted": True} if step.kind == Step.Kind.MODEL else {}))

    def _append(self, message: Message) -> None:
        self.messages.append(message)
        self.size += len(orjson.dumps(message))
        self._image_tokens += map(usual_tokens, images_in([message]))


def prompt_of(step: Step) -> dict[str, Any]:
    """Exactly what was sent to get this model step, with each picture's id in place of its bytes.

    Empty once the run's contents have been deleted.
    """
    if "prompt" in step.data:
        return program_prompt_of(step)
    request = step.data.get("request") if step.kind == Step.Kind.SUMMARY else None
    if step.kind == Step.Kind.SUMMARY and not request:
        return {"messages": step.data.get("messages", []), "tools": []}
    earlier = list(Step.objects.filter(run=step.run_id, number__lt=step.number).order_by("number"))
    if any(each.kind == Step.Kind.BRIEFING and not each.data for each in earlier):
        return {"messages": [], "tools": []}
    transcript = Transcript(earlier)
    stored = transcript.with_request(request) if request else transcript.messages
    messages = messages_for_model(
        with_images(stored, step.name, step.data.get("most_images", 0), str), step.name
    )
    return {"messages": messages, "tools": tools_for_model(transcript.tools, step.name)}


def message_of(step: Step) -> Message:
    if step.kind == Step.Kind.TOOL:
        result = {"role": "tool", "tool_call_id": step.data["call_id"], "name": step.name}
        images = {"images": step.data["images"]} if "images" in step.data else {}
        return result | {"content": step.text} | images
    if step.kind == Step.Kind.MESSAGE:
        return {"role": "user", "content": step.text}
    # Providers refuse a history that holds an empty message, or arguments that are not a JSON object.
    message = {"role": "assistant", "content": step.text or None, "model": step.name, **step.data}
    if calls := step.data.get("tool_calls"):
        return message | {"tool_calls": [_well_formed(call) for call in calls]}
    return message if step.text.strip() else message | {"content": "(nothing)"}


def tokens_of(step: Step) -> int:
    message = message_of(step)
    return len(orjson.dumps(message)) // BYTES_PER_TOKEN + sum(map(usual_tokens, images_in([message])))


def parse_arguments(text: str) -> dict[str, Any] | None:
    try:
        arguments = orjson.loads(text or "{}")
    except orjson.JSONDecodeError:
        return None
    return arguments if isinstance(arguments, dict) else None


def _errors_in(steps: list[Step]) -> set[str]:
    return {step.text for step in steps if step.state == Step.State.ERROR}


def _well_formed(call: Message) -> Message:
    arguments = call["function"].get("arguments", "")
    if arguments and parse_arguments(arguments) is not None:
        return call
    return call | {"function": call["function"] | {"arguments": "{}"}}


def arguments_in(message: Message) -> list[str]:
    return [call["function"].get("arguments", "") for call in message.get("tool_calls", [])]


def _calls_of(step: Step) -> list[ToolCall]:
    masked = arguments_in(step.data)
    verbatim = json.loads(unseal(step.sealed_arguments)) if step.sealed_arguments else masked
    return [
        ToolCall(
            id=call["id"],
            name=call["function"].get("name", ""),
            arguments=masked[place],
            verbatim=verbatim[place],
            key=f"{step.run_id}:{step.number}:{place}",
            is_cut_off=bool(step.data.get("cut_off")) and place == len(masked) - 1,
        )
        for place, call in enumerate(step.data.get("tool_calls", []))
    ]
