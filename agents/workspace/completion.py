"""Commits and checks an agent's work before its issue may be finished."""

from uuid import UUID

from agents.models import Workspace
from agents.workspace.actions import begin_check, record_check, record_saved
from agents.workspace.branch import Branch
from agents.workspace.checks import run_check
from agents.workspace.commands import check_approval_reason, may_use_host, stop_switch
from agents.workspace.lifecycle import claim_workspace, open_workspace, workspace_of
from agents.workspace.repository import Repository
from agents.workspace.sandbox import NoSandbox
from agents.workspace.saving import save_work
from agents.workspace.setup import Setup
from company.access.actor import Actor
from company.access.policy import ApprovalRequired
from company.core.errors import AgainstRule
from company.db.rows import load
from tasks.models import Issue


class CheckFailed(AgainstRule):
    code = "check_failed"


def check_work(actor: Actor, issue_id: UUID) -> None:
    """Commit the holder's files, run the project's check on that commit, and record both for `finish`."""
    issue = load(Issue, issue_id)
    workspace = _committed(actor, issue)
    if issue.project and issue.project.check_command:
        _check(actor, issue, workspace or claim_workspace(issue))
        # If a program has written to the files meanwhile, this voids the check.
        workspace = _committed(actor, issue)
    if issue.has_unsaved_files:
        record_saved(actor, issue=issue, workspace=workspace)


def _committed(actor: Actor, issue: Issue) -> Workspace | None:
    workspace = workspace_of(issue)
    if workspace and (workspace.is_on_disk or workspace.files):
        workspace = open_workspace(actor, issue)
        # A set-up that began ahead of the first command may have scratch files there.
        with Setup(workspace).locked():
            save_work(actor, workspace, issue.title)
    return workspace


def _check(actor: Actor, issue: Issue, workspace: Workspace) -> None:
    if not actor.approval_id and (why := check_approval_reason(issue.project)):
        raise ApprovalRequired(why, code=NoSandbox.code)
    begin_check(actor, issue=issue)
    head = commit = workspace.head
    if not issue.has_changes and workspace.project:
        # With no changes of its own, the issue answers for the accepted work as it stands now.
        branch = Branch(workspace)
        with branch.locked():
            branch.start()
            commit = Repository(workspace.project).refresh()
    check = run_check(workspace, commit, stop_switch(actor, issue), approved=may_use_host(actor))
    record_check(actor, issue=issue, workspace=workspace, head=head, check=check)
    if not check.passed:
        raise CheckFailed(
            f"{issue} is not finished: `{check.command}` fails in a clean checkout of your work, "
            f"which has no ignored files.\n{check.output}",
            output=check.output,
        )
