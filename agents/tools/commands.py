"""Tools that run commands in the sandbox."""

from agents.core import process
from agents.core.process import Poll
from agents.models import Workspace
from agents.prompt.context import Context
from agents.tools.base import Effect, tool, while_working
from agents.tools.files import has_seen_mask, screened
from agents.workspace.attachments import note_on_encodings
from agents.workspace.commands import command_approval_reason, may_use_host, sandbox_for, stop_switch
from agents.workspace.copies import open_copy
from agents.workspace.lifecycle import open_to_change
from agents.workspace.run_sandbox import run_sandbox
from agents.workspace.sandbox import Sandbox
from agents.workspace.sandbox.traffic import note_on
from agents.workspace.setup import Setup
from agents.workspace.text import Masked
from company.access.masking import REDACTED
from company.core.errors import AgainstRule
from company.core.text import clean_text

COMMAND_LENGTH = 30_000

_WITHOUT_SETUP = (
    "[This ran without the set-up, `{}`, which failed. To try it again, run just that command.]\n"
)


def approval_reason(context: Context) -> str:
    return command_approval_reason(context.issue.project)


def has_run_sandbox(context: Context) -> bool:
    return context.live is not None and context.runs_commands


def open_sandbox(context: Context) -> tuple[Workspace, Sandbox]:
    if context.is_reply and context.live:
        workspace = open_copy(context.actor, context.live.run)
    else:
        workspace = open_to_change(context.actor, context.issue)
    return workspace, sandbox_for(workspace, approved=may_use_host(context.actor))


@tool(
    Effect.OUTSIDE,
    when=lambda context: while_working(context) or context.runs_commands,
    lent=has_run_sandbox,
    verbatim=True,
    gate=approval_reason,
    doing="running a command",
)
def run_command(context: Context, command: str, background: bool = False) -> str:
    """Run a shell command in the workspace."""
    command = clean_text("command", command, limit=COMMAND_LENGTH, required=True)
    if REDACTED in command and has_seen_mask(context):
        raise Masked
    if background and not context.live:
        raise AgainstRule(
            "Through MCP each command has a sandbox of its own, so none can run in the background. "
            "Start a server with & in the command that uses it."
        )
    workspace, box = open_sandbox(context)
    should_stop = context.should_stop if context.live else stop_switch(context.actor, context.issue)
    report = _after_setup(context, Setup(workspace), box, command, background, should_stop)
    return screened(context, report) + note_on_encodings(workspace)


def _after_setup(
    context: Context, setup: Setup, box: Sandbox, command: str, background: bool, should_stop: Poll
) -> str:
    if command == setup.command and not (setup.is_done or background):
        return setup.run(box, should_stop).report
    outcome = setup.run(box, should_stop) if setup.is_due else None
    if outcome and setup.is_due:
        again = "Repeat it to try the set-up once more; if that fails, your command runs without it."
        return f"{setup.report(outcome)}\nYour command did not run. {again}"
    warning = "" if setup.is_done else _WITHOUT_SETUP.format(setup.command)
    return warning + _execute(context, box, command, background, should_stop)


def _execute(context: Context, box: Sandbox, command: str, background: bool, should_stop: Poll) -> str:
    if not context.live:
        return box.shell(command, should_stop=should_stop).report + note_on(box.traffic.take_refusals())
    sandbox = run_sandbox()
    news = sandbox.prepare(box)
    if not background:
        return news + sandbox.session.shell(command, should_stop=should_stop).report + sandbox.refusals()
    # The number of this call's step, which stays unique when the run resumes.
    number = context.live.run.step_count
    first_output = sandbox.start(number, command, should_stop)
    return f"{news}[Background command {number}.]\n{first_output}{sandbox.refusals()}"


@tool(Effect.READ, core=True, when=has_run_sandbox, doing="watching a command")
def watch_command(context: Context, id: int, wait: int = 0, stop: bool = False) -> str:
    """Read a background command's new output, after waiting up to `wait` seconds for its end."""
    command = run_sandbox().background(id)
    command.wait(min(wait, process.SECONDS), context.should_stop)
    if stop:
        command.stop()
    return screened(context, command.read() + run_sandbox().refusals())
