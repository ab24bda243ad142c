"""An agent that is a program. It runs in the issue's workspace, inside the sandbox."""

import re
from dataclasses import replace

from agents.adapters.presets import Launch
from agents.adapters.process import ProcessConfig
from agents.adapters.stored_secrets import unseal
from agents.core.process import ON_REQUEST, Outcome
from agents.core.tokens import clip
from agents.llm.errors import CallError, ErrorKind
from agents.llm.retries import defer_or_fail
from agents.models import Step
from agents.prompt.context import Context, context_of
from agents.runs.interruptions import Failure, LimitReached, RunOver
from agents.runs.live import LiveRun
from agents.runtimes.invocation import Invocation
from agents.runtimes.process.access import board_access
from agents.runtimes.process.billing import Billing
from agents.runtimes.process.briefing import brief
from agents.runtimes.process.conversation import Conversation
from agents.runtimes.process.plan_limits import wait_or_fall_back
from agents.runtimes.process.protocols.base import Report
from agents.runtimes.process.recorder import Recorder
from agents.runtimes.process.sessions import StoredSession
from agents.workspace.commands import sandbox_for
from agents.workspace.copies import open_copy
from agents.workspace.lifecycle import open_to_change
from agents.workspace.sandbox import Sandbox
from agents.workspace.sandbox.traffic import note_on
from agents.workspace.setup import Setup
from company.actions.keys import mint_key
from company.core.errors import Refusal
from company.core.money import in_words

#: The shell's statuses for a command that it cannot start.
_CANNOT_START = (126, 127)
_TOO_LONG = re.compile(r"too long|context.(window|length)|too many tokens", re.I)


def run_program(live: LiveRun) -> None:
    config = ProcessConfig.parse(live.agent.adapter_config)
    try:
        if at_limit := _Start(live, config).execute():
            fallback = wait_or_fall_back(live, config, at_limit)
            live.agent.model = fallback
            _Start(live, config, doing_suffix=f" with {fallback}, while its plan is at its limit").execute()
    except RunOver:
        raise
    except Refusal as refusal:
        raise Failure(live.scrub(refusal.message)) from None


class _Start:
    """One start of the program, from its reservation to its run's outcome."""

    def __init__(self, live: LiveRun, config: ProcessConfig, doing_suffix: str = "") -> None:
        self.live, self.context, self.doing_suffix = live, context_of(live), doing_suffix
        self.billing = Billing(live, config)
        self.config, self.preset = self.billing.config, config.program
        self.invocation = Invocation(live, self.config, self.preset.name)
        self.report = Report()

    def execute(self) -> Report | None:
        """Ends or parks the run, unless its plan is at its limit. Then it returns the program's report."""
        live = self.live
        with self.invocation.beginning():
            self.billing.require_tokens()
            token = mint_key("One run", member=live.member, run_id=live.run.id)[1]
            live.set_doing(f"running {self.preset.title}{self.doing_suffix}")
        try:
            box, session = self._open_workspace(self.context)
            recorder = Recorder(self.invocation, self.billing, session, token, self.doing_suffix)
            resumed = bool(session.facts.id)
            outcome = self._run_program(box, session, recorder)
        finally:
            self.billing.settle(self.invocation, self.report)
        session.record_use(self.report, live.run)
        self.report.failure = clip(recorder.hide_secrets(self.report.failure), 150)
        refusals = "" if outcome.ok and not self.report.failure else note_on(box.traffic.take_refusals())
        ending = clip(recorder.hide_secrets(outcome.report + refusals), 2000)
        with live.transaction():
            state = Step.State.OK if outcome.ok else Step.State.ERROR
            self.invocation.note(f"{recorder.take_lines()}\n{ending}".strip(), state)
        if recorder.interruption:
            raise recorder.interruption
        self._require_natural_end(outcome, ending)
        if self.report.is_at_limit and self.billing.may_have_plan:
            return self.report
        if resumed and (not self.report.has_session or _TOO_LONG.search(self.report.failure)):
            session.forget()
            with live.transaction():
                self.invocation.note("Its session could not be resumed, so it starts afresh.")
            return _Start(live, self.config, self.doing_suffix).execute()
        if self.report.failure:
            with live.transaction():
                raise defer_or_fail(live, [CallError(ErrorKind.TRANSIENT, self.report.failure)])
        self.invocation.end()
        return None

    def _open_workspace(self, context: Context) -> tuple[Sandbox, StoredSession]:
        actor, run = context.actor, self.live.run
        workspace = open_copy(actor, run) if context.is_reply else open_to_change(actor, context.issue)
        hosts = () if self.billing.is_metered else self.preset.hosts
        box, setup = sandbox_for(workspace, extra_hosts=hosts), Setup(workspace)
        # An answer to a comment should not wait for an installation.
        is_needed = setup.is_due and (context.is_review or not context.is_reply)
        if is_needed and not (outcome := setup.run(box, self.invocation.should_stop)).ok:
            with self.live.next_step():
                self.invocation.note(setup.report(outcome), Step.State.ERROR)
        session = StoredSession(workspace, self.live.agent, self.config)
        if session.is_too_long():
            session.forget()
        return box, session

    def _run_program(self, box: Sandbox, session: StoredSession, recorder: Recorder) -> Outcome:
        live, config = self.live, self.config
        prompt = brief(live, self.context, session, config)
        self.report.earlier = session.facts.totals
        cap = None if self.billing.is_metered else config.max_cost_usd
        launch = Launch(
            session.folder,
            session.facts.id,
            sign_in=self.billing.sign_in,
            max_cost_usd=cap,
        )
        conversation = Conversation(config, recorder, self.report)
        with board_access(live, conversation.extend_sandbox(box, launch), recorder.token) as access:
            launch = replace(launch, mcp_url=access.mcp_url, gateway=access.gateway)
            env = unseal(live.company, live.agent.pk, config.env) | access.environment()
            env |= {"PULSEBOARD_MAX_COST_USD": str(config.max_cost_usd)} if config.max_cost_usd else {}
            return conversation.run(access.session, launch, prompt, env)

    def _require_natural_end(self, outcome: Outcome, ending: str) -> None:
        if outcome.stopped == ON_REQUEST:
            raise self.invocation.pause()
        if outcome.stopped:
            raise LimitReached(f"{outcome.stopped}.")
        if self.report.reached_cap:
            raise LimitReached(f"it reached its cap of {in_words(self.config.cap)}.")
        if outcome.status in _CANNOT_START:
            raise Failure(f"Its command could not be started. {clip(ending, 150)}")
        if self.report.lacks_sign_in and not self.billing.is_metered:
            raise Failure(f"{self.preset.sign_in_advice} It said: {self.report.failure}")
