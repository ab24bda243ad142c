"""Committing a workspace's files, and removing its checkout once its issue has ended."""

from uuid import UUID

from agents.models import Workspace
from agents.workspace.actions import Changes, record_changes, record_saved
from agents.workspace.branch import Branch
from agents.workspace.lifecycle import workspace_of
from agents.workspace.patch import READ_BYTES, shortened_patch
from agents.workspace.worktree import remove
from company.access.actor import Actor
from company.access.vault import redact
from company.core.errors import Refusal
from company.core.text import storable
from company.db.rows import load, store_unlocked
from tasks.models import ENDED, Issue

LISTED_FILES = 1000
_DIFF = ("diff-tree", "-r", "--find-renames", "--no-ext-diff", "--no-textconv")


def save_work(actor: Actor, workspace: Workspace, message: str) -> str:
    """Commit the workspace's files, put them up for review, and return the commit."""
    branch = Branch(workspace)
    with branch.locked():
        return _save(actor, branch, message)


def _save(actor: Actor, branch: Branch, message: str) -> str:
    workspace, issue = branch.workspace, branch.workspace.issue
    head = branch.save(redact(actor.company, message), actor.member if actor.is_agent else issue.assignee)
    workspace.refresh_from_db(fields=["head"])
    if head != workspace.head:
        record_changes(actor, issue=issue, workspace=workspace, changes=_changes_in(branch, head))
    return head


def _changes_in(branch: Branch, head: str) -> Changes:
    base, merged = branch.base_of(head), branch.workspace.merged_as
    if merged and branch.git.contains(merged, base):
        # The issue was merged before and its branch has not caught up, so diff against that merge.
        base = branch.git("merge-base", merged, head)
    counts = [line.split("\t", 2) for line in branch.git(*_DIFF, "--numstat", base, head).split("\n") if line]
    files = [
        # Git counts no lines in a binary file.
        {"path": path, "added": int(added.replace("-", "0")), "removed": int(removed.replace("-", "0"))}
        for added, removed, path in counts[:LISTED_FILES]
    ]
    patch = branch.git.raw(*_DIFF, "--patch", base, head, most=READ_BYTES) if files else b""
    return Changes(head, storable(shortened_patch(patch, LISTED_FILES).decode(errors="replace")), files)


def keep_work(issue_id: UUID) -> bool:
    """Commit what an agent has left behind, so that the issue shows it. If that fails, the issue says why."""
    issue = load(Issue, issue_id)
    if not (workspace := workspace_of(issue)):
        record_saved(Actor.system(issue.company_id), issue=issue, workspace=None)
        return True
    branch = Branch(workspace)
    with branch.locked():
        return _keep(branch)


def _keep(branch: Branch) -> bool:
    workspace, issue, fault = branch.workspace, branch.workspace.issue, ""
    system = Actor.system(issue.company_id)
    try:
        if branch.has_started:
            _save(system, branch, "Keep unfinished work")
    except (Refusal, OSError) as error:
        fault = str(error)
    record_saved(system, issue=issue, workspace=workspace, fault=fault)
    return not fault


def remove_checkout(workspace: Workspace) -> None:
    """Remove the checkout of an issue that has ended. What was not committed goes on its branch first."""
    branch = Branch(workspace)
    with branch.locked():
        if not Issue.objects.filter(pk=workspace.issue_id, status__in=ENDED).exists():
            return
        is_kept = not workspace.project or _keep(branch)
        store_unlocked(workspace, is_on_disk=False, caught_up_for="")
        if not is_kept:
            return
        remove(workspace.root / "draft")
        if workspace.folder.exists() and (workspace.project or not any(workspace.folder.iterdir())):
            # A folder that was half removed would look like work that deletes files.
            workspace.folder.rename(workspace.root / "draft")
        for name in ("draft", "check", "copies", "sessions", workspace.home.name, workspace.attachments.name):
            remove(workspace.root / name)
        branch.worktree.forget_files()
        (workspace.root / "set-up").unlink(missing_ok=True)
