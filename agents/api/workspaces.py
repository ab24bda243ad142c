from datetime import datetime
from typing import Any
from uuid import UUID

from django.http import FileResponse
from pydantic import Field

from agents.workspace.delivery import bundle_of, pull_command, pull_request_of, require_workspace
from agents.workspace.report import CheckResult, Report, report_on
from company.access.actor import Actor
from company.web.api.endpoints import get
from company.web.api.schemas import Response, read_from
from tasks.models import Goal, Issue, Status


class ChangedFile(Response):
    path: str
    added: int
    removed: int


class CheckResponse(Response):
    command: str
    passed: bool
    output: str
    commit: str = Field(description="The issue's commit at the time. Empty if it had none.")
    checked_at: datetime


class WorkspaceResponse(Response):
    branch: str | None = Field(description="Null for a plain folder.")
    commit: str | None = Field(description="What the diff shows, and what acceptance merges.")
    merge_commit: str | None
    pull_request_url: str | None = Field(description="Its latest pull request on the project's forge.")
    files: list[ChangedFile]
    diff: str
    check: CheckResponse | None
    pull_command: str | None
    uncommitted: str | None = Field(description="Why files that an agent left behind cannot be committed.")


class DeliveryResponse(Response):
    issue_id: UUID = read_from("issue", "id")
    identifier: str = read_from("issue", "identifier")
    status: Status = read_from("issue", "status")
    check: CheckResult
    merge_commit: str = Field(description="Empty while any of its work is not merged.")
    files: int


class ReportResponse(Response):
    merged: int
    unmerged: int
    deliveries: list[DeliveryResponse] = Field(description="At most 100. What is not merged comes first.")


@get("issues/{issue}/workspace", WorkspaceResponse)
def get_workspace(actor: Actor, issue: Issue) -> dict[str, Any]:
    """The issue's committed changes, the latest check, and how to pull the branch."""
    workspace = require_workspace(issue)
    check = {
        "command": workspace.check_command,
        "passed": workspace.check_passed,
        "output": workspace.check_output,
        "commit": workspace.checked_head,
        "checked_at": workspace.checked_at,
    }
    return {
        "branch": workspace.branch if workspace.project_id else None,
        "commit": workspace.head or None,
        "merge_commit": workspace.merged_as if workspace.is_merged else None,
        "pull_request_url": pull_request.url if (pull_request := pull_request_of(workspace)) else None,
        "files": workspace.files,
        "diff": workspace.diff,
        "check": check if workspace.checked_at else None,
        "uncommitted": workspace.save_fault or None,
        "pull_command": pull_command(actor, workspace) or None,
    }


@get("issues/{issue}/workspace/bundle", bytes)
def download_bundle(issue: Issue) -> FileResponse:
    """The issue's branch as a git bundle; once it is merged, the project's integration branch."""
    return bundle_of(require_workspace(issue))


@get("goals/{goal}/report", ReportResponse)
def get_goal_report(goal: Goal) -> Report:
    """Which of the goal's code was checked and merged, and which was not."""
    return report_on(goal)
