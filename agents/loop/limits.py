"""When a run is getting nowhere."""

from itertools import takewhile

from agents.loop.transcript import ToolCall, Transcript, parse_arguments
from agents.models import Step
from agents.runs.interruptions import LimitReached
from agents.runs.live import LiveRun

#: Replies in a row in which no tool call worked, or there was none.
FRUITLESS_TURNS = 4
#: The same call, in a row.
REPEATS = 3
STEPS_PER_MODEL_CALL = 10


def require_progress(live: LiveRun, transcript: Transcript) -> None:
    run, agent = live.run, live.agent
    if (
        run.model_calls >= agent.max_model_calls
        or run.step_count >= agent.max_model_calls * STEPS_PER_MODEL_CALL
    ):
        raise LimitReached(
            f"it took {run.model_calls} model calls and {run.step_count} steps without ending."
        )
    if run.seconds >= agent.max_run_seconds:
        raise LimitReached(f"it worked for {run.seconds / 60:.0f} minutes without ending.")
    since_success = list(takewhile(_is_no_success, reversed(transcript.spoken)))
    failed_calls = [step for step in since_success if step.state == Step.State.ERROR]
    turns = [step for step in since_success if step.kind == Step.Kind.MODEL or step.name == "refused"]
    if len(turns) >= FRUITLESS_TURNS:
        last = f"its tool calls kept failing. The last: {failed_calls[0].text[:300]}" if failed_calls else ""
        raise LimitReached(last or "the model kept answering in prose and called no tool.")


def require_new_call(transcript: Transcript, call: ToolCall) -> None:
    arguments, repeats = parse_arguments(call.arguments), 0
    for step in reversed(transcript.spoken):
        if step.kind == Step.Kind.TOOL:
            if (step.name, step.data["arguments"]) != (call.name, arguments):
                return
            repeats += 1
            if repeats == REPEATS:
                raise LimitReached(f"the model kept repeating the same call to {call.name}.")


def _is_no_success(step: Step) -> bool:
    return step.kind != Step.Kind.TOOL or step.state != Step.State.OK
