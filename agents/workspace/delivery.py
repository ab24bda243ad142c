"""How a person gets an issue's work out of Pulseboard."""

import shlex
import tempfile
from contextlib import suppress
from pathlib import Path

from django.http import FileResponse

from agents.models import PullRequest, Workspace
from agents.workspace import lfs
from agents.workspace.git import Git
from agents.workspace.lifecycle import workspace_of
from agents.workspace.repository import INTEGRATION, REFRESH_JOB, Repository, SourceChanged
from company.access.actor import Actor
from company.celery import enqueue
from company.core.errors import NotFound, Refusal
from tasks.models import Issue


def require_workspace(issue: Issue) -> Workspace:
    if workspace := workspace_of(issue):
        return workspace
    raise NotFound(f"Nobody has worked on files for {issue}.")


def pull_request_of(workspace: Workspace) -> PullRequest | None:
    """The latest that has been opened."""
    if not (workspace.project and workspace.project.forge):
        return None
    return workspace.pull_requests.exclude(url="").order_by("-created_at").first()


def pull_command(actor: Actor, workspace: Workspace) -> str:
    """From the server's own folders for the instance's owner, and from the bundle for everyone else."""
    if not workspace.files or (workspace.is_merged and not _is_safe_to_pull(workspace)):
        return ""
    git_dir, branch = _source_of(workspace)
    source = shlex.quote(str(git_dir)) if actor.is_host else _bundle_name(workspace)
    large_files = (
        f"git lfs fetch {shlex.quote(git_dir.as_uri())}" if actor.is_host and has_lfs(workspace) else ""
    )
    if not workspace.is_merged:
        return f"git fetch {source} {branch}:{branch}" + (large_files and f" && {large_files} {branch}")
    # A pull would look for the large files on the person's own remote.
    before = large_files and f"git fetch {source} {branch} && {large_files} FETCH_HEAD && "
    return f"{before}git pull --no-rebase {source} {branch}"


def has_lfs(workspace: Workspace) -> bool:
    return lfs.store_of(_source_of(workspace)[0]).exists()


def _is_safe_to_pull(workspace: Workspace) -> bool:
    """False if the integration branch holds commits that the person has dropped since."""
    assert workspace.project, "only a project's work is merged"
    repository = Repository(workspace.project)
    if repository.source.folder:
        with suppress(Refusal):
            repository.refresh()
    elif repository.is_due():
        enqueue(REFRESH_JOB, workspace.project.id)
    return not (
        workspace.project.source_problem or (workspace.project.source and workspace.project.source_confirmed)
    )


def bundle_of(workspace: Workspace) -> FileResponse:
    """The branch with its whole history, as one file that git can clone or pull from."""
    if not workspace.files:
        raise NotFound(f"{workspace.issue} has no commits.")
    if workspace.is_merged and not _is_safe_to_pull(workspace):
        raise SourceChanged("The project's repository has changed. Its page says what to do.")
    git_dir, branch = _source_of(workspace)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, _bundle_name(workspace))
        Git(git_dir)("bundle", "create", "--quiet", str(path), "HEAD", branch)
        return FileResponse(path.open("rb"), as_attachment=True, content_type="application/octet-stream")


def _source_of(workspace: Workspace) -> tuple[Path, str]:
    if workspace.is_merged and workspace.project:
        return Repository(workspace.project).path, INTEGRATION
    return workspace.git_dir, workspace.branch


def _bundle_name(workspace: Workspace) -> str:
    return f"{workspace.issue.identifier}.bundle"
