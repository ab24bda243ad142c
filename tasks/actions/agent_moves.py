"""Maps the status that an agent asks for to the action that makes that move, so that its rules apply."""

from typing import Literal

from company.access.actor import Actor
from company.core.errors import Forbidden, Malformed
from company.models import Member
from tasks.actions import finishing, handover
from tasks.actions.checkout import check_out, release
from tasks.actions.comments import add_move_comment_if_any
from tasks.actions.moves import move
from tasks.models import Issue, Status, Wait
from tasks.rules.rights import require_holder, require_overseer

ActionName = Literal[
    "cancel", "accept", "request_changes", "unblock", "finish", "block", "release", "check_out", "triage"
]

#: The old status (None for any), the new status and the action. The first match wins.
_TRANSITIONS: list[tuple[Status | None, Status, ActionName]] = [
    (None, Status.CANCELLED, "cancel"),
    (Status.IN_REVIEW, Status.DONE, "accept"),
    (Status.IN_REVIEW, Status.TODO, "request_changes"),
    (Status.IN_REVIEW, Status.IN_PROGRESS, "request_changes"),
    (Status.BLOCKED, Status.TODO, "unblock"),
    (None, Status.DONE, "finish"),
    (None, Status.IN_REVIEW, "finish"),
    (None, Status.BLOCKED, "block"),
    (Status.IN_PROGRESS, Status.TODO, "release"),
    (None, Status.IN_PROGRESS, "check_out"),
    (Status.BACKLOG, Status.TODO, "triage"),
    (Status.TODO, Status.BACKLOG, "triage"),
]


def _action_for(issue: Issue, to: Status) -> ActionName | None:
    return next((name for was, now, name in _TRANSITIONS if now == to and was in (None, issue.status)), None)


def apply_agent_move(actor: Actor, issue: Issue, to: Status, comment: str, commit: str | None) -> None:
    """Runs inside an action."""
    match _action_for(issue, to):
        case "cancel":
            finishing.cancel(actor, issue=issue, note=comment)
        case "accept":
            finishing.accept(actor, issue=issue, note=comment, commit=commit)
        case "request_changes":
            finishing.request_changes(actor, issue=issue, note=comment)
        case "unblock":
            handover.unblock(actor, issue=issue, note=comment)
        case "finish":
            finishing.finish(actor, issue=issue, summary=comment, needs_review=to == Status.IN_REVIEW)
        case "block":
            _block(actor, issue, comment)
        case "release":
            release(actor, issue=issue)
            add_move_comment_if_any(actor, issue, comment)
        case "check_out":
            check_out(actor, issue=issue)
            add_move_comment_if_any(actor, issue, comment)
        case "triage":
            actor.require_allowed("update_issue")
            require_overseer(actor, issue, f"move it to {to}")
            handover.require_handed_over(actor, issue)
            add_move_comment_if_any(actor, issue, comment)
            move(actor, issue, to)
        case None:
            raise Forbidden(f"Only a person may move {issue} from {issue.status} to {to}.")


def _block(actor: Actor, issue: Issue, comment: str) -> None:
    require_holder(actor, issue)
    if issue.open_blockers:
        actor.require_allowed("block")
        add_move_comment_if_any(actor, issue, comment)
        move(actor, issue, Status.BLOCKED, waits_for=Wait.BLOCKERS)
    elif issue.open_sub_issues:
        finishing.wait(actor, issue=issue)
        add_move_comment_if_any(actor, issue, comment)
    elif comment:
        handover.block(actor, issue=issue, reason=comment, needs=Member.objects.get(reports=actor.member))
    else:
        raise Malformed(
            "Blocking needs a comment that gives the reason, or an open blocker.", field="comment"
        )
