"""Finding an issue's workspace, and opening it."""

from contextlib import suppress

from agents.models import Workspace
from agents.workspace.actions import begin_changes
from agents.workspace.branch import Branch
from agents.workspace.git import Uncommittable
from company.access.actor import Actor
from company.db.rows import store_unlocked
from company.db.transactions import atomically
from tasks.models import Issue, Project


def workspace_of(issue: Issue, project: Project | None = None) -> Workspace | None:
    """Its row, if it has one yet, by default in the issue's own project. Touches no file."""
    project = project or issue.project
    workspace = Workspace.objects.filter(issue=issue, project=project).defer("diff").first()
    if workspace:
        workspace.issue, workspace.project = issue, project
    return workspace


def claim_workspace(issue: Issue, project: Project | None = None) -> Workspace:
    if workspace := workspace_of(issue, project):
        return workspace
    with atomically():
        branch = {"branch": f"pulseboard/{issue.identifier}"}
        return Workspace.objects.get_or_create(
            issue=issue, project=project or issue.project, defaults=branch
        )[0]


def open_workspace(actor: Actor, issue: Issue) -> Workspace:
    """The workspace with its files. Each new checkout of the issue first gets the work accepted meanwhile."""
    workspace = claim_workspace(issue)
    checkout = f"{actor.holder}:{issue.attempts}" if issue.holder and issue.holder == actor.holder else ""
    if not (workspace.is_on_disk and workspace.folder.exists() and checkout in ("", workspace.caught_up_for)):
        _open(actor, workspace, catches_up=bool(checkout))
        store_unlocked(workspace, caught_up_for=checkout or workspace.caught_up_for)
    return workspace


def open_accepted(actor: Actor, issue: Issue, project: Project) -> Workspace:
    """The project's accepted code as it is now, for an issue that changes none of it."""
    workspace = claim_workspace(issue, project)
    _open(actor, workspace, catches_up=True)
    return workspace


def _open(actor: Actor, workspace: Workspace, *, catches_up: bool) -> None:
    branch = Branch(workspace)
    with branch.locked():
        store_unlocked(workspace, is_on_disk=True)
        is_new = not workspace.git_dir.exists()
        branch.start()
        if not workspace.folder.exists():
            branch.check_out()
        workspace.home.mkdir(exist_ok=True)
        if catches_up and not is_new:
            # Open uncommittable files anyway, so that the agent can fix them. Finishing reports the cause.
            with suppress(Uncommittable):
                branch.catch_up(actor.member)


def open_to_change(actor: Actor, issue: Issue) -> Workspace:
    begin_changes(actor, issue=issue)
    return open_workspace(actor, issue)
