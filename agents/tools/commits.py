"""Tools for an issue's commits."""

from dataclasses import replace

from agents.prompt.context import Context
from agents.tools.base import Effect, tool, while_working
from agents.tools.files import screened
from agents.tools.reading import page_of
from agents.workspace.lifecycle import open_to_change, workspace_of
from agents.workspace.repository import Repository
from agents.workspace.saving import save_work
from company.core.errors import AgainstRule
from company.core.text import clean_text


def _in_project(context: Context) -> bool:
    return while_working(context) and context.issue.project_id is not None


def _with_remote(context: Context) -> bool:
    """With pull requests, only checked work is pushed, and finishing does that."""
    project = context.issue.project
    return while_working(context) and bool(project and project.repo_url and not project.uses_pull_requests)


def _push_approval_reason(context: Context) -> str:
    return f"It sends this issue's commits to {context.issue.project and context.issue.project.repo_url}."


@tool(Effect.OUTSIDE, when=_in_project, repeatable=True, doing="committing")
def commit(context: Context, message: str) -> str:
    """Commit all changes."""
    message = clean_text("message", message, limit=10_000, required=True)
    workspace = open_to_change(context.actor, context.issue)
    head = save_work(context.actor, workspace, message)
    return f"All is committed. {workspace.branch} is at {head[:8]}; files changed: {len(workspace.files)}."


@tool(Effect.OUTSIDE, when=_with_remote, gate=_push_approval_reason, repeatable=True, doing="pushing")
def push(context: Context) -> str:
    """Push this issue's commits to the remote."""
    workspace = open_to_change(context.actor, context.issue)
    if not (workspace.files and workspace.project):
        raise AgainstRule("There is nothing to push. Commit your changes first.")
    source = replace(
        Repository(workspace.project).source, git_dir=workspace.git_dir, should_stop=context.should_stop
    )
    source.push(workspace.head, workspace.branch, base=workspace.project.branch)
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
