"""Running a project's check on one commit."""

from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from agents.core.process import ON_REQUEST, Outcome, Poll
from agents.core.tokens import clip
from agents.models import Workspace
from agents.workspace.actions import Check
from agents.workspace.commands import clean_checkout, run_of
from agents.workspace.network.policy import Policy
from agents.workspace.repository import Repository
from agents.workspace.sandbox import Sandbox
from agents.workspace.sandbox.traffic import note_on
from agents.workspace.setup_hosts import run_setup
from company.access.vault import redact
from company.core.errors import AgainstRule
from company.db.transactions import release_connection
from tasks.models import Project

OUTPUT_TOKENS = 10_000


class CheckStopped(AgainstRule):
    code = "check_stopped"


def run_check(workspace: Workspace, commit: str, should_stop: Poll, *, approved: bool = False) -> Check:
    assert workspace.project, "a plain folder has no check"
    repository, policy = Repository(workspace.project), Policy(workspace.project, run_of(workspace))
    place, alternates = workspace.root / "check", [workspace.git_dir, repository.path]
    release_connection()
    with _lock_of(workspace):
        checkout = clean_checkout(policy, commit, place, alternates, approved=approved)
        check = check_commit(repository, checkout, should_stop)
    check = replace(check, output=clip(redact(workspace.project.company, check.output), OUTPUT_TOKENS))
    if commit != workspace.head:
        # It is the accepted work, or a merge that is about to be.
        record = _key(workspace.project, commit) + check.output if check.passed else ""
        _last_check(workspace.project).write_bytes(record.encode())
    return check


def passed_check(project: Project, commit: str) -> Check | None:
    """The last check of accepted work, if this very commit passed it with the commands of now."""
    file, key = _last_check(project), _key(project, commit)
    text = file.read_bytes().decode(errors="replace") if file.exists() else ""
    return Check(project.check_command, True, text.removeprefix(key)) if text.startswith(key) else None


def _last_check(project: Project) -> Path:
    return Repository(project).path / "LAST_CHECK"


def _key(project: Project, commit: str) -> str:
    return f"{commit}\0{project.setup_command}\0{project.check_command}\0"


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
    repository: Repository, checkout: AbstractContextManager[Sandbox], should_stop: Poll
) -> Check:
    """In a clean checkout, so that only what is committed can make it pass."""
    project, command, outcome = repository.project, "", Outcome(0, "")
    with checkout as box:
        if project.setup_command:
            command, outcome = project.setup_command, run_setup(repository, box, should_stop)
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
