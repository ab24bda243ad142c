"""Running a project's check on one commit."""

from dataclasses import replace
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from agents.core.process import ON_REQUEST, Poll
from agents.core.tokens import clip
from agents.models import Workspace
from agents.workspace.actions import Check
from agents.workspace.commands import project_sandbox
from agents.workspace.repository import INTEGRATION, Repository
from agents.workspace.worktree import export, remove
from company.access.vault import redact
from company.core.errors import AgainstRule
from company.db.transactions import release_connection
from tasks.models import Project

OUTPUT_TOKENS = 10_000


class CheckStopped(AgainstRule):
    code = "check_stopped"


def run_check(workspace: Workspace, commit: str, should_stop: Poll, *, approved: bool = False) -> Check:
    assert workspace.project, "a plain folder has no check"
    alternates = [workspace.git_dir, Repository(workspace.project).path]
    release_connection()
    with _lock_of(workspace):
        place = workspace.root / "check"
        check = check_commit(workspace.project, commit, place, alternates, should_stop, approved=approved)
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
    project: Project, commit: str, place: Path, alternates: list[Path], should_stop: Poll, *, approved: bool
) -> Check:
    """In a clean checkout with an empty home folder, so that only what is committed can make it pass."""
    remove(place)
    try:
        (home := place / "home").mkdir(parents=True)
        worktree = export(commit, place, INTEGRATION, alternates)
        readable = [worktree.git_dir, *worktree.borrowed]
        box = project_sandbox(project.company_id, project, worktree.folder, home, readable, approved=approved)
        for command in filter(None, [project.setup_command, project.check_command]):
            outcome = box.shell(command, should_stop=should_stop)
            if not outcome.ok:
                break
    finally:
        remove(place)
    if outcome.stopped == ON_REQUEST:
        raise CheckStopped(f"The check was stopped because {ON_REQUEST}.")
    # Paths in it would name a folder that is gone.
    return Check(command, outcome.ok, outcome.report.replace(f"{worktree.folder}/", ""))
