"""Checking what a forge has merged. No forge lets a merge name its base, and people merge there too."""

from contextlib import suppress
from pathlib import Path

from django.conf import settings

from agents.core.process import Poll
from agents.forge import actions
from agents.forge.connection import run_exclusively
from agents.forge.review import Review
from agents.models import PullRequest
from agents.workspace import git
from agents.workspace.actions import Check
from agents.workspace.checks import CheckStopped, check_once
from agents.workspace.repository import INTEGRATION, Repository
from agents.workspace.worktree import remove
from company.celery import enqueue
from company.core.errors import AgainstRule, Refusal
from company.core.threads import stopping
from company.db.transactions import release_connection
from tasks.actions.delivery import WATCH_JOB

CHECK_MERGED_JOB = "agents.check_merged"


def check_merged(pull_request_id: str, head: str, commit: str) -> None:
    """A poll has found `head` merged as `commit`. If this job is lost, the next poll sends another."""
    watched = PullRequest.objects.filter(
        pk=pull_request_id, is_watched=True, workspace__issue__company__paused=False
    ).select_related("workspace__issue", "workspace__project")

    def should_stop() -> bool:
        is_wanted = watched.exists()
        release_connection()
        return stopping.is_set() or not is_wanted

    def finish() -> None:
        # Read again, since the lock's last holder may have done this.
        if (row := watched.first()) and (project := row.workspace.project):
            review, check, obstacle = Review.of(row.workspace.issue, project), None, ""
            try:
                check = _check(review, commit, should_stop) if project.check_command else None
            except CheckStopped:
                raise
            except Refusal as refusal:
                obstacle = refusal.message
            merge = actions.Merged(head, commit, check, obstacle)
            actions.record_merged(review.system, issue=review.issue, row=review.row, merge=merge)
            enqueue(WATCH_JOB, project.id)

    if (named := watched.first()) and named.workspace.project:
        with suppress(CheckStopped):
            run_exclusively(named.workspace.project, "checking", finish)


def _check(review: Review, commit: str, should_stop: Poll) -> Check:
    """No command runs if the same files have passed already, as they usually have."""
    project, repository = review.project, Repository(review.project)
    release_connection()
    if not repository.git.find(f"{commit}^{{commit}}"):
        raise AgainstRule(project.source_problem or f"That commit is not on {project.branch}.")
    # Not in the issue's workspace, where its author may be running a check of its own.
    root = Path(settings.HOME, ".merges", f"{project.id.hex}-merged")
    remove(root)
    try:
        git.create(root / "git", INTEGRATION).borrow_objects(repository.path)
        return check_once(project, commit, root, should_stop, approved=review.workspace.has_passed)
    finally:
        remove(root)
