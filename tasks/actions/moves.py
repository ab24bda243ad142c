"""What follows from a change of status, whoever made it and why. These run inside an action."""

from collections import Counter
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import F, QuerySet
from django.utils import timezone

from company.access.actor import Actor
from company.access.policy import require_unarchived
from company.access.queries import colleagues
from company.actions.activity import record
from company.actions.waking import wake
from company.celery import enqueue
from company.db.prepared import Update, prepared, prepared_update
from company.db.rows import load, store
from company.models import Member, Role
from tasks.actions.delivery import SAVE_JOB, require_merged, send_to_forge
from tasks.actions.inbox import notify
from tasks.actions.tallies import retally
from tasks.models import ENDED, WORKABLE, Goal, InboxItem, Issue, Reason, Status, Wait
from tasks.models.inbox import KEPT_ON_MOVE
from tasks.queries import held_issues, results_of

ROUTING_JOB = "agents.route"
# An agent goes straight on to the next issue, so there is no need to wake every agent in a role.
WOKEN_PER_ROLE = 3
UNHELD: dict[str, Any] = {"holder": None, "lease_expires_at": None, "doing": ""}
NOT_WAITING: dict[str, Any] = {"waits_for": Wait.NOTHING, "waits_on": None, "wait_reason": ""}
#: When a person acts on an issue, the counters behind its limits are reset.
RESET_COUNTERS = {"attempts": 0, "lapses": 0, "review_rounds": 0, "agent_turns": 0}


def move(
    actor: Actor, issue: Issue, to: Status, *, reason: Reason = Reason.ASSIGNED, text: str = "", **fields: Any
) -> None:
    """Set the status and these fields, end any checkout or wait, and tell whoever is next."""
    if to == Status.DONE and not actor.is_person:
        require_merged(issue)
    if not issue.is_open and to not in ENDED:
        require_unarchived(actor.member, {"project": issue.project})
    was, now = Status(issue.status), timezone.now()
    takes_over = fields.get("assignee") == actor.member
    if actor.is_person and (to in (Status.CANCELLED, Status.BACKLOG) or takes_over):
        _withdraw_own_comments(actor, issue, now)
    ended_at = (issue.ended_at or now) if to in ENDED else None
    defaults = UNHELD | NOT_WAITING | (RESET_COUNTERS if actor.initiator.is_person else {"lapses": 0})
    if was == Status.IN_PROGRESS and actor.holder != issue.last_holder:
        defaults["last_holder"] = None
    store(issue, **(defaults | fields), status=to, updated_at=now, ended_at=ended_at, manager_told=False)
    _clear_obsolete_items(issue.id, now)
    if to != was:
        count_and_record(actor, issue, was)
    notify_responsible(actor, issue, reason, text)
    if issue.has_unsaved_files:
        enqueue(SAVE_JOB, issue.id)
    if to == Status.IN_REVIEW:
        send_to_forge(issue, was)
    if issue.plans_goal:
        _sync_goal_status(issue)
    if (to in ENDED) != (was in ENDED):
        _update_dependents(actor, issue)
    if to in ENDED and was not in ENDED:
        _tell_requester(actor, issue)


def _tell_requester(actor: Actor, issue: Issue) -> None:
    # A person is the sponsor of what they create.
    if issue.creator_id == issue.sponsor_id != actor.initiator.id:
        summary = results_of([issue.id]).get(issue.id, "") if issue.status == Status.DONE else ""
        notify(actor, issue.sponsor_id, Reason.ENDED, issue, text=summary)


def _withdraw_own_comments(actor: Actor, issue: Issue, now: datetime) -> None:
    """Someone who writes "stop" and then calls the agent off wants no paid reply."""
    items = InboxItem.objects.filter(issue=issue, member=issue.assignee_id, handled_at=None)
    items.filter(sender=actor.member, comment__isnull=False, member__kind=Member.Kind.AGENT).update(
        handled_at=now
    )


@prepared_update
def _clear_obsolete_items(issue_id: UUID, now: datetime) -> Update:
    """Clear the inbox items that asked somebody to act on the issue, which its move has made obsolete."""
    items = InboxItem.objects.filter(issue=issue_id, handled_at=None).exclude(reason__in=KEPT_ON_MOVE)
    return items, {"handled_at": now}


def count_and_record(actor: Actor, issue: Issue, was: str) -> None:
    retally(issue, was)
    summary = f"moved {issue} to {issue.get_status_display()}"
    record(actor, "issue.moved", summary, issue_id=issue.id, was=was, to=issue.status)


