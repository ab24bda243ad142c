"""Setting a new workspace up while its agent's model first thinks."""

from contextlib import suppress

from agents.models import Run
from agents.runs.outcomes import actor_of
from agents.workspace.commands import sandbox_for, stop_switch
from agents.workspace.lifecycle import open_workspace, workspace_of
from agents.workspace.repository import Repository
from agents.workspace.setup import Setup
from agents.workspace.warm.building import snapshot_for
from company.celery import enqueue
from company.core.errors import Refusal
from company.core.threads import stopping

PREPARE_JOB = "agents.prepare_workspace"


def prepare_soon(run: Run) -> None:
    """For a run that may run commands without asking."""
    project = run.issue.project
    if run.kind == Run.Kind.WORK and project and project.setup_command and not workspace_of(run.issue):
        enqueue(PREPARE_JOB, run.id)


def prepare(run_id: str) -> None:
    """If this is lost or fails, the run's first command does the same, and tells the agent what is wrong."""
    run = Run.objects.select_related("agent__member", "issue__project").get(pk=run_id)
    actor, issue = actor_of(run), run.issue
    has_lost_issue = stop_switch(actor, issue)

    def should_stop() -> bool:
        return stopping.is_set() or has_lost_issue()

    with suppress(Refusal):
        if should_stop() or not issue.project:
            return
        (repository := Repository(issue.project)).refresh()
        snapshot = snapshot_for(repository, should_stop)
        # Files that git does not ignore would become changes of an issue that may never run a command.
        if snapshot and snapshot.is_clean and not should_stop():
            workspace = open_workspace(actor, issue)
            Setup(workspace).run(sandbox_for(workspace), should_stop, counts_failure=False)
