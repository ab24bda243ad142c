"""What the board knows about an issue's files. The git work is done before these are called."""

from dataclasses import dataclass
from typing import Any

from django.utils import timezone

from agents.models import Workspace
from company.actions.activity import record
from company.actor import Actor, action
from company.rows import store
from company.vault import redact
from tasks.models import Issue
from tasks.rights import require_holder


@dataclass(frozen=True)
class Changes:
    head: str
    diff: str
    files: list[dict[str, Any]]


@dataclass(frozen=True)
class Check:
    command: str
    passed: bool
    output: str


@action
def record_author(actor: Actor, *, issue: Issue) -> None:
    """Before it can change a file, since whatever it leaves unsaved is committed by the next holder."""
    issue.refresh_from_db(fields=["authors"])
    store(issue, authors=sorted({*issue.authors, str(actor.member.id)}))


@action
def record_changes(actor: Actor, *, workspace: Workspace, changes: Changes) -> None:
    """An agent changes what is up for review only while it holds the issue."""
    issue = workspace.issue
    issue.refresh_from_db()
    if actor.is_agent:
        require_holder(actor, issue)
    store(workspace, head=changes.head, diff=redact(actor.company, changes.diff), files=changes.files)
    store(workspace, merged_as="")
    if workspace.project_id == issue.project_id:
        store(issue, has_changes=bool(changes.files))


@action
def record_check(actor: Actor, *, workspace: Workspace, head: str, check: Check) -> None:
    store(
        workspace,
        checked_head=head,
        check_command=check.command,
        check_passed=check.passed,
        check_output=check.output,
        checked_at=timezone.now(),
    )
    outcome = "passed" if check.passed else "failed"
    record(
        actor, f"check.{outcome}", f"{outcome} the check of {workspace.issue}", issue_id=workspace.issue_id
    )