def notify_responsible(actor: Actor, issue: Issue, reason: Reason, text: str = "") -> None:
    """Notify whoever has to act next, so that the issue cannot stall. `next_move` reports who that is."""
    escalated = reason == Reason.ESCALATED
    if issue.waits_on_id:
        if issue.waits_for != Wait.PLAN:
            need = reason if escalated else Reason.NEEDED
            notify(actor, issue.waits_on_id, need, issue, text=text or issue.wait_reason)
    elif issue.status == Status.IN_REVIEW:
        if issue.reviewer_id and not issue.waits_for:
            notify(actor, issue.reviewer_id, Reason.REVIEW, issue, text=text)
    elif issue.status in WORKABLE and not issue.holder and (escalated or not issue.open_blockers):
        if issue.assignee_id:
            notify(actor, issue.assignee_id, reason, issue, text=text)
        else:
            _seek_assignee(actor, issue)


def _seek_assignee(actor: Actor, issue: Issue) -> None:
    if role := issue.assignee_role:
        if colleagues(actor.company_id).filter(role=role, kind=Member.Kind.AGENT).exists():
            _wake_role(role)
        else:
            text = f"No agent has the role {role}."
            notify(Actor.system(actor.company_id), issue.sponsor_id, Reason.UNASSIGNED, issue, text=text)
    elif issue.source or actor.company.routes_issues:
        enqueue(ROUTING_JOB, issue.id)
    else:
        notify(actor, issue.sponsor_id, Reason.UNASSIGNED, issue)


def _wake_role(role: Role) -> None:
    """Wake those of its agents that hold the fewest issues."""
    asleep = Member.objects.filter(role=role, wake_at=None, wakes_at_once=True, is_active=True, paused=False)
    if ids := list(asleep.order_by("idle_reason").values_list("id", flat=True)):
        held = Counter(held_issues().filter(company=role.company_id).values_list("assignee", flat=True))
        for member_id in sorted(ids, key=lambda id: held[id])[:WOKEN_PER_ROLE]:
            wake(member_id)


def _sync_goal_status(issue: Issue) -> None:
    outcomes: dict[str, str] = {Status.DONE: Goal.Status.ACHIEVED, Status.CANCELLED: Goal.Status.CANCELLED}
    Goal.objects.filter(pk=issue.goal_id).update(status=outcomes.get(issue.status, Goal.Status.ACTIVE))


def _update_dependents(actor: Actor, issue: Issue) -> None:
    """The issue has ended or been reopened: update those that wait for it."""
    change = 1 if issue.is_open else -1
    for waiting in _blocked_by(issue.id):
        store(waiting, open_blockers=waiting.open_blockers + change)
        resume_if_unblocked(actor, waiting)
    if issue.parent_id:
        Issue.objects.filter(pk=issue.parent_id).update(open_sub_issues=F("open_sub_issues") + change)
        if not issue.is_open:
            notify_parent(actor, load(Issue, issue.parent_id), ended=issue)


@prepared
def _blocked_by(issue_id: UUID) -> QuerySet[Issue]:
    return Issue.objects.filter(blockers=issue_id)


def resume_if_unblocked(actor: Actor, issue: Issue) -> None:
    if issue.open_blockers:
        return
    # Act as the system: nobody is woken by their own action, and the assignee may have ended the blocker.
    if issue.waits_for == Wait.BLOCKERS:
        move(Actor.system(actor.company_id), issue, Status.TODO, reason=Reason.BLOCKERS_ENDED)
    elif issue.status in WORKABLE and not issue.waits_for:
        notify_responsible(Actor.system(actor.company_id), issue, Reason.BLOCKERS_ENDED)


def notify_parent(actor: Actor, parent: Issue, *, ended: Issue | None = None) -> None:
    if not parent.open_sub_issues:
        reason, text = Reason.SUB_ISSUES_ENDED, ""
    elif ended and _is_cancelled_plan_step(actor, parent, ended):
        reason, text = Reason.STEP_FAILED, f"{ended} was cancelled. Check whether the plan still holds."
    else:
        return
    system = Actor.system(actor.company_id)
    if parent.waits_for == Wait.SUB_ISSUES:
        move(system, parent, Status.TODO, reason=reason, text=text)
    elif parent.status in WORKABLE and parent.assignee_id:
        notify(system, parent.assignee_id, reason, parent, text=text)


def _is_cancelled_plan_step(actor: Actor, parent: Issue, ended: Issue) -> bool:
    return parent.plans_goal and ended.status == Status.CANCELLED and actor.initiator.id != parent.assignee_id
