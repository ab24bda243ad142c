"""Changing an issue's fields, as a form or a PATCH does."""

from collections.abc import Sequence
from typing import Any, TypedDict, Unpack

from django.utils import timezone

from company.access.actor import Actor, action
from company.actions.activity import record
from company.actions.members import require_assignable
from company.actions.waking import wake
from company.core.errors import AgainstRule, Forbidden
from company.db.rows import store
from company.models import Member, Role
from tasks.actions import delivery, finishing, handover, links
from tasks.actions.agent_moves import apply_agent_move
from tasks.actions.comments import add_comment, add_move_comment_if_any
from tasks.actions.creating import clean_description, clean_title, fields_for_status
from tasks.actions.goals import update_goal
from tasks.actions.moves import move, resume_if_unblocked
from tasks.models import WORKABLE, Goal, Issue, Priority, Project, Status, Wait
from tasks.rules.rights import (
    can_review,
    require_editor,
    require_overseer,
    require_top_level_right,
    why_not_reviewer,
)


class IssueChanges(TypedDict, total=False):
    title: str
    description: str
    priority: Priority
    labels: Sequence[str]
    parent: Issue | None
    project: Project | None
    goal: Goal
    blockers: Sequence[Issue]
    reviewer: Member | None
    assignee: Member | Role | None
    status: Status


@action
def update_issue(
    actor: Actor,
    *,
    issue: Issue,
    comment: str = "",
    commit: str | None = None,
    **changes: Unpack[IssueChanges],
) -> Issue:
    """Apply all of the changes or none. With a new status, the comment is that move's note.

    If the move accepts the work, `commit` is as for `accept`.
    """
    status = changes.pop("status", None)
    if status == issue.status and not (actor.is_agent and status == Status.IN_PROGRESS):
        status = None
    if changes:
        actor.require_allowed("update_issue")
    if changes.keys() - {"assignee"}:
        require_editor(actor, issue)
        _edit_fields(actor, issue, changes)
        _edit_links(actor, issue, changes)
    if "reviewer" in changes and changes["reviewer"] != issue.reviewer:
        _set_reviewer(actor, issue, changes["reviewer"])
    assignee = changes.get("assignee")
    reassigned = "assignee" in changes and assignee != (issue.assignee or issue.assignee_role)
    if actor.is_agent:
        _move_as_agent(actor, issue, status, comment, commit, reassigned, assignee)
    else:
        if reassigned:
            _set_assignee(actor, issue, assignee)
        if status:
            _move_as_person(actor, issue, status, comment, commit)
    if comment and not status:
        add_comment(actor, issue=issue, body=comment)
    return issue


def _edit_fields(actor: Actor, issue: Issue, changes: IssueChanges) -> None:
    wanted: dict[str, Any] = {
        "title": clean_title(actor, changes.get("title", issue.title)),
        "description": clean_description(actor, changes.get("description", issue.description)),
        "priority": changes.get("priority", issue.priority),
    }
    changed = {name: new for name, new in wanted.items() if getattr(issue, name) != new}
    store(issue, **changed, updated_at=timezone.now())
    wording = {name: changed[name] for name in ("title", "description") if name in changed}
    if wording and issue.plans_goal and actor.is_person:
        # The planning issue shows the goal's words, and its sub-issues are briefed from the goal.
        update_goal(actor, goal=Goal.objects.get(pk=issue.goal_id), **wording)
        issue.refresh_from_db()
    if "labels" in changes:
        links.set_labels(issue, changes["labels"])
        changed["labels"] = changes["labels"]
    if changed:
        record(actor, "issue.changed", f"changed the {' and '.join(changed)} of {issue}", issue_id=issue.id)
    if "priority" in changed and issue.status in WORKABLE and issue.assignee and issue.assignee.idle_reason:
        # An agent that is saving its budget may take the issue now.
        wake(issue.assignee.id)


def _edit_links(actor: Actor, issue: Issue, changes: IssueChanges) -> None:
    if changes.keys() & {"parent", "project", "goal"}:
        _relocate(actor, issue, changes)
    if "blockers" in changes and set(changes["blockers"]) != set(issue.blockers.all()):
        was_blocked = issue.open_blockers
        links.set_blockers(issue, changes["blockers"])
        names = ", ".join(map(str, changes["blockers"])) or "nothing"
        record(actor, "issue.changed", f"made {issue} wait for {names}", issue_id=issue.id)
        if was_blocked:
            resume_if_unblocked(actor, issue)


