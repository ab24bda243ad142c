"""Limits that end a run which makes no progress."""

from itertools import islice, takewhile

from agents.models import Step
from agents.runs.interruptions import LimitReached
from agents.runs.limits import require_within_limits
from agents.runs.live import LiveRun
from agents.runs.transcript import ToolCall, Transcript, parse_arguments
from agents.tools.base import Effect, Tool

#: Completions in a row in which no tool call worked, or there was none.
MAX_FAILED_TURNS = 4
#: The same call with the same result, or the same round of them, in a row.
REPEATS = 3
LONGEST_ROUND = 6
_LOOKING_OUTSIDE = ("run_command", "browser", "fetch_page")


def require_progress(live: LiveRun, transcript: Transcript) -> None:
    require_within_limits(live.run)
    since_success = list(takewhile(_is_no_success, reversed(transcript.conversation_steps)))
    failed_calls = [step for step in since_success if step.state == Step.State.ERROR]
    turns = [step for step in since_success if step.kind == Step.Kind.MODEL or step.name == "refused"]
    if len(turns) >= MAX_FAILED_TURNS:
        last = f"its tool calls kept failing. The last: {failed_calls[0].text[:300]}" if failed_calls else ""
        idle = "with no words" if live.run.is_chat else "in prose and called no tool"
        raise LimitReached(last or f"the model kept answering {idle}.")


def require_new_call(transcript: Transcript, call: ToolCall, tools: dict[str, Tool]) -> None:
    """A call that keeps bringing news is no loop. The limits on calls, time and cost still end its run."""
    steps = (step for step in reversed(transcript.conversation_steps) if step.kind == Step.Kind.TOOL)
    made = list(islice(steps, LONGEST_ROUND * REPEATS))
    calls = [(call.name, parse_arguments(call.arguments))]
    calls += [(step.name, step.data["arguments"]) for step in made]
    for size in range(1, LONGEST_ROUND + 1):
        if calls[: size * REPEATS + 1] != [*calls[:size] * REPEATS, calls[0]]:
            continue
        results = [_news_in(step, tools.get(step.name)) for step in made[: size * REPEATS]]
        if results == results[:size] * REPEATS:
            what = f"call to {call.name}" if size == 1 else f"round of {size} calls"
            raise LimitReached(f"the model kept repeating the same {what}.")


def _news_in(step: Step, tool: Tool | None) -> str:
    """A write answers with a new number or version each time, which tells the model nothing."""
    looks = tool is not None and (tool.effect == Effect.READ or tool.name in _LOOKING_OUTSIDE)
    # The text of a result that was cut names its step, so it differs each time.
    return step.data.get("whole", step.text) + str(step.data.get("images")) if looks else ""


def _is_no_success(step: Step) -> bool:
    return step.kind != Step.Kind.TOOL or step.state != Step.State.OK
