"""Tools for a reviewer, a manager, or whoever a block needs."""

from agents.prompt.context import Context
from agents.tools.base import Effect, Ending, tool
from company.access.queries import member_or_role_named
from tasks.actions import finishing, handover
from tasks.models import Status, Wait
from tasks.rules.rights import oversees


def _when_replying(context: Context) -> bool:
    return context.is_reply or context.live is None


def _when_able_to_pass_on(context: Context) -> bool:
    return _when_replying(context) or context.actor.member.reports.exists()


def _reviews(context: Context) -> bool:
    issue = context.issue
    return (
        issue.status == Status.IN_REVIEW
        and not issue.waits_for
        and issue.reviewer_id == context.actor.member.id
    )


def _is_blocked(context: Context) -> bool:
    return context.issue.status == Status.BLOCKED and context.issue.waits_for not in (Wait.RESCUE, Wait.PLAN)


def _may_reassign(context: Context) -> bool:
    actor, issue = context.actor, context.issue
    is_asked = _reviews(context) or issue.waits_on_id == actor.member.id
    return not context.is_reply or (issue.is_open and (is_asked or oversees(actor, issue)))


@tool(Effect.BOARD, core=True, when=_when_replying, offered=_reviews)
def accept(context: Context, note: str) -> Ending:
    """Accept the work under review. Ends the run."""
    finishing.accept(context.actor, issue=context.issue, note=note)
    return Ending(f"Accepted {context.issue}.")


@tool(Effect.BOARD, core=True, when=_when_replying, offered=_reviews)
def request_changes(context: Context, note: str) -> Ending:
    """Send the work under review back, saying what must change. Ends the run."""
    finishing.request_changes(context.actor, issue=context.issue, note=note)
    return Ending(f"Sent {context.issue} back.")


@tool(Effect.BOARD, core=True, when=_when_replying, offered=_is_blocked)
def unblock(context: Context, note: str) -> Ending:
    """Lift this issue's block, or your own wait. note gives what was needed. Ends the run."""
    handover.unblock(context.actor, issue=context.issue, note=note)
    return Ending(f"Unblocked {context.issue}.")


@tool(Effect.BOARD, core=True, when=_when_able_to_pass_on, offered=_may_reassign)
def reassign(context: Context, assignee: str, note: str) -> Ending:
    """Give this issue to another member or a role. Ends the run."""
    named = member_or_role_named(context.actor, assignee, "assignee")
    handover.reassign(context.actor, issue=context.issue, assignee=named, note=note)
    return Ending(f"Gave {context.issue} to {named}.")
