"""An issue's files must be committed, checked and merged before it is done. These run inside an action."""

from collections.abc import Iterable
from uuid import UUID

from django.conf import settings
from django.utils.module_loading import import_string

from company.access.actor import Actor
from company.celery import enqueue
from company.core.errors import AgainstRule
from company.db.rows import store
from company.db.unlocked import unlocked
from tasks.models import Issue, Status

SAVE_JOB = "agents.save_work"
WATCH_JOB = "agents.watch_pull_requests"


def require_checked(actor: Actor, issue: Issue) -> None:
    """Have the holder's files committed and checked, and demand the record that says so."""
    if issue.project is None:
        return
    unlocked(import_string(settings.CHECK_WORK), actor, issue.id)
    if issue.has_unsaved_files or (issue.project.check_command and not issue.is_checked):
        raise AgainstRule(
            f"The files of {issue} changed while they were being checked. Stop whatever writes to them, "
            "and finish again.",
            code="changed_since_check",
        )


def commit_files(issue: Issue) -> None:
    """Before a person sends an issue to review, so that the review shows all of its work."""
    if issue.has_unsaved_files and unlocked(import_string(settings.SAVE_WORK), issue.id):
        store(issue, has_unsaved_files=False)


def send_to_forge(issue: Issue, was: Status) -> None:
    """For an issue in review. Whoever moved it there, its pull request follows."""
    if issue.has_changes and issue.project and issue.project.uses_pull_requests:
        if was != Status.IN_REVIEW:
            doing = "updated" if issue.pull_request_note else "opened"
            store(issue, pull_request_note=f"its pull request is being {doing}")
        enqueue(WATCH_JOB, issue.project_id)


def require_committed(issue: Issue) -> None:
    if issue.has_unsaved_files:
        raise AgainstRule(
            f"{issue} has files that are not committed, and accepting it would leave them out. "
            "Ask for changes.",
            code="uncommitted_work",
        )


def commits_to_accept(issues: Iterable[Issue]) -> dict[UUID, str]:
    """What accepting each would merge, for those that are in review with changes."""
    ids = [issue.id for issue in issues if issue.status == Status.IN_REVIEW and issue.has_changes]
    return import_string(settings.READ_COMMITS)(ids) if ids else {}


def commit_to_accept(issue: Issue) -> str:
    return commits_to_accept([issue]).get(issue.id, "")


def require_seen(issue: Issue, commit: str) -> None:
    """The commit may be shortened, and is empty if the reviewer was shown none."""
    if (latest := commit_to_accept(issue)) and not (commit and latest.startswith(commit)):
        raise AgainstRule(
            f"{issue} has new commits since you opened it. Reload, and look at them first.",
            code="new_commits",
        )


def require_merged(issue: Issue) -> None:
    if issue.has_unmerged_work:
        raise AgainstRule(f"{issue} is not done until its changes are merged.", code="not_merged")
