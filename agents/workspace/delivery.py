"""How a person gets an issue's work out of Pulseboard."""

import shlex
import tempfile
from pathlib import Path

from django.http import FileResponse

from agents.models import Workspace
from agents.workspace.git import Git
from agents.workspace.lifecycle import workspace_of
from agents.workspace.repository import INTEGRATION, Repository
from company.actor import Actor
from company.errors import NotFound
from tasks.models import Issue


def require_workspace(issue: Issue) -> Workspace:
    if workspace := workspace_of(issue):
        return workspace
    raise NotFound(f"Nobody has worked on files for {issue}.")


def pull_command(actor: Actor, workspace: Workspace) -> str:
    """From the server's own folders for the instance's owner, and from the bundle for everyone else."""
    if not workspace.files:
        return ""
    git_dir, branch = _source_of(workspace)
    source = shlex.quote(str(git_dir)) if actor.is_host else _bundle_name(workspace)
    if workspace.merged_as:
        return f"git pull --no-rebase {source} {branch}"
    return f"git fetch {source} {branch}:{branch}"


def bundle_of(workspace: Workspace) -> FileResponse:
    """The branch with its whole history, as one file that git can clone or pull from."""
    if not workspace.files:
        raise NotFound(f"{workspace.issue} has no commits.")
    git_dir, branch = _source_of(workspace)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, _bundle_name(workspace))
        Git(git_dir)("bundle", "create", "--quiet", str(path), "HEAD", branch)
        return FileResponse(path.open("rb"), as_attachment=True, content_type="application/octet-stream")


def _source_of(workspace: Workspace) -> tuple[Path, str]:
    if workspace.merged_as and workspace.project:
        return Repository(workspace.project).path, INTEGRATION
    return workspace.git_dir, workspace.branch


def _bundle_name(workspace: Workspace) -> str:
    return f"{workspace.issue.identifier}.bundle"