def _relocate(actor: Actor, issue: Issue, changes: IssueChanges) -> None:
    parent, project = changes.get("parent", issue.parent), changes.get("project", issue.project)
    goal = issue.goal
    if not issue.plans_goal and project and project != issue.project and not parent:
        goal = project.goal
    if not issue.plans_goal and parent and parent != issue.parent:
        goal = parent.goal
    goal = changes.get("goal", goal)
    if (parent, project, goal) != (issue.parent, issue.project, issue.goal):
        # Its place decides which checks and budgets apply, so an agent cannot move its own work.
        require_overseer(actor, issue, "move it")
    if parent != issue.parent:
        if parent is None:
            require_top_level_right(actor, "top-level issues")
        links.set_parent(actor, issue, parent)
    if (project, goal) != (issue.project, issue.goal):
        links.set_place(actor, issue, goal, project)


def _set_reviewer(actor: Actor, issue: Issue, reviewer: Member | None) -> None:
    require_overseer(actor, issue, "change its reviewer")
    if actor.is_agent and issue.reviewer and issue.reviewer.is_person:
        raise Forbidden(f"{issue.reviewer} reviews {issue}; only a person can change that.")
    if reviewer:
        require_assignable(reviewer, "reviewer")
    record(actor, "issue.changed", f"made {reviewer or 'nobody'} the reviewer of {issue}", issue_id=issue.id)
    if actor.is_person:
        store(issue, chosen_reviewer_id=reviewer and reviewer.id)
    if issue.status != Status.IN_REVIEW or issue.waits_for == Wait.MERGE:
        store(issue, reviewer=reviewer)
    elif can_review(reviewer, issue):
        move(actor, issue, Status.IN_REVIEW, reviewer=reviewer)
    else:
        why_not = why_not_reviewer(reviewer, issue) if reviewer else ""
        message = f"{issue} is in review, so it needs a reviewer who is not its author. {why_not}"
        raise AgainstRule(message.strip(), field="reviewerId")


def _set_assignee(actor: Actor, issue: Issue, assignee: Member | Role | None) -> None:
    if issue.status in WORKABLE or issue.waits_for == Wait.RESCUE or issue.awaits_handover:
        handover.reassign(actor, issue=issue, assignee=assignee)
        return
    actor.require_allowed("reassign")
    require_editor(actor, issue)
    store(issue, **handover.assignment(actor, issue, assignee), updated_at=timezone.now())
    if issue.status == Status.IN_REVIEW and not issue.waits_for and not can_review(issue.reviewer, issue):
        move(actor, issue, Status.IN_REVIEW, reviewer=issue.sponsor)


def _move_as_person(actor: Actor, issue: Issue, to: Status, comment: str, commit: str | None) -> None:
    if to == Status.CANCELLED:
        finishing.cancel(actor, issue=issue, note=comment)
    elif to == Status.DONE and issue.waits_for == Wait.MERGE:
        # The merge will mark it done. Doing so now would leave the accepted work unmerged.
        add_move_comment_if_any(actor, issue, comment)
    elif to == Status.DONE and issue.status == Status.IN_REVIEW and not issue.awaits_handover:
        finishing.accept(actor, issue=issue, note=comment, commit=commit)
    else:
        if to == Status.DONE:
            finishing.require_no_open_sub_issues(issue)
        if to == Status.IN_REVIEW:
            delivery.commit_files(issue)
        add_move_comment_if_any(actor, issue, comment)
        move(actor, issue, to, **fields_for_status(issue, to, bool(issue.open_blockers)))


def _move_as_agent(
    actor: Actor,
    issue: Issue,
    to: Status | None,
    comment: str,
    commit: str | None,
    reassigned: bool,
    assignee: Member | Role | None,
) -> None:
    if reassigned and to not in (None, Status.TODO, Status.IN_PROGRESS):
        raise AgainstRule("Change the assignee and the status in separate calls.", field="status")
    if reassigned and to:
        handover.reassign(actor, issue=issue, assignee=assignee, note=comment)
    elif reassigned:
        _set_assignee(actor, issue, assignee)
    elif to:
        apply_agent_move(actor, issue, to, comment, commit)
