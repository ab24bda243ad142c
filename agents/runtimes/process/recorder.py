"""A run's side of the conversation with its program: the trace, the gates and the news."""

import time
from contextlib import suppress
from typing import Any

from agents.core.meter import Stopwatch, counted_seconds
from agents.core.tokens import clip
from agents.models import Charge, Run, Step
from agents.prompt.context import LONGEST_RESULT, context_of
from agents.prompt.news import mark_shown, news_text, unseen_by
from agents.runs.interruptions import Interruption, LimitReached, RunOver
from agents.runs.limits import require_time_left
from agents.runs.outcomes import has_ended_its_work
from agents.runtimes.invocation import Invocation
from agents.runtimes.process.billing import Billing
from agents.runtimes.process.permissions import counterpart_of, require_permitted
from agents.runtimes.process.protocols.base import Listener, Report, ToolCall
from agents.runtimes.process.sessions import StoredSession
from agents.tools.approvals import park_for
from agents.tools.gates import unused_approvals
from company.access.masking import REDACTED
from company.access.policy import Paused
from company.core.errors import Refusal
from company.core.text import one_line, storable

TOKENS_PER_LINE = 1500
TOKENS_PER_STEP = 8000
#: After this many, the rest of the output becomes one last step.
STREAMED_STEPS = 500
MOST_TOOL_CALLS = 2000


class Recorder(Listener):
    """Once the run is over it stores nothing, but listens on: the program's last words say what it used."""

    def __init__(
        self, invocation: Invocation, billing: Billing, session: StoredSession, token: str, doing_suffix: str
    ) -> None:
        self.invocation, self.live = invocation, invocation.live
        self.billing, self.session, self.token = billing, session, token
        #: Added to what the card says that the agent is doing, such as the name of a fallback.
        self.doing_suffix = doing_suffix
        #: Why the run cannot go on. It takes effect once the program has ended.
        self.interruption: Interruption | None = None
        self._lines: list[str] = []
        self._began: dict[str, float] = {}
        self._notes = 0
        self._ticks = Stopwatch()
        self._tool_calls = self.live.run.steps.filter(kind=Step.Kind.TOOL).count()

    def session_began(self, session_id: str) -> None:
        # It comes back as an argument of the program.
        if session_id.isprintable() and len(session_id) <= 200 and not session_id.startswith("-"):
            self.session.update(id=session_id)

    def printed(self, text: str) -> None:
        self._lines.append(clip(self.hide_secrets(text), TOKENS_PER_LINE))

    def said(self, text: str) -> None:
        self.session.confirm_instructions()
        # The gateway has stored these words with their call.
        if not self.billing.is_metered:
            self.printed(text)

    def tool_began(self, call: ToolCall) -> None:
        self.session.confirm_instructions()
        self._began[call.id] = time.monotonic()
        if tool := counterpart_of(call):
            with suppress(RunOver), self.live.transaction():
                self.live.set_doing(tool.doing + self.doing_suffix)

    def tool_ended(self, call: ToolCall, result: str, *, failed: bool) -> None:
        self._tool_calls += 1
        if self._tool_calls > MOST_TOOL_CALLS:
            self._interrupt(LimitReached(f"it made {MOST_TOOL_CALLS} tool calls without ending."))
            return
        now, tool, context = time.monotonic(), counterpart_of(call), context_of(self.live)
        if call.kind == "fetch":
            context.screen(result)
        with suppress(RunOver), self.live.transaction():
            self._store_lines()
            # The run's time is all that has passed, also between its tools and while several run at once.
            totals = {"crashes": 0, "seconds": self.live.run.seconds + self.invocation.lap()}
            self.live.add_step(
                Step.Kind.TOOL,
                name=tool.name if tool else one_line(self.hide_secrets(call.name), 200),
                state=Step.State.ERROR if failed else Step.State.OK,
                text=clip(self.hide_secrets(result), TOKENS_PER_STEP) or "(nothing)",
                data={"call_id": self._storable(call.id), "arguments": self._storable(call.arguments)},
                seconds=now - self._began.pop(call.id, now),
                totals=totals | ({"tainted": True} if context.tainted else {}),
            )
            self.live.set_doing(f"thinking{self.doing_suffix}")

    def why_refused(self, call: ToolCall) -> str:
        live = self.live
        if self.is_stopping:
            return "This did not run, because your run is stopping."
        if why := self.why_protected(call):
            return why
        # What it has read through the board's tools was screened in another process.
        live.run.tainted = Run.objects.filter(pk=live.run.pk, tainted=True).exists()
        try:
            require_permitted(context_of(live), call, self._storable(call.arguments, tokens=None))
        except (RunOver, Paused) as refusal:
            self._interrupt(self.invocation.pause())
            return refusal.message
        except Refusal as refusal:
            if refusal.code == "approval_pending":
                self._interrupt(park_for(unused_approvals(live.member, live.issue).latest("created_at")))
            return refusal.message
        return ""

    def has_news(self) -> bool:
        # An agent that has finished could not act on it, so it is left for its next run.
        run = self.live.run
        return not self.is_stopping and bool(unseen_by(run)) and not has_ended_its_work(run)

    def take_news(self) -> str:
        live = self.live
        if not self.has_news():
            return ""
        context, text = context_of(live), ""
        with suppress(RunOver), self.live.transaction():
            live.issue.refresh_from_db()
            if items := unseen_by(live.run):
                mark_shown(live.run, up_to=items[-1])
                news = news_text(context, items, LONGEST_RESULT)
                totals = {"tainted": True} if context.tainted else {}
                text = live.add_step(Step.Kind.MESSAGE, name="news", text=news, totals=totals).text
        return text

    def awaits_model(self) -> bool:
        return self.billing.is_metered and self.live.run.charges.filter(state=Charge.State.RESERVED).exists()

    def tick(self, report: Report) -> None:
        if self._lines and self._notes < STREAMED_STEPS:
            self._notes += 1
            with suppress(RunOver), self.live.transaction():
                self._store_lines()
        elif len(self._lines) > 1:
            self._lines = [self.take_lines()]
        try:
            self.billing.book_plan_tokens(report)
            self._count_time()
        except Interruption as interruption:
            self._interrupt(interruption)

    def should_stop(self) -> bool:
        return self.invocation.should_stop()

    def take_lines(self) -> str:
        text, self._lines = "\n".join(self._lines), []
        return clip(text, TOKENS_PER_STEP)

    def hide_secrets(self, text: str) -> str:
        return storable(self.live.scrub(text.replace(self.token, REDACTED)))

    def _count_time(self) -> None:
        """A wait for the check, or the machine's sleep, counts as it does against the program's timeout."""
        invocation, passed = self.invocation, self._ticks.lap()
        self.is_held_up = invocation.awaits_check()
        invocation.counted_until += passed - counted_seconds(passed, is_held_up=self.is_held_up)
        if self.billing.is_metered:
            require_time_left(self.live.run, invocation.uncounted_seconds)

    def _store_lines(self) -> None:
        if self._lines:
            self.invocation.note(self.take_lines())

    def _storable(self, value: Any, tokens: int | None = TOKENS_PER_STEP) -> Any:
        if isinstance(value, dict):
            return {self._storable(name): self._storable(part, tokens) for name, part in value.items()}
        if isinstance(value, list):
            return [self._storable(part, tokens) for part in value]
        if isinstance(value, str):
            return clip(self.hide_secrets(value), tokens) if tokens else self.hide_secrets(value)
        return value

    def _interrupt(self, interruption: Interruption) -> None:
        self.interruption, self.is_stopping = self.interruption or interruption, True
