"""The built-in loop. The code owns the skeleton; the model decides within a step."""

import json
from contextlib import suppress
from typing import Any

from agents.core.replay import SIGNED_FIELDS
from agents.llm.client import Completion
from agents.llm.errors import CallError, ErrorKind
from agents.llm.requests import Request
from agents.llm.retries import ask
from agents.models import Step
from agents.prompt.context import context_of
from agents.runs.chat import answer
from agents.runs.interruptions import Failure
from agents.runs.live import LiveRun
from agents.runs.outcomes import succeed
from agents.runs.transcript import Transcript, arguments_in
from agents.runtimes.builtin.compaction import brief, deliver_news, token_budget_for
from agents.runtimes.builtin.limits import require_new_call, require_progress
from agents.runtimes.builtin.resuming import lost_steps, tell_of_loss
from agents.runtimes.builtin.tool_use import ToolUse
from agents.tools.base import Tool
from agents.tools.toolbox import require_usable, tools_for
from agents.workspace.preparing import prepare_soon
from agents.workspace.run_sandbox import RunSandbox, sandbox_for_run
from company.access.vault import seal
from company.core.errors import Refusal

USE_A_TOOL = "Nobody reads plain text. Call a tool: finish if you are done, or another to go on."
SAY_SOMETHING = "Your reply was empty. Write your answer."
CUT_OFF = "Your reply hit the length limit before it called a tool. Do less in one step."
MALFORMED = "Error: your tool call could not be parsed. Send it again, with valid JSON arguments."


def work(live: LiveRun) -> None:
    """Continue from the run's last step, until a tool ends the run or an `Interruption` is raised."""
    with sandbox_for_run() as sandbox:
        _loop(live, sandbox)


def _loop(live: LiveRun, sandbox: RunSandbox) -> None:
    transcript = Transcript(live.run.steps.order_by("number") if live.run.step_count else [])
    tools, lost = tools_for(context := context_of(live)), lost_steps(transcript)
    if "run_command" in tools and not live.run.step_count:
        with suppress(Refusal):
            require_usable(tools["run_command"], context)
            prepare_soon(live.run)
    while live.is_running:
        if transcript.open_calls:
            require_new_call(transcript, call := transcript.open_calls[0], tools)
            if call.name in tools and tools[call.name].may_end_run:
                # The files are about to be committed and checked.
                sandbox.freeze()
            ToolUse(live, transcript, call).execute(tools)
            continue
        require_progress(live, transcript)
        try:
            token_budget = token_budget_for(live, transcript)
            if transcript.briefing is None or transcript.tokens > token_budget:
                brief(live, transcript, tools, token_budget)
            if lost:
                tell_of_loss(live, transcript, lost)
                lost = []
            deliver_news(live, transcript)
            query_model(live, transcript, tools)
        except CallError as error:
            # After a stop, the loop's next turn meets the pause or the limit.
            if error.kind != ErrorKind.STOPPED:
                raise


def query_model(
    live: LiveRun, transcript: Transcript, tools: dict[str, Tool], *, may_shrink: bool = True
) -> None:
    def save(completion: Completion, fields: dict[str, Any]) -> None:
        data = _storable(live, completion)
        if (written := arguments_in(completion.data)) != arguments_in(data):
            fields["sealed_arguments"] = seal(json.dumps(written))
        transcript.add(live.add_step(Step.Kind.MODEL, text=completion.text, data=data, **fields))
        if transcript.open_calls:
            return
        if live.run.is_chat and completion.text.strip() and not completion.malformed:
            answer(live.run, completion.text, is_cut_off=completion.cut_off)
            succeed(live.run, "answered")
        else:
            reminder = MALFORMED if completion.malformed else CUT_OFF if completion.cut_off else USE_A_TOOL
            state = Step.State.OK if reminder == USE_A_TOOL else Step.State.ERROR
            reminder = SAY_SOMETHING if live.run.is_chat and reminder == USE_A_TOOL else reminder
            transcript.add(live.add_step(Step.Kind.MESSAGE, name="reminder", state=state, text=reminder))

    request = Request(transcript.messages, transcript.tools, transcript.size, save, transcript.was_cut_off)
    try:
        ask(live, request)
    except CallError as error:
        if error.kind == ErrorKind.STOPPED:
            raise
        if error.kind == ErrorKind.BAD_TOOL_CALL:
            with live.transaction():
                text = f"Error: your tool call was refused. {error}"
                step = live.add_step(Step.Kind.MESSAGE, name="refused", state=Step.State.ERROR, text=text)
                transcript.add(step)
        elif may_shrink:
            brief(live, transcript, tools, transcript.tokens * 2 // 3)
            query_model(live, transcript, tools, may_shrink=False)
        else:
            raise Failure(f"Even a shortened prompt does not fit the model's window. {error}") from None


def _storable(live: LiveRun, completion: Completion) -> dict[str, Any]:
    data = live.scrub(completion.data)
    for name in SIGNED_FIELDS:
        # Masking a secret in it has broken its signature, and the provider would refuse it.
        if data.get(name) != completion.data.get(name):
            del data[name]
    return data | ({"cut_off": True} if completion.cut_off else {})
