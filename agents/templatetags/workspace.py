from typing import Any

from django import template

from agents.workspace.browsing import Files
from agents.workspace.delivery import has_lfs, pull_command, pull_request_of
from agents.workspace.fast_forward import can_fast_forward
from agents.workspace.lifecycle import workspace_of
from agents.workspace.report import report_on
from agents.workspace.review import layout
from agents.workspace.review.actions import drafts_of
from agents.workspace.review.diff import files_in
from company.access.actor import Actor
from tasks.models import Issue

register = template.Library()

PANEL_FILES, PANEL_LINES = 20, 300


@register.inclusion_tag("agents/workspace/report.html")
def goal_report(issue: Issue) -> dict[str, Any]:
    return {"report": report_on(issue.goal)} if issue.plans_goal else {}


@register.inclusion_tag("agents/workspace/panel.html")
def workspace_panel(actor: Actor, issue: Issue) -> dict[str, Any]:
    workspace = workspace_of(issue)
    if workspace is None:
        return {}
    shown = (
        layout.within(files_in(workspace.diff)[:PANEL_FILES], PANEL_LINES, PANEL_LINES)
        if workspace.files
        else []
    )
    layout.add_colours(shown)
    return {
        "issue": issue,
        "workspace": workspace,
        "files": shown,
        "more_files": len(workspace.files[len(shown) :]),
        "draft_count": drafts_of(actor, workspace).count() if shown else 0,
        "can_browse": Files(workspace).exist,
        "can_fast_forward": workspace.is_merged and can_fast_forward(actor, workspace.project),
        "pull_command": pull_command(actor, workspace),
        "pull_request": pull_request_of(workspace),
        "is_host": actor.is_host,
        "prefix": actor.company.issue_prefix,
        "has_lfs": has_lfs(workspace),
        "can_send_to_review": issue.has_unmerged_work
        and not issue.is_open
        and actor.member.access != "viewer",
        "plain_folder": actor.is_host and not workspace.project_id,
    }
