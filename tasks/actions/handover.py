"""Passing an issue to somebody else: blocking, escalating, unblocking and reassigning."""

from typing import Any

from company.access.actor import Actor, action
from company.access.queries import responsible_person
from company.actions.activity import record
from company.actions.members import require_assignable
from company.core.errors import AgainstRule, Forbidden
from company.core.text import clean_text
from company.models import Member, Role
from tasks.actions.comments import add_move_comment, add_move_comment_if_any
from tasks.actions.inbox import notify
from tasks.actions.moves import move
from tasks.models import Issue, Reason, Status, Wait
from tasks.rules.rights import holds, oversees, require_editor, require_holder, reviewer_from


@action(does="block")
def block(actor: Actor, *, issue: Issue, reason: str, needs: Member) -> None:
    if actor.is_agent:
        require_holder(actor, issue)
        if needs == actor.member:
            raise AgainstRule("needs must name somebody else, who can lift the block.", field="needs")
    require_assignable(needs, "one who lifts a block")
    note = add_move_comment(actor, issue, reason, field="reason")
    move(actor, issue, Status.BLOCKED, waits_for=Wait.ANSWER, waits_on=needs, wait_reason=note.body)


@action(does="unblock")
def unblock(actor: Actor, *, issue: Issue, note: str = "") -> None:
    if issue.status != Status.BLOCKED:
        raise AgainstRule(f"{issue} is {issue.status}, not blocked.")
    if actor.is_agent and issue.waits_for in (Wait.RESCUE, Wait.PLAN):
        raise Forbidden(f"Only a person can let {issue} go on.")
    require_handed_over(actor, issue)
    ends_own_wait = issue.waits_for == Wait.SUB_ISSUES and issue.assignee_id == actor.member.id
    if not (issue.waits_on_id == actor.member.id or ends_own_wait or oversees(actor, issue)):
        raise Forbidden(f"Only a manager or {issue.waits_on or 'its assignee'} may unblock {issue}.")
    add_move_comment_if_any(actor, issue, note, field="note")
    move(actor, issue, Status.TODO, reason=Reason.UNBLOCKED)


@action
def answer_question(actor: Actor, *, issue: Issue, body: str, question: str | None) -> None:
    """`question` is what the person was shown. Their answer never lands on a later one."""
    actor.require_person("answer this way")
    if issue.waits_for != Wait.ANSWER or issue.wait_reason != question:
        raise AgainstRule(f"That question on {issue} is no longer open.", code="already_answered")
    unblock(actor, issue=issue, note=clean_text("body", body, required=True))


@action(does="escalate")
def escalate(actor: Actor, *, issue: Issue, reason: str) -> None:
    """Hand the actor's part in the issue one step up the chain of command."""
    if actor.member.manager_id is None:
        raise AgainstRule("There is nobody above you to escalate to.")
    hand_up(actor, issue, actor.member, reason, as_holder=holds(actor, issue))


def hand_up(actor: Actor, issue: Issue, member: Member, reason: str, *, as_holder: bool) -> None:
    manager = Member.objects.filter(reports=member).first() or issue.sponsor
    note = add_move_comment(actor, issue, reason, field="reason")
    record(actor, "issue.escalated", f"escalated {issue} to {manager}", issue_id=issue.id, to=manager.id)
    if as_holder:
        move(actor, issue, Status.TODO, reason=Reason.ESCALATED, text=note.body, assignee=manager)
    elif not transfer_wait(actor, issue, member, manager, note.body):
        notify(actor, manager.id, Reason.ESCALATED, issue, text=note.body)


def transfer_wait(actor: Actor, issue: Issue, member: Member, to: Member, why: str) -> bool:
    """If the issue waits for `member` to review or unblock it, make it wait for `to` instead."""
    if to.is_agent and to.id == issue.assignee_id:
        to = to.manager or to
    if issue.status == Status.IN_REVIEW and issue.reviewer_id == member.id and not issue.waits_for:
        move(actor, issue, Status.IN_REVIEW, text=why, reviewer=reviewer_from(to, issue))
    elif issue.status == Status.BLOCKED and issue.waits_on_id == member.id:
        wait: dict[str, Any] = {
            "waits_for": issue.waits_for,
            "waits_on": to,
            "wait_reason": issue.wait_reason,
        }
        move(actor, issue, Status.BLOCKED, reason=Reason.ESCALATED, **wait)
    else:
        return False
    return True


def hand_to_person(actor: Actor, issue: Issue, reason: str, person: Member | None = None) -> None:
    """Stop work on the issue until a person retries it or takes it over."""
    person = person or responsible_person(issue.assignee or issue.sponsor)
    note = add_move_comment(actor, issue, reason, field="reason")
    record(actor, "issue.handed_over", f"handed {issue} to {person}", issue_id=issue.id, to=person.id)
    move(actor, issue, Status.BLOCKED, waits_for=Wait.RESCUE, waits_on=person, wait_reason=note.body)


@action(does="reassign")
def reassign(actor: Actor, *, issue: Issue, assignee: Member | Role | None, note: str = "") -> None:
    """Give the issue to somebody else, who starts it afresh."""
    if actor.is_agent and issue.waits_for in (Wait.RESCUE, Wait.PLAN):
        raise Forbidden(f"Only a person can let {issue} go on.")
    require_handed_over(actor, issue)
    reviews = issue.status == Status.IN_REVIEW and issue.reviewer_id == actor.member.id
    if not (reviews or issue.waits_on_id == actor.member.id):
        require_editor(actor, issue)
    if not issue.is_open:
        raise AgainstRule(f"{issue} is {issue.status} already.")
    add_move_comment_if_any(actor, issue, note, field="note")
    to = Status.BACKLOG if issue.status == Status.BACKLOG else Status.TODO
    move(actor, issue, to, **assignment(actor, issue, assignee))


def require_handed_over(actor: Actor, issue: Issue) -> None:
    if issue.awaits_handover and actor.initiator.is_agent:
        raise Forbidden(f"{issue} was imported, and waits for a person to hand it out.")


def assignment(actor: Actor, issue: Issue, assignee: Member | Role | None) -> dict[str, Any]:
    """Record a new assignee, and return the fields that say so."""
    fields = assignee_fields(assignee)
    summary = f"assigned {issue} to {assignee}" if assignee else f"unassigned {issue}"
    was = issue.assignee_id or issue.assignee_role_id
    record(actor, "issue.assigned", summary, issue_id=issue.id, was=was, to=assignee and assignee.id)
    return fields


def assignee_fields(assignee: Member | Role | None) -> dict[str, Any]:
    if isinstance(assignee, Member):
        require_assignable(assignee, "assignee")
        return {"assignee": assignee, "assignee_role": None}
    return {"assignee": None, "assignee_role": assignee}


@action
def pass_on(actor: Actor, *, issue: Issue, assignee: Member | Role | None, note: str = "") -> None:
    """Assign what is the person's own or nobody's, so that a second click takes it from no agent."""
    actor.require_person("pass work on")
    if issue.assignee_id not in (None, actor.member.id):
        raise AgainstRule(f"{issue} is with {issue.assignee} already.")
    reassign(actor, issue=issue, assignee=assignee, note=note)


def take_over(actor: Actor, *, issue: Issue) -> None:
    actor.require_person("take work over")
    reassign(actor, issue=issue, assignee=actor.member)
