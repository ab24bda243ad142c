"""What stands in for steps that a model no longer sees: its own summary, and a digest."""

from typing import Any

import orjson

from agents.llm.client import Completion
from agents.llm.errors import CallError, ErrorKind
from agents.llm.requests import Request
from agents.llm.retries import ask
from agents.models import Step
from agents.runs.live import LiveRun
from agents.runs.transcript import Transcript
from company.core.text import shorten

REQUEST = """\
The conversation above is about to be removed to make room, and you will go on from your own summary of it. \
This once, call no tool and answer in plain text, in at most {words} words: your plan, what you have done, \
what you found out (with exact paths, names and figures), what failed and why, and what is left. \
Carry over what still matters from an earlier summary. You will still have the issue and its comments."""


def is_summary_due(transcript: Transcript) -> bool:
    """False once one is stored for this point, so that a resumed run does not pay for it again."""
    latest = transcript.summaries[-1].number if transcript.summaries else 0
    is_new = any(s.kind == Step.Kind.MODEL and s.number > latest for s in transcript.conversation_steps)
    return is_new and sum(message["role"] == "assistant" for message in transcript.messages) > 1


def summarize(live: LiveRun, transcript: Transcript, tokens: int) -> None:
    request = REQUEST.format(words=max(tokens // 3, 50))
    messages, tools = transcript.with_request(request), transcript.tools

    def save(completion: Completion, fields: dict[str, Any]) -> None:
        # Words beside a tool call are no summary, and must not replace an earlier one. The call is not made.
        text = "" if completion.data.get("tool_calls") else completion.text.strip()
        data = {"request": request, "most_images": completion.data.get("most_images", 0)}
        transcript.add(live.add_step(Step.Kind.SUMMARY, text=text, data=data, **fields))

    try:
        ask(live, Request(messages, tools, len(orjson.dumps([messages, tools])), save))
    except CallError as error:
        # After any other failure the digest has to do.
        if error.kind == ErrorKind.STOPPED:
            raise


def latest_summary(transcript: Transcript) -> str:
    return next((step.text for step in reversed(transcript.summaries) if step.text), "")


def digest(steps: list[Step]) -> str:
    return "\n".join(f"Step {step.number}: {line}" for step in steps if (line := _line_of(step)))


def _line_of(step: Step) -> str:
    text = " ".join(step.text.split())
    if step.kind == Step.Kind.TOOL:
        # Cutting outside text would take the end of its frame away.
        result = "(outside text)" if "<outside>" in text else shorten(text, 120)
        return f"{step.name} {shorten(orjson.dumps(step.data['arguments']).decode(), 120)} → {result}"
    return f"you said: {shorten(text, 400)}" if text and step.kind == Step.Kind.MODEL else ""
