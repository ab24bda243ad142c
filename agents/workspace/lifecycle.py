"""Opening an issue's workspace, saving its work, and putting it away."""

from typing import Any

from agents.actions.workspaces import Changes, record_author, record_changes
from agents.models import Workspace
from agents.workspace.branch import Branch, remove
from company.actor import Actor
from company.db import atomically
from company.errors import AgainstRule
from company.rows import store
from company.text import storable
from tasks.models import ENDED, Issue

DIFF_BYTES = 500_000
LISTED_FILES = 1000
_DIFF = ("diff-tree", "-r", "--find-renames", "--no-ext-diff", "--no-textconv")


def workspace_of(issue: Issue) -> Workspace | None:
    """Its row, if it has one yet. Touches no file."""
    workspace = Workspace.objects.filter(issue=issue, project=issue.project_id).defer("diff").first()
    if workspace:
        workspace.issue, workspace.project = issue, issue.project
    return workspace


def claim_workspace(issue: Issue) -> Workspace:
    if workspace := workspace_of(issue):
        return workspace
    with atomically():
        branch = {"branch": f"pulseboard/{issue.identifier}"}
        return Workspace.objects.get_or_create(issue=issue, project=issue.project, defaults=branch)[0]


def open_workspace(actor: Actor, issue: Issue) -> Workspace:
    """The workspace with its files. Each new checkout of the issue first gets the work accepted meanwhile."""
    workspace = claim_workspace(issue)
    checkout = f"{actor.holder}:{issue.attempts}" if issue.holder and issue.holder == actor.holder else ""
    if workspace.is_on_disk and workspace.folder.exists() and checkout in ("", workspace.caught_up_for):
        return workspace
    branch = Branch(workspace)
    with branch.locked():
        mark(workspace, is_on_disk=True)
        is_new = not workspace.git_dir.exists()
        branch.start()
        if not workspace.folder.exists():
            branch.check_out()
        workspace.home.mkdir(exist_ok=True)
        if checkout and not is_new:
            branch.catch_up(actor.member)
        mark(workspace, caught_up_for=checkout or workspace.caught_up_for)
    return workspace


def open_to_change(actor: Actor, issue: Issue) -> Workspace:
    """For the issue's holder, who from now on counts as one of its authors."""
    if issue.project_id and str(actor.member.id) not in issue.authors:
        record_author(actor, issue=issue)
    return open_workspace(actor, issue)


def mark(workspace: Workspace, **facts: Any) -> None:
    """Note facts about the disk, which no page shows."""
    with atomically():
        store(workspace, **facts)


def save_work(actor: Actor, workspace: Workspace, message: str) -> str:
    """Commit the workspace's files, put them up for review, and return the commit."""
    branch = Branch(workspace)
    with branch.locked():
        _require_resolved(branch)
        head = branch.save(message, actor.member)
        if head != workspace.head or workspace.issue.has_changes != bool(workspace.files):
            record_changes(actor, workspace=workspace, changes=_changes_in(branch, head))
    return head


def _require_resolved(branch: Branch) -> None:
    if not (branch.workspace.git_dir / "CONFLICTS").exists():
        return
    markers = "^(<{7,}|>{7,}) pulseboard/"
    if marked := branch.files("grep", "--untracked", "-lIE", markers, fine=(0, 1)).splitlines():
        raise AgainstRule(
            f"{', '.join(marked[:20])} still has conflict markers (<<<<<<< and >>>>>>>). "
            "Keep what both sides meant, and remove the markers.",
            code="unresolved_conflict",
        )


def _changes_in(branch: Branch, head: str) -> Changes:
    base = branch.base_of(head)
    counts = [line.split("\t", 2) for line in branch.git(*_DIFF, "--numstat", base, head).split("\n") if line]
    files = [
        # Git counts no lines in a binary file.
        {"path": path, "added": int(added.replace("-", "0")), "removed": int(removed.replace("-", "0"))}
        for added, removed, path in counts[:LISTED_FILES]
    ]
    patch = branch.git.raw(*_DIFF, "--patch", base, head, most=DIFF_BYTES) if files else b""
    cut = "\n[The diff is cut here. The branch has all of it.]" if len(patch) > DIFF_BYTES else ""
    return Changes(head, storable(patch[:DIFF_BYTES].decode(errors="replace")) + cut, files)


def put_away(workspace: Workspace) -> None:
    """Remove the checkout of an issue that has ended. What was not committed goes on its branch first."""
    branch, issue = Branch(workspace), workspace.issue
    with branch.locked():
        if not Issue.objects.filter(pk=issue.pk, status__in=ENDED).exists():
            return
        # If anything below fails, the folder stays and is not tried again.
        mark(workspace, is_on_disk=False, caught_up_for="")
        if workspace.folder.exists() and workspace.project:
            head = branch.save("Keep unfinished work", issue.assignee)
            if head != workspace.head and not workspace.merged_as:
                system = Actor.system(issue.company_id)
                record_changes(system, workspace=workspace, changes=_changes_in(branch, head))
        remove(workspace.root / "draft")
        if workspace.folder.exists() and (workspace.project or not any(workspace.folder.iterdir())):
            # A folder that was half removed would look like work that deletes files.
            workspace.folder.rename(workspace.root / "draft")
        for name in ("draft", "check", workspace.home.name, workspace.attachments.name):
            remove(workspace.root / name)
        for leftover in (workspace.git_dir / "index", workspace.root / "set-up"):
            leftover.unlink(missing_ok=True)
