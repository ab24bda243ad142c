"""An agent that is a program. It runs in the issue's workspace, inside the sandbox."""

import json
from dataclasses import replace
from decimal import Decimal

from agents.adapters.presets import PRESETS, Launch, Program
from agents.adapters.process import ProcessConfig
from agents.adapters.stored_secrets import unseal
from agents.core.process import ON_REQUEST, Outcome
from agents.core.tokens import clip
from agents.llm.errors import CallError, ErrorKind
from agents.llm.retries import defer_or_fail
from agents.models import Run, Step
from agents.prompt.compose import compose
from agents.prompt.context import Context, context_of
from agents.runs.interruptions import Failure, LimitReached, Park, RunOver
from agents.runs.live import LiveRun
from agents.runtimes.invocation import Invocation
from agents.runtimes.process.locate import locate
from agents.runtimes.process.output import Output
from agents.tools.base import Effect, Tool
from agents.tools.gates import unused_approvals
from agents.tools.toolbox import require_usable
from agents.workspace.commands import sandbox_for
from agents.workspace.copies import open_copy
from agents.workspace.lifecycle import open_to_change
from agents.workspace.sandbox import Sandbox
from agents.workspace.setup import Setup
from company.access.policy import ApprovalRequired
from company.actions.keys import mint_key
from company.core.address import url_for_programs
from company.core.errors import Refusal
from company.core.money import from_dollars, in_words
from tasks.actions.approvals import approver_of, request_approval
from tasks.models import Approval, Wait

HOW_TO_REPORT = """\
## How you reach the board
The board's tools are on the MCP server `pulseboard` ($PULSEBOARD_MCP_URL), and its REST API is at \
$PULSEBOARD_API_URL/api. Both take the bearer token $PULSEBOARD_API_KEY. Your working folder is this \
issue's workspace. Git is read-only there: `finish` commits your files and runs the project's check."""

#: The shell's statuses for a command that it cannot start.
_CANNOT_START = (126, 127)
# Nothing can gate what the program does by itself, so its start is gated as one write.
_START = Tool("start_program", str, Effect.OUTSIDE)


def run_program(live: LiveRun) -> None:
    config = ProcessConfig.parse(live.agent.adapter_config)
    invocation = Invocation(live, config, config.preset or "program")
    try:
        _invoke(invocation, config)
    except RunOver:
        raise
    except Refusal as refusal:
        raise Failure(live.scrub(refusal.message)) from None


def _invoke(invocation: Invocation, config: ProcessConfig) -> None:
    live, program = invocation.live, PRESETS[config.preset]() if config.preset else Program()
    context = context_of(live)
    with invocation.beginning():
        token = mint_key("One run", member=live.member, run_id=live.run.id)[1]
        live.set_doing(f"running {config.preset or 'its program'}")
    output = Output(invocation, program, token)
    try:
        box = _open_sandbox(invocation, context)
        briefing = _brief(live, context, config)
        outcome = _start(box, config, output, briefing)
    finally:
        rest = output.rest()
        invocation.settle(
            _cost(config, program), input_tokens=program.input_tokens, output_tokens=program.output_tokens
        )
    report = clip(output.hide_secrets(outcome.report), 2000)
    _end(invocation, program, outcome, rest, report)


def _open_sandbox(invocation: Invocation, context: Context) -> Sandbox:
    actor, run = context.actor, invocation.live.run
    workspace = open_copy(actor, run) if context.is_reply else open_to_change(actor, context.issue)
    box, setup = sandbox_for(workspace), Setup(workspace)
    # An answer to a comment should not wait for an installation.
    is_needed = setup.is_due and (context.is_review or not context.is_reply)
    if is_needed and not (outcome := setup.run(box, invocation.should_stop)).ok:
        with invocation.live.next_step():
            invocation.note(setup.report(outcome), Step.State.ERROR)
    return box


def _brief(live: LiveRun, context: Context, config: ProcessConfig) -> str:
    briefing = compose(context)
    answers = [
        f"Your call of {each.payload['tool']} is {each.status}. {each.note}\n"
        + json.dumps(each.payload["arguments"], ensure_ascii=False)
        for each in unused_approvals(live.member, live.issue)
    ]
    asked = "\n".join(["## Approvals\nAn approved call runs when you make it again, unchanged.", *answers])
    system, user = f"{briefing.system}\n\n{HOW_TO_REPORT}", briefing.user + f"\n\n{asked}" * bool(answers)
    with live.next_step():
        _pass_gate(live, context, config)
        data = {"system": live.scrub(system), "tools": []}
        step = live.add_step(Step.Kind.BRIEFING, text=user, data=data, totals={"tainted": context.tainted})
    return f"{step.data['system']}\n\n{step.text}\n"


