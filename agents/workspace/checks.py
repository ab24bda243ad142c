"""Running a project's check on one commit."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from uuid import UUID

from filelock import BaseFileLock, FileLock, Timeout

from agents.core.process import ON_REQUEST, Outcome, Poll
from agents.core.tokens import clip
from agents.models import Workspace
from agents.workspace.actions import Check
from agents.workspace.commands import clean_checkout, run_of
from agents.workspace.git import Git
from agents.workspace.network.policy import Policy
from agents.workspace.passes import Passes
from agents.workspace.repository import Repository
from agents.workspace.sandbox import Sandbox
from agents.workspace.sandbox.traffic import note_on
from agents.workspace.warm.starting import run_setup_warm
from company.access.vault import redact
from company.core.errors import AgainstRule
from company.db.transactions import release_connection
from tasks.models import Project

OUTPUT_TOKENS = 10_000


class CheckStopped(AgainstRule):
    code = "check_stopped"


def run_check(workspace: Workspace, commit: str, should_stop: Poll, *, approved: bool = False) -> Check:
    assert workspace.project, "a plain folder has no check"
    release_connection()
    with _lock_of(workspace):
        return check_once(
            workspace.project,
            commit,
            workspace.root,
            should_stop,
            approved=approved,
            run_id=run_of(workspace),
        )


def check_once(
    project: Project,
    commit: str,
    root: Path,
    should_stop: Poll,
    *,
    approved: bool,
    run_id: UUID | None = None,
) -> Check:
    """Check a commit of the git folder under `root`, unless the same files have passed the same commands."""
    repository, passes = Repository(project), Passes(project)
    tree = Git(root / "git")("rev-parse", f"{commit}^{{tree}}")
    if check := passes.find(tree):
        return check
    alternates = [root / "git", repository.path]
    checkout = clean_checkout(Policy(project, run_id), commit, root / "check", alternates, approved=approved)
    check = check_commit(repository, checkout, should_stop, run_setup_warm)
    check = replace(check, output=clip(redact(project.company, check.output), OUTPUT_TOKENS))
    if check.passed:
        passes.add(tree, check)
    return check


def is_being_checked(workspace: Workspace) -> bool:
    """Whether any process is running its check, or waiting for a turn to."""
    try:
        with _lock_of(workspace).acquire(blocking=False):
            return False
    except Timeout:
        return True


def _lock_of(workspace: Workspace) -> BaseFileLock:
    return FileLock(workspace.root / "check.lock")


def check_commit(
    repository: Repository,
    checkout: AbstractContextManager[Sandbox],
    should_stop: Poll,
    set_up: Callable[[Repository, Sandbox, Poll], Outcome],
) -> Check:
    """In a clean checkout, so that only what is committed can make it pass."""
    project, command, outcome = repository.project, "", Outcome(0, "")
    with checkout as box:
        if project.setup_command:
            command, outcome = project.setup_command, set_up(repository, box, should_stop)
        if project.check_command and outcome.ok:
            command, outcome = (
                project.check_command,
                box.shell(project.check_command, should_stop=should_stop),
            )
    if outcome.stopped == ON_REQUEST:
        raise CheckStopped(f"The check was stopped because {ON_REQUEST}.")
    report = outcome.report + note_on(box.traffic.take_refusals()) * (not outcome.ok)
    # Paths in it would name a folder that is gone.
    return Check(command, outcome.ok, report.replace(f"{box.folder}/", ""))
