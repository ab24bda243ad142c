"""Tools that add to the board."""

from typing import Annotated, Literal
from uuid import UUID

from pydantic import BeforeValidator

from agents.prompt.context import Context
from agents.tools.base import Effect, tool, while_working
from company.access.actor import Actor
from company.access.queries import as_uuid, member_or_role_named
from company.core.errors import NotFound
from company.core.text import fold, storable
from company.models import Member
from tasks.actions import comments, creating, editing, projects
from tasks.models import InboxItem, Issue, Priority, Project, Status
from tasks.queries import get_issue
from tasks.rules import limits
from tasks.text.markdown import unknown_mentions

PriorityName = Annotated[
    Literal["critical", "high", "medium", "low"], BeforeValidator(lambda name: str(name).strip().lower())
]
Identifiers = Annotated[
    list[str], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)
]


@tool(Effect.BOARD, core=True)
def comment(context: Context, body: str) -> str:
    """Comment on this issue. @Name wakes that member."""
    actor, issue = context.actor, context.issue
    posted = comments.add_comment(actor, issue=issue, body=body)
    if "@" not in body and "＠" not in body:
        return "Posted."
    reached = set(InboxItem.objects.filter(issue=issue, comment=posted).values_list("member", flat=True))
    names: dict[str, list[str]] = {}
    for member in Member.objects.filter(pk__in=comments.audience(actor, issue, body)).order_by("name"):
        names.setdefault(_effect_on(member, member.id in reached), []).append(member.name)
    if unknown := unknown_mentions(body, frozenset(comments.member_handles(actor.company_id))):
        names["Unknown, so not told"] = [f"@{name}" for name in unknown[:20]]
    return " ".join(["Posted.", *(f"{effect}: {', '.join(each)}." for effect, each in names.items())])


def _effect_on(member: Member, is_reached: bool) -> str:
    if not is_reached:
        return "Not woken, because agents have woken each other too often here"
    if member.is_person:
        return "Notified"
    if member.paused:
        return "Paused, so no answer will come until a person resumes them"
    return "Woken" if member.wakes_at_once else "Will read it when they next look for work"


def may_have_sub_issues(context: Context) -> bool:
    return len(context.issue.path) < limits.AGENT_DEPTH


def _may_create_issues(context: Context) -> bool:
    role = context.actor.member.role
    return may_have_sub_issues(context) or bool(role and role.creates_top_level)


@tool(Effect.BOARD, core=True, when=while_working, offered=_may_create_issues, doing="planning")
def create_issue(
    context: Context,
    title: str,
    description: str,
    assignee: str,
    priority: PriorityName | None = None,
    blocked_by: Identifiers | None = None,
    project: str = "",
    top_level: bool = False,
) -> str:
    """Create a sub-issue. assignee is a name or a role; blocked_by lists issue identifiers."""
    issue = creating.create_issue(
        context.actor,
        title=title,
        description=description,
        assignee=member_or_role_named(context.actor, assignee, "assignee"),
        priority=Priority[priority.upper()] if priority else None,
        parent=None if top_level else context.issue,
        goal=context.issue.goal,
        project=_project_for(context, project),
        blockers=[_blocker_named(context, name) for name in blocked_by or [] if name],
    )
    return f"Created {issue} for {issue.assignee or issue.assignee_role}."


def _may_create_projects(context: Context) -> bool:
    role = context.actor.member.role
    # A caller through MCP is told which right it lacks.
    return while_working(context) and (context.live is None or bool(role and role.creates_top_level))


@tool(Effect.BOARD, when=_may_create_projects, doing="planning")
def create_project(context: Context, name: str, description: str = "") -> str:
    """Create a project: issues that share one repository. Name it in create_issue."""
    in_use = context.actor.company.projects.filter(archived=False)
    if existing := [each for each in in_use if fold(name) in (fold(each.name), fold(each.display_name))]:
        return f"The project {existing[0]} exists already. Name it in create_issue."
    project = projects.create_project(
        context.actor, name=name, description=description, goal=context.issue.goal
    )
    return f"Created the project {project}."


@tool(Effect.BOARD)
def update_issue(
    context: Context,
    issue: str,
    note: str,
    priority: PriorityName | None = None,
    assignee: str = "",
    cancel: bool = False,
) -> str:
    """Reprioritise, reassign or cancel an issue of your team. note says why."""
    changes: editing.IssueChanges = {"status": Status.CANCELLED} if cancel else {}
    if priority:
        changes["priority"] = Priority[priority.upper()]
    if assignee:
        changes["assignee"] = member_or_role_named(context.actor, assignee, "assignee")
    changed = editing.update_issue(
        context.actor, issue=get_issue(context.actor, issue), comment=note, **changes
    )
    return f"{changed} is {changed.status}, with {changed.get_priority_display().lower()} priority."


def project_named(actor: Actor, name: str, goal_id: UUID | None) -> Project:
    known = list(actor.company.projects.filter(archived=False).order_by("-created_at"))
    named = [each for each in known if fold(each.display_name) == fold(name) or each.id == as_uuid(name)]
    named = named or [each for each in known if fold(each.name) == fold(name)]
    if not named:
        raise NotFound(f"There is no such project. Projects: {', '.join(map(str, known[:30])) or 'none'}.")
    return next((project for project in named if project.goal_id == goal_id), named[0])


def only_project_of(plan: Issue) -> Project | None:
    """The default project for a planning issue: its goal's, if the goal has exactly one."""
    in_use = Project.objects.filter(goal=plan.goal_id, archived=False)
    candidates = list(in_use[:2]) if plan.plans_goal and not plan.project_id else []
    return candidates[0] if len(candidates) == 1 else None


def _project_for(context: Context, name: str) -> Project | None:
    issue = context.issue
    if name:
        return project_named(context.actor, name, issue.goal_id)
    return only_project_of(issue) or (issue.project if issue.plans_goal else None)


def _blocker_named(context: Context, name: str) -> Issue:
    """A model that makes several issues in one turn knows their titles, but not yet their identifiers."""
    sibling = context.issue.children.filter(title=storable(name).strip()).order_by("-number").first()
    return sibling or get_issue(context.actor, name, "blocked_by")
