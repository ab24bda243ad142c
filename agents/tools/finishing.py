"""Tools with which an agent ends its work on an issue."""

from agents.prompt.context import Context
from agents.prompt.wording import results_text
from agents.tools.base import Effect, Ending, tool, while_working
from agents.tools.board import may_have_sub_issues
from agents.workspace.commands import check_approval_reason
from company.access.queries import colleagues, member_or_role_named, responsible_person
from company.core.errors import NotFound
from company.core.text import fold
from company.models import Member, Role
from tasks.actions import comments, finishing, handover

_MEANS_A_PERSON = {"person", "a person", "human", "a human", "user", "owner", "board"}


def _finish_approval_reason(context: Context) -> str:
    return "" if context.is_reply else check_approval_reason(context.issue.project)


@tool(Effect.BOARD, core=True, gate=_finish_approval_reason)
def finish(context: Context, summary: str) -> Ending:
    """End the run: the work is done, or this is your reply. summary is posted as a comment."""
    if context.is_reply:
        comments.add_comment(context.actor, issue=context.issue, body=summary)
        return Ending("Replied.")
    finishing.finish(context.actor, issue=context.issue, summary=summary)
    return Ending(f"{context.issue} is {context.issue.status}.")


def _may_wait(context: Context) -> bool:
    return bool(context.issue.sub_issues) or may_have_sub_issues(context)


@tool(Effect.BOARD, core=True, when=while_working, offered=_may_wait)
def wait(context: Context) -> Ending | str:
    """End the run until this issue's sub-issues have ended."""
    if finishing.wait(context.actor, issue=context.issue):
        return Ending("You will be woken when the sub-issues have ended.")
    results = results_text(context)
    return f"No sub-issue is open, so there is nothing to wait for. Go on.\n\n{results}".strip()


@tool(Effect.BOARD, core=True, when=while_working)
def block(context: Context, reason: str, needs: str) -> Ending:
    """End the run as blocked. needs names the member who can lift the block."""
    member = _needed(context, needs)
    handover.block(context.actor, issue=context.issue, reason=reason, needs=member)
    return Ending(f"{member} has been told.")


@tool(Effect.BOARD, core=True, when=while_working)
def ask_person(context: Context, question: str) -> Ending:
    """End the run until a person has answered."""
    person = context.issue.sponsor
    handover.block(context.actor, issue=context.issue, reason=question, needs=responsible_person(person))
    return Ending(f"{person} has been asked.")


@tool(Effect.BOARD, core=True)
def escalate(context: Context, reason: str) -> Ending:
    """End the run and hand the issue to your manager."""
    handover.escalate(context.actor, issue=context.issue, reason=reason)
    return Ending(f"{context.actor.member.manager} has it now.")


def _needed(context: Context, name: str) -> Member:
    me = context.actor.member
    if fold(name) in ("manager", "my manager") and me.manager:
        return me.manager
    try:
        named = member_or_role_named(context.actor, name, "needs")
    except NotFound:
        if fold(name) in _MEANS_A_PERSON:
            return responsible_person(me)
        raise
    if not isinstance(named, Role):
        return named
    in_role = colleagues(me.company_id).filter(role=named).exclude(pk=me.pk)
    if holder := in_role.order_by("created_at").first():
        return holder
    raise NotFound(f"Nobody else has the role {named}.")
