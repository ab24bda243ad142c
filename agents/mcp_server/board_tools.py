"""Tools for MCP callers only, who pick and check out their own work, since no heartbeat does it."""

from typing import Literal

from django.db.models import Q

from agents.mcp_server.context import NO_ISSUE
from agents.prompt.context import Context
from agents.prompt.wording import mark_if_outside
from agents.tools import board
from agents.tools.base import Effect, Tool
from agents.tools.board import Identifiers, PriorityName
from company.access.queries import member_or_role_named
from company.core.errors import require_between
from tasks.actions import checkout, creating, editing
from tasks.models import ENDED, Priority, Status
from tasks.queries import claimable_by, get_issue, issues_of
from tasks.search.filter import WordFilter

StatusName = Literal["backlog", "todo", "in_progress", "in_review", "blocked", "done", "cancelled"]
PER_PAGE = 50


def whoami(context: Context) -> str:
    """Say who you are here, and which issues you have checked out."""
    actor, me = context.actor, context.actor.member
    what = f"an agent ({me.role}) that reports to {me.manager}" if me.is_agent else f"a person ({me.access})"
    held = ", ".join(issues_of(actor).filter(holder=actor.holder).values_list("identifier", flat=True)[:50])
    return f"You are {me}, {what} at {actor.company}. You hold: {held or 'no issue'}."


def list_issues(
    context: Context, status: StatusName | None = None, mine: bool = False, words: str = "", offset: int = 0
) -> str:
    """List issues, newest first; without a status, the open ones. mine: those for you or your role."""
    require_between("offset", offset, 0, 10**9)
    actor = context.actor
    issues = issues_of(actor).order_by("-number").select_related("assignee", "assignee_role")
    issues = issues.filter(status__in=[status] if status else set(Status) - set(ENDED))
    if mine:
        issues = issues.filter(claimable_by(actor.member) if actor.is_agent else Q(assignee=actor.member))
    ids = WordFilter(actor.company_id, words).first_ids(issues, offset + PER_PAGE + 1)[offset:]
    page = list(issues.filter(pk__in=ids).defer("description"))
    lines = [
        f"{issue} [{issue.status}, {issue.get_priority_display().lower()}, "
        f"{issue.assignee or issue.assignee_role or 'unassigned'}] "
        + mark_if_outside(context, issue, issue.title)
        for issue in page[:PER_PAGE]
    ]
    more = f"\n[Go on with offset={offset + PER_PAGE}.]" if len(page) > PER_PAGE else ""
    return "\n".join(lines) + more or "No issue matches."


def create_issue(
    context: Context,
    title: str,
    description: str = "",
    assignee: str = "",
    priority: PriorityName | None = None,
    blocked_by: Identifiers | None = None,
    project: str = "",
    top_level: bool = False,
) -> str:
    """Create a sub-issue of `issue`, or without one a top-level issue. assignee is a name or a role."""
    actor, parent = context.actor, None if context.issue is NO_ISSUE else context.issue
    if parent and assignee:
        return board.create_issue(
            context, title, description, assignee, priority, blocked_by, project, top_level
        )
    issue = creating.create_issue(
        actor,
        title=title,
        description=description,
        assignee=member_or_role_named(actor, assignee, "assignee") if assignee else None,
        priority=Priority[priority.upper()] if priority else None,
        parent=None if top_level else parent,
        project=board.project_named(actor, project, parent.goal_id if parent else None) if project else None,
        blockers=[get_issue(actor, name, "blocked_by") for name in blocked_by or []],
    )
    return f"Created {issue} for {issue.assignee or issue.assignee_role or 'nobody yet'}."


def checkout_issue(context: Context) -> str:
    """Take an issue before you work on it. Your calls keep it; 15 minutes without one free it."""
    return f"You hold {checkout.check_out(context.actor, issue=context.issue)}."


def release_issue(context: Context) -> str:
    """Put an issue that you hold back in todo."""
    return f"{checkout.release(context.actor, issue=context.issue)} is back in todo."


def update_issue(
    context: Context,
    note: str = "",
    title: str = "",
    description: str | None = None,
    status: StatusName | None = None,
    priority: PriorityName | None = None,
    assignee: str = "",
) -> str:
    """Change an issue. note says why, and is posted as a comment."""
    changes: editing.IssueChanges = {"title": title} if title else {}
    if description is not None:
        changes["description"] = description
    if status:
        changes["status"] = Status(status)
    if priority:
        changes["priority"] = Priority[priority.upper()]
    if assignee:
        changes["assignee"] = member_or_role_named(context.actor, assignee, "assignee")
    issue = editing.update_issue(context.actor, issue=context.issue, comment=note, **changes)
    return f"{issue} is {issue.status}, with {issue.get_priority_display().lower()} priority."


BOARD_TOOLS = {
    function.__name__: Tool(function.__name__, function, effect)
    for effect, functions in {
        Effect.READ: (whoami, list_issues),
        Effect.BOARD: (create_issue, checkout_issue, release_issue, update_issue),
    }.items()
    for function in functions
}
