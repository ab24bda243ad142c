"""What an agent may do to an issue. A person may do anything."""

from company.access.actor import Actor
from company.core.errors import Conflict, Forbidden
from company.models import Member
from tasks.models import Issue


def holds(actor: Actor, issue: Issue) -> bool:
    """An overdue lease is good until the tick ends it or somebody else takes the issue."""
    return issue.holder is not None and issue.holder == actor.holder


def oversees(actor: Actor, issue: Issue) -> bool:
    """Whether the actor is above the assignee, or is the one who delegated the issue."""
    me = actor.member
    if not actor.is_agent or (issue.assignee and me in issue.assignee.chain_of_command()):
        return True
    leads = me.role is not None and me.role.creates_top_level
    if leads and actor.on_behalf_of:
        # Asked by a person, it may also redirect its own work, and people's.
        return True
    if issue.assignee_id == me.id or (issue.assignee and issue.assignee in me.chain_of_command()):
        return False
    delegator_id = issue.parent.assignee_id if issue.parent else issue.creator_id
    return delegator_id == me.id or (issue.assignee_id is None and (leads or issue.creator_id == me.id))


def require_holder(actor: Actor, issue: Issue) -> None:
    if holds(actor, issue):
        return
    if issue.holder and issue.holder != actor.holder:
        raise held_by_another(issue)
    raise Conflict(f"You do not hold {issue}, which is {issue.status}. Check it out first.")


def held_by_another(issue: Issue) -> Conflict:
    return Conflict(
        f"{issue} is checked out by {issue.assignee}.",
        holder=str(issue.assignee),
        assigneeAgentId=str(issue.assignee_id),
        status=issue.status,
    )


def require_overseer(actor: Actor, issue: Issue, to: str) -> None:
    if not oversees(actor, issue):
        raise Forbidden(f"Only a person, a manager or whoever delegated {issue} may {to}.")


def require_editor(actor: Actor, issue: Issue) -> None:
    if holds(actor, issue) or oversees(actor, issue):
        return
    if issue.holder or issue.assignee_id == actor.member.id:
        require_holder(actor, issue)
    raise Forbidden(f"{issue} is neither yours nor your team's.")


def is_own_work(member: Member, issue: Issue) -> bool:
    return member.is_agent and (member.id == issue.assignee_id or str(member.id) in issue.authors)


def why_not_reviewer(member: Member, issue: Issue) -> str:
    """Empty if the member may be its reviewer."""
    if is_own_work(member, issue):
        return "An agent never reviews its own work."
    is_unchosen = member.is_agent and member.id != issue.chosen_reviewer_id
    if is_unchosen and issue.has_unmerged_work and issue.project and issue.project.uses_pull_requests:
        return f"Accepting {issue} merges its pull request, so only a person can make an agent its reviewer."
    return ""


def can_review(reviewer: Member | None, issue: Issue) -> bool:
    return reviewer is not None and reviewer.is_active and not why_not_reviewer(reviewer, issue)


def reviewer_from(member: Member, issue: Issue) -> Member:
    """This member, or the nearest above it who may review the issue."""
    manager = member.manager if why_not_reviewer(member, issue) else None
    return reviewer_from(manager, issue) if manager else member


def require_reviewer(actor: Actor, issue: Issue) -> None:
    if why_not := why_not_reviewer(actor.member, issue):
        raise Forbidden(why_not)
    if actor.is_agent and actor.member.id != issue.reviewer_id:
        raise Forbidden(f"{issue} is reviewed by {issue.reviewer}.")


def require_top_level_right(actor: Actor, what: str) -> None:
    role = actor.member.role
    if actor.is_agent and not (role and role.creates_top_level):
        raise Forbidden(f"Your role may not create {what}. Create a sub-issue, or ask the CEO.")
