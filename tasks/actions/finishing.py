"""How work on an issue ends: waiting, finishing, review and cancelling."""

from company.access.actor import Actor, action
from company.access.queries import responsible_person
from company.actions.activity import record
from company.celery import enqueue
from company.core.errors import AgainstRule
from company.models import Activity, Member
from tasks.actions.approvals import submit_plan
from tasks.actions.comments import add_move_comment, add_move_comment_if_any
from tasks.actions.delivery import require_checked, require_committed, require_seen
from tasks.actions.handover import hand_to_person
from tasks.actions.moves import move
from tasks.models import ENDED, Issue, Reason, Status, Wait
from tasks.rules import limits
from tasks.rules.graph import descendants
from tasks.rules.rights import can_review, require_holder, require_overseer, require_reviewer, reviewer_from

MERGE_JOB = "agents.merge"


@action(does="wait")
def wait(actor: Actor, *, issue: Issue) -> bool:
    """Block the issue on its open sub-issues. False, and nothing changes, if none is open."""
    require_holder(actor, issue)
    if not issue.open_sub_issues:
        return False
    move(actor, issue, Status.BLOCKED, waits_for=Wait.SUB_ISSUES)
    submit_plan(actor, issue)
    return True


@action(does="finish")
def finish(actor: Actor, *, issue: Issue, summary: str = "", needs_review: bool = False) -> None:
    """The holder's work is over: once it is checked, the issue goes to its reviewer, or is done."""
    require_holder(actor, issue)
    require_no_open_sub_issues(issue)
    require_checked(actor, issue)
    if summary:
        add_move_comment(actor, issue, summary, field="summary", is_result=True)
    if reviewer := _reviewer_for(issue, actor.member, needs_review):
        move(actor, issue, Status.IN_REVIEW, reviewer=reviewer)
    else:
        move(actor, issue, Status.DONE)


def _reviewer_for(issue: Issue, author: Member, needs_review: bool) -> Member | None:
    if issue.reviewer != author and can_review(issue.reviewer, issue):
        return issue.reviewer
    if issue.reviewer or issue.has_changes or needs_review:
        manager = Member.objects.filter(reports=author).first() or responsible_person(author)
        return reviewer_from(manager, issue)
    return None


def require_no_open_sub_issues(issue: Issue) -> None:
    if issue.open_sub_issues:
        names = issue.children.exclude(status__in=ENDED).values_list("identifier", flat=True)[:10]
        raise AgainstRule(
            f"{issue} has open sub-issues ({', '.join(names)}). Wait for them, or cancel them.",
            code="open_sub_issues",
        )


@action(does="accept")
def accept(actor: Actor, *, issue: Issue, note: str = "", commit: str | None = None) -> None:
    """Accept reviewed work. Code changes are merged and checked again before the issue is done.

    `commit` is the one that the reviewer saw. With None, it is whichever is the latest.
    """
    _open_review(actor, issue)
    if commit is not None:
        require_seen(issue, commit)
    require_no_open_sub_issues(issue)
    require_committed(issue)
    add_move_comment_if_any(actor, issue, note, field="note")
    record(actor, "issue.accepted", f"accepted {issue}", issue_id=issue.id)
    if issue.has_changes:
        move(actor, issue, Status.IN_REVIEW, waits_for=Wait.MERGE)
        enqueue(MERGE_JOB, issue.id)
    else:
        move(actor, issue, Status.DONE)


@action(does="request_changes")
def request_changes(actor: Actor, *, issue: Issue, note: str) -> None:
    _open_review(actor, issue)
    send_back(actor, issue, note)


def _open_review(actor: Actor, issue: Issue) -> None:
    if issue.status != Status.IN_REVIEW or issue.waits_for:
        raise AgainstRule(f"{issue} is not waiting for a review.")
    require_reviewer(actor, issue)


def send_back(actor: Actor, issue: Issue, note: str) -> None:
    """Return work to its author. An agent's review rounds are limited; a person's are not."""
    add_move_comment(actor, issue, note, field="note")
    record(actor, "issue.sent_back", f"asked for changes to {issue}", issue_id=issue.id)
    if issue.review_rounds < limits.REVIEW_ROUNDS:
        move(actor, issue, Status.TODO, reason=Reason.SENT_BACK, review_rounds=issue.review_rounds + 1)
    else:
        reason = (
            f"This has gone back to {issue.assignee} {limits.REVIEW_ROUNDS} times and is still not right."
        )
        hand_to_person(Actor.system(actor.company_id), issue, reason)


def send_back_for_conflict(actor: Actor, issue: Issue, note: str) -> None:
    if Activity.objects.filter(issue_id=issue.id, verb="issue.conflicted").count() >= limits.CONFLICTS:
        return send_back(actor, issue, note)
    add_move_comment(actor, issue, note, field="note")
    record(actor, "issue.conflicted", f"sent {issue} back with a merge conflict", issue_id=issue.id)
    return move(actor, issue, Status.TODO, reason=Reason.SENT_BACK)


@action(does="update_issue")
def cancel(actor: Actor, *, issue: Issue, note: str = "") -> None:
    """Cancel the issue and everything open below it. Their runs find out at their next step."""
    require_overseer(actor, issue, "cancel it")
    if actor.is_agent and not issue.is_open:
        raise AgainstRule(f"{issue} is {issue.status} already.")
    add_move_comment_if_any(actor, issue, note, field="note")
    for each in [issue, *descendants(issue)]:
        each.refresh_from_db()
        if each.is_open or each is issue:
            move(actor, each, Status.CANCELLED)
