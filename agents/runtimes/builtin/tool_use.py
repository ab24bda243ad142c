"""Executes one tool call, at most once even if the run crashes."""

import logging
from dataclasses import replace
from typing import Any

from django.db import Error as DatabaseError

from agents.core.meter import working_time
from agents.core.tokens import clip
from agents.models import Step
from agents.prompt.context import context_of
from agents.runs.images import store_images
from agents.runs.interruptions import Interruption, LimitReached, RunOver
from agents.runs.live import LiveRun
from agents.runs.outcomes import succeed
from agents.runs.transcript import ToolCall, Transcript, parse_arguments
from agents.runtimes.builtin.compaction import result_token_budget
from agents.tools.approvals import ask_to_use, note_of, park_for
from agents.tools.base import Effect, Ending, Tool
from agents.tools.toolbox import require_usable
from agents.workspace.checks import CheckStopped
from agents.workspace.repository import SourceChanged
from company.access.policy import ApprovalRequired, Paused
from company.core.errors import AgainstRule, BoundReached, Malformed, NotFound, Refusal
from company.db.transactions import release_connection
from company.db.unlocked import restartable
from tasks.models import Approval

log = logging.getLogger(__name__)

#: Of a result that is too long for the model, this many tokens are kept for `read_output`.
STORED_TOKENS = 100_000
OUTCOME_UNKNOWN = (
    "The run was cut off during this call, so it may or may not have happened. Check before repeating."
)
SKIPPED_AFTER_ERROR = "This did not run, because a call before it failed. See to that first."
SKIPPED_BEFORE_CUT = "This did not run, because a call after it was cut off. See to that first."
CUT_OFF = (
    "This did not run, because your reply was cut off at the length limit during this call. "
    "Send it again with less at once: write a long file in parts."
)


class ToolUse:
    def __init__(self, live: LiveRun, transcript: Transcript, call: ToolCall) -> None:
        self.live, self.transcript, self.call = live, transcript, call
        self.context = context_of(live)
        self.context.token_budget = result_token_budget(live, transcript, transcript.calls_in_completion)
        self.arguments: dict[str, Any] | None = live.scrub(parse_arguments(call.arguments))
        self.started = working_time()
        self.intent: Step | None = None

    def execute(self, tools: dict[str, Tool]) -> None:
        try:
            tool, values = self._parse_call(tools)
            calls, most = self.transcript.calls_in_completion, tool.result_tokens
            self.context.token_budget = result_token_budget(self.live, self.transcript, calls, most)
            self._use(tool, values)
        except (RunOver, Interruption, SourceChanged, DatabaseError):
            raise
        except (Paused, CheckStopped) as stop:
            # This parks the run, which makes the call again when it resumes.
            with self.live.next_step():
                self._store(f"Error: {stop.message}", Step.State.ERROR)
        except BoundReached as bound:
            raise LimitReached(bound.message) from None
        except Refusal as refusal:
            self._report_error(refusal.message)
        except Exception as error:
            log.exception("The tool %s broke", self.call.name)
            self._report_error(f"{self.call.name} broke with {type(error).__name__}.")

    def _parse_call(self, tools: dict[str, Tool]) -> tuple[Tool, dict[str, Any]]:
        name = self.call.name
        if self.call.is_cut_off:
            raise Malformed(CUT_OFF)
        if name not in tools:
            raise NotFound(f"You have no tool called “{name[:80]}” here. Yours: {', '.join(tools)}.")
        if self.arguments is None:
            raise Malformed("The arguments are not a JSON object. If they were cut off, send less at once.")
        tool = tools[name]
        if tool.may_end_run and self.transcript.has_unseen_error:
            raise AgainstRule(SKIPPED_AFTER_ERROR)
        if tool.may_end_run and self.transcript.was_cut_off:
            raise AgainstRule(SKIPPED_BEFORE_CUT)
        arguments = parse_arguments(self.call.verbatim) if tool.verbatim else self.arguments
        return tool, tool.parse(arguments or {})

    def _use(self, tool: Tool, values: dict[str, Any]) -> None:
        """A call that needs approval parks the run until a person has seen these very arguments."""
        live, key = self.live, self.call.key
        if live.may_await_approval and (approval := Approval.objects.filter(key=key).first()):
            if approval.status == Approval.Status.PENDING:
                raise park_for(approval)
            self.context.approve(approval)
        try:
            if tool.effect == Effect.BOARD:
                restartable(lambda: self._call_in_transaction(tool, values))
            else:
                self._call_outside_transaction(tool, values)
        except ApprovalRequired as need:
            with live.next_step():
                approval = ask_to_use(self.context, tool, self.arguments or {}, need=need, key=key)
                raise park_for(approval) from None

    def _call_in_transaction(self, tool: Tool, values: dict[str, Any]) -> None:
        with self.live.next_step():
            require_usable(tool, self.context)
            result = tool.function(self.context, **values)
            self._store(result, Step.State.OK)
            if isinstance(result, Ending) or (not self.context.is_reply and self.live.issue.holder is None):
                succeed(self.live.run, tool.name)

    def _call_outside_transaction(self, tool: Tool, values: dict[str, Any]) -> None:
        self._begin(tool)
        result = tool.function(self.context, **values)
        with self.live.transaction():
            self._store(result, Step.State.OK)

    def _begin(self, tool: Tool) -> None:
        with self.live.next_step():
            require_usable(tool, self.context)
            self.live.set_doing(tool.doing)
            if tool.effect == Effect.OUTSIDE and not tool.repeatable:
                # The result replaces this step. After a crash it stays, and the resumed run shows it.
                self.intent = self.live.add_step(
                    Step.Kind.TOOL,
                    name=tool.name,
                    state=Step.State.STARTED,
                    text=OUTCOME_UNKNOWN,
                    data=self._data(),
                )
        release_connection()

    def _report_error(self, message: str) -> None:
        with self.live.transaction():
            self._store(f"Error: {message}", Step.State.ERROR)

    def _store(self, result: str, state: Step.State) -> None:
        live = self.live
        # The call may have changed the issue through another copy, or in a transaction that rolled back.
        live.issue.refresh_from_db()
        result += note_of(self.context.approval)
        if self.intent:
            self.intent.delete()
            live.run.step_count -= 1
        whole = live.scrub(result) or "(nothing)"
        more = f"read_output with step={live.run.step_count + 1} has the rest."
        text = clip(whole, self.context.token_budget, more)
        data = self._data() | ({} if text == whole else {"whole": clip(whole, STORED_TOKENS)})
        if pictures := self.context.pictures:
            data["images"] = store_images(live.run, [replace(x, name=live.scrub(x.name)) for x in pictures])
        step = live.add_step(
            Step.Kind.TOOL,
            name=self.call.name[:200],
            state=state,
            text=text,
            data=data,
            seconds=working_time() - self.started,
            totals={"tainted": self.context.tainted, "crashes": 0},
        )
        self.transcript.add(step)

    def _data(self) -> dict[str, Any]:
        return {"call_id": self.call.id, "arguments": self.arguments}
