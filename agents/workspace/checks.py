"""Running a project's check on one commit."""

from filelock import FileLock

from agents.actions.workspaces import Check
from agents.briefing.sizes import clip
from agents.models import Workspace
from agents.workspace.branch import Branch, remove
from agents.workspace.commands import project_sandbox
from agents.workspace.process import ON_REQUEST, Poll
from company.db import release_connection
from company.errors import AgainstRule
from company.vault import redact

OUTPUT_TOKENS = 10_000


class CheckStopped(AgainstRule):
    code = "check_stopped"


def run_check(workspace: Workspace, commit: str, should_stop: Poll, *, approved: bool = False) -> Check:
    """In a clean checkout with an empty home folder, so that only what is committed can make it pass."""
    project, place = workspace.project, workspace.root / "check"
    assert project, "a plain folder has no check"
    folder, home = place / "work", place / "home"
    release_connection()
    with FileLock(workspace.root / "check.lock"):
        remove(place)
        try:
            home.mkdir(parents=True)
            readable = Branch(workspace).export(commit, folder)
            box = project_sandbox(project, folder, home, readable, approved=approved)
            for command in filter(None, [project.setup_command, project.check_command]):
                outcome = box.shell(command, should_stop=should_stop)
                if not outcome.ok:
                    break
        finally:
            remove(place)
    if outcome.stopped == ON_REQUEST:
        raise CheckStopped(f"The check was stopped because {ON_REQUEST}.")
    # Paths in it would name a folder that is gone.
    output = redact(project.company, outcome.report).replace(f"{folder}/", "")
    return Check(command, outcome.ok, clip(output, OUTPUT_TOKENS))
