"""What an agent changes for the person it chats with. The code tells them of each change."""

from typing import Literal

from django.core.files import File

from agents.models import Step
from agents.prompt.context import Context
from agents.runs.chat import Kind, answer, say
from agents.tools.base import Effect, Ending, chat_tool, if_tainted
from agents.tools.board import Identifiers, PriorityName, only_project_of, project_named
from company.access.queries import member_or_role_named
from company.core.errors import AgainstRule, Malformed, NotFound
from company.core.text import clean_text, fold
from tasks.actions import comments, creating, documents, editing, goals
from tasks.models import Attachment, Issue, Priority, Status
from tasks.queries import get_issue


def _may_set_goals(context: Context) -> bool:
    role = context.actor.member.role
    return bool(role and role.creates_top_level)


@chat_tool(Effect.BOARD, when=_may_set_goals, gate=if_tainted)
def set_goal(
    context: Context, title: str, description: str = "", project: str = "", files: Identifiers | None = None
) -> str:
    """Set a goal: an outcome that takes several issues. The CEO then plans it. files names attachments."""
    actor = context.actor
    goal = goals.set_goal(
        actor,
        title=title,
        description=description,
        project=project_named(actor, project, None) if project else None,
    )
    plan = goal.issues.get(plans_goal=True)
    _copy_attachments(context, files, plan)
    return _announce(context, f"Set the goal “{goal}”, planned in {plan}.")


@chat_tool(Effect.BOARD, gate=if_tainted)
def create_issue(
    context: Context,
    title: str,
    description: str,
    assignee: str,
    priority: PriorityName | None = None,
    blocked_by: Identifiers | None = None,
    project: str = "",
    parent: str = "",
    files: Identifiers | None = None,
) -> str:
    """Create an issue. Its assignee, a name or a role, cannot see this chat, so describe it in full.
    Work on code needs its project. files names attachments to pass on."""
    actor = context.actor
    above = get_issue(actor, parent, "parent") if parent else None
    inherited = only_project_of(above) if above else None
    issue = creating.create_issue(
        actor,
        title=title,
        description=description,
        assignee=member_or_role_named(actor, assignee, "assignee"),
        priority=Priority[priority.upper()] if priority else None,
        parent=above,
        project=project_named(actor, project, None) if project else inherited,
        blockers=[get_issue(actor, name, "blocked_by") for name in blocked_by or [] if name],
    )
    _copy_attachments(context, files, issue)
    return _announce(context, f"Created {issue} “{issue.title}” for {issue.assignee or issue.assignee_role}.")


@chat_tool(Effect.BOARD, when=lambda context: context.can_use("update_issue"), gate=if_tainted)
def update_issue(
    context: Context,
    issue: str,
    note: str = "",
    priority: PriorityName | None = None,
    assignee: str = "",
    description: str = "",
    status: Literal["todo", "backlog"] | None = None,
    cancel: bool = False,
) -> str:
    """Reprioritise, reassign, rewrite or cancel an issue. Status todo starts or unblocks it.
    note goes to its assignee. Cancelling a goal's issue cancels the goal."""
    actor, found = context.actor, get_issue(context.actor, issue)
    changes: editing.IssueChanges = {}
    if priority:
        changes["priority"] = Priority[priority.upper()]
    if assignee:
        changes["assignee"] = member_or_role_named(actor, assignee, "assignee")
    if description:
        changes["description"] = description
        note = note or "The description has changed. Read it again."
    if cancel or status:
        changes["status"] = Status(status) if status and not cancel else Status.CANCELLED
    before = _facts_of(found)
    editing.update_issue(actor, issue=found, comment=note, **changes)
    changed = [fact for fact in _facts_of(found) if fact not in before]
    if description:
        changed.append("new description")
    if not (changed or note):
        raise AgainstRule(f"Nothing changed. {found} has {', '.join(before)}.")
    return _announce(context, f"Changed {found} “{found.title}”: {', '.join(changed) or 'added a note'}.")


def _facts_of(issue: Issue) -> list[str]:
    return [
        f"status {issue.get_status_display().lower()}",
        f"priority {issue.get_priority_display().lower()}",
        f"assignee {issue.assignee or issue.assignee_role or 'nobody'}",
    ]


@chat_tool(Effect.BOARD, gate=if_tainted)
def comment(context: Context, issue: str, body: str, files: Identifiers | None = None) -> str:
    """Comment on an issue, as to change its direction. Whoever works on it reads this at their next step."""
    found = get_issue(context.actor, issue)
    _copy_attachments(context, files, found)
    comments.add_comment(context.actor, issue=found, body=body)
    return _announce(context, f"Commented on {found} “{found.title}”.")


@chat_tool(Effect.BOARD)
def finish(context: Context, summary: str) -> Ending:
    """Give your answer. Use it only if you cannot answer in plain text."""
    assert context.live
    run = context.live.run
    # The answer may be in the prose before the call, in the summary, or in both.
    prose = run.steps.filter(kind=Step.Kind.MODEL).latest("number").text.strip()
    shorter, longer = sorted(parts := [prose, clean_text("summary", summary)], key=len)
    text = longer if shorter in longer else "\n\n".join(parts)
    if not text:
        raise Malformed("summary is empty. It is what the person reads.")
    answer(run, text)
    return Ending("Answered.")


def _copy_attachments(context: Context, names: list[str] | None, issue: Issue) -> None:
    """Copy attachments out of the chat, which nobody else can see."""
    known = {fold(each.name): each for each in context.issue.attachments.order_by("created_at")}
    for name in names or []:
        if fold(name) not in known:
            raise NotFound(f"This chat has no attachment “{name}”. It has: {', '.join(known) or 'none'}.")
    for name in names or []:
        _copy(context, known[fold(name)], issue)


def _copy(context: Context, attachment: Attachment, issue: Issue) -> None:
    with attachment.open() as content:
        documents.attach(context.actor, issue=issue, file=File(content, name=attachment.name))


def _announce(context: Context, change: str) -> str:
    assert context.live
    say(context.issue, Kind.CHANGE, change, context.live.run)
    return change