def _pass_gate(live: LiveRun, context: Context, config: ProcessConfig) -> None:
    key = f"start:{live.run.id}"
    approval = Approval.objects.filter(key=key).first()
    if approval is None and (why := _start_approval_reason(context)):
        approval = request_approval(
            live.actor,
            issue=live.issue,
            title=f"{live.member} wants to start its program on {live.issue}",
            payload={"tool": _START.name, "arguments": {"command": config.command}, "why": why},
            key=key,
        )
    if approval and approval.status == Approval.Status.PENDING:
        raise Park(
            "It needs approval to start its program.", None, Wait.APPROVAL, approver_of(approval), approval
        )
    if approval and approval.status == Approval.Status.REJECTED:
        raise Failure(f"Starting its program was rejected. {approval.note}".strip())


def _start_approval_reason(context: Context) -> str:
    try:
        require_usable(_START, context)
    except ApprovalRequired as need:
        return need.why
    return ""


def _start(box: Sandbox, config: ProcessConfig, output: Output, briefing: str) -> Outcome:
    invocation, program, live = output.invocation, output.program, output.invocation.live
    is_reply = live.run.kind == Run.Kind.REPLY
    launch = Launch(
        f"{url_for_programs()}/api/mcp", config.sign_in(live.agent), config.max_cost_usd, is_reply
    )
    sign_in = [launch.sign_in_folder] if launch.sign_in_folder else []
    for folder in sign_in:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    env = {
        **box.env,
        **program.environment(launch),
        **unseal(live.company, live.agent.pk, config.env),
        "PULSEBOARD_API_URL": url_for_programs(),
        "PULSEBOARD_MCP_URL": launch.mcp_url,
        "PULSEBOARD_API_KEY": output.token,
        "PULSEBOARD_ISSUE_ID": str(live.issue.id),
        "PULSEBOARD_AGENT_ID": str(live.agent.pk),
        "PULSEBOARD_COMPANY_ID": str(live.company.id),
        "PULSEBOARD_RUN_ID": str(live.run.id),
        **({"PULSEBOARD_MAX_COST_USD": str(config.max_cost_usd)} if config.max_cost_usd else {}),
    }
    command, readable = locate(config)
    box = replace(
        box, network=True, env=env, readable=[*box.readable, *readable], writable=[*box.writable, *sign_in]
    )

    def should_stop() -> bool:
        output.stream()
        return invocation.should_stop()

    return box.run(
        [command, *program.arguments(launch), *config.args],
        stdin=briefing.encode(),
        on_output=output.receive,
        seconds=config.timeout_seconds,
        should_stop=should_stop,
        is_held_up=invocation.awaits_check,
    )


def _cost(config: ProcessConfig, program: Program) -> int | None:
    if program.cost is not None or config.input_usd_per_mtok is None or not program.input_tokens:
        return program.cost
    priced = [
        (program.input_tokens, config.input_usd_per_mtok),
        (program.output_tokens, config.output_usd_per_mtok),
    ]
    return from_dollars(sum(tokens * Decimal(str(price)) for tokens, price in priced) / 10**6)


def _end(invocation: Invocation, program: Program, outcome: Outcome, rest: str, report: str) -> None:
    live = invocation.live
    with live.transaction():
        invocation.note(f"{rest}\n{report}".strip(), Step.State.OK if outcome.ok else Step.State.ERROR)
    if outcome.stopped == ON_REQUEST:
        raise invocation.pause()
    if outcome.stopped:
        raise LimitReached(f"{outcome.stopped}.")
    if program.reached_cap:
        raise LimitReached(f"it reached its cap of {in_words(invocation.config.cap)}.")
    if outcome.status in _CANNOT_START:
        raise Failure(f"Its command could not be started. {clip(report, 150)}")
    if program.failure:
        with live.transaction():
            raise defer_or_fail(
                live, [CallError(ErrorKind.TRANSIENT, clip(live.scrub(program.failure), 150))]
            )
    invocation.end()
