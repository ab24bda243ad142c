"""Throw-away copies of a workspace, on which a reply run's commands work."""

import shutil
from copy import copy

from agents.models import Run, Workspace
from agents.workspace.branch import Branch
from agents.workspace.lifecycle import open_workspace
from agents.workspace.sandbox import Sandbox
from agents.workspace.worktree import remove
from company.access.actor import Actor
from company.core.errors import AgainstRule


def open_copy(actor: Actor, run: Run) -> Workspace:
    """Of a project, the commit under review with no ignored file. Its home folder is empty."""
    original = open_workspace(actor, run.issue)
    workspace = copy_for(run, original)
    if not workspace.folder.exists():
        with Branch(original).locked():
            remove(workspace.root)
            workspace.home.mkdir(parents=True)
            (_check_out if original.project else _copy_files)(original, workspace)
    return workspace


def discard_copy(run: Run) -> None:
    """A parked run keeps its copy. One that a crash leaves goes with the issue's checkout."""
    if run.kind == Run.Kind.REPLY and run.finished_at:
        for original in Workspace.objects.filter(issue=run.issue_id, is_on_disk=True).only("id"):
            remove(copy_for(run, original).root)


def copy_for(run: Run, original: Workspace) -> Workspace:
    workspace = copy(original)
    workspace.copy_for = run.id
    return workspace


def _check_out(original: Workspace, workspace: Workspace) -> None:
    # This is small, since it borrows the project's objects.
    shutil.copytree(original.git_dir, workspace.git_dir)
    branch = Branch(workspace)
    (workspace.git_dir / "objects/info/alternates").write_text(f"{branch.alternates[0] / 'objects'}\n")
    if original.issue.has_changes:
        branch.git("update-ref", "HEAD", original.head)
    branch.check_out()


def _copy_files(original: Workspace, workspace: Workspace) -> None:
    """In a sandbox, since the author may be changing the links in its folder meanwhile."""
    (draft := workspace.root / "draft").mkdir()
    copied = Sandbox(draft, readable=[original.folder], trusted=True).run(
        ["cp", "-RPp", f"{original.folder}/.", "."]
    )
    if copied.stopped:
        raise AgainstRule(f"The files could not be copied. {copied.report}")
    draft.rename(workspace.folder)
