"""Tools that run commands and keep what came of them."""

from agents.tools.base import Context, Effect, tool, while_working
from agents.tools.files import held_workspace, screened
from agents.tools.reading import page_of
from agents.workspace.attachments import note_on_encodings
from agents.workspace.commands import is_hosts, sandbox_for, set_up, stop_switch, why_commands_wait
from agents.workspace.lifecycle import save_work, workspace_of
from agents.workspace.process import Poll
from agents.workspace.repository import Repository
from company.errors import AgainstRule
from company.text import clean_text

COMMAND_LENGTH = 30_000


def stop_poll(context: Context) -> Poll:
    return context.should_stop if context.live else stop_switch(context.actor, context.issue)


def _in_project(context: Context) -> bool:
    return while_working(context) and context.issue.project_id is not None


def _with_remote(context: Context) -> bool:
    return while_working(context) and bool(context.issue.project and context.issue.project.repo_url)


def _why_push_waits(context: Context) -> str:
    return f"It sends this issue's commits to {context.issue.project and context.issue.project.repo_url}."


@tool(
    Effect.OUTSIDE,
    when=while_working,
    gate=lambda context: why_commands_wait(context.issue.project),
    doing="running a command",
)
def run_command(context: Context, command: str) -> str:
    """Run a shell command in the workspace."""
    command = clean_text("command", command, limit=COMMAND_LENGTH, required=True)
    workspace, should_stop = held_workspace(context), stop_poll(context)
    box = sandbox_for(workspace, approved=is_hosts(context.approval))
    setup = set_up(workspace, box, should_stop)
    if setup is None or setup.ok:
        report = box.shell(command, should_stop=should_stop).report
        return screened(context, report) + note_on_encodings(workspace)
    return (
        f"Your command did not run, because the project's set-up failed. You may repeat it.\n{setup.report}"
    )


@tool(Effect.OUTSIDE, when=_in_project, repeatable=True, doing="committing")
def commit(context: Context, message: str) -> str:
    """Commit all changes."""
    message = clean_text("message", message, limit=10_000, required=True)
    workspace = held_workspace(context)
    head = save_work(context.actor, workspace, message)
    return f"All is committed. {workspace.branch} is at {head[:8]}; files changed: {len(workspace.files)}."


@tool(Effect.OUTSIDE, when=_with_remote, gate=_why_push_waits, repeatable=True, doing="pushing")
def push(context: Context) -> str:
    """Push this issue's commits to the remote."""
    workspace = held_workspace(context)
    if not (workspace.files and workspace.project):
        raise AgainstRule("There is nothing to push. Commit your changes first.")
    remote, target = Repository(workspace.project), f"{workspace.head}:refs/heads/{workspace.branch}"
    remote.remote(workspace.git_dir)("push", "--quiet", "--", remote.source, target)
    return f"Pushed {workspace.branch}."


@tool(
    Effect.READ,
    core=True,
    when=lambda context: context.issue.has_changes and (context.is_reply or context.live is None),
    doing="reading the diff",
)
def read_diff(context: Context, offset: int = 0) -> str:
    """Read the diff of this issue's commits."""
    workspace = workspace_of(context.issue)
    return screened(context, page_of(context, workspace.diff if workspace else "", offset))
