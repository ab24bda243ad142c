"""Checking issues out and releasing them. An issue has one holder at a time."""

from collections.abc import Collection, Iterable
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.utils import timezone

from company.access.actor import Actor, action
from company.access.policy import Paused
from company.actions.sweeps import sweep
from company.core.errors import AgainstRule, Conflict, Forbidden
from company.core.sleep import overdue_at
from company.db.prepared import Update, prepared_update
from company.db.rows import store
from company.models import Budget, Member
from tasks.actions.handover import hand_to_person, hand_up, require_handed_over
from tasks.actions.moves import NOT_WAITING, UNHELD, count_and_record, move
from tasks.models import WORKABLE, Issue, Priority, Status, Wait
from tasks.queries import budgets_over
from tasks.rules import limits
from tasks.rules.rights import held_by_another, holds, require_holder


@action(exempt=True)
def check_out(
    actor: Actor, *, issue: Issue, claimant: Member | None = None, expected: Collection[str] = WORKABLE
) -> Issue:
    """Take an issue with an API key or from inside a run. A person may do so on an agent's behalf."""
    claimant = claimant or actor.member
    if actor.is_agent and claimant != actor.member:
        raise Forbidden("An agent checks issues out only for itself.")
    if actor.holder is None:
        raise Forbidden("Only a run or an API key can hold a checkout.")
    if holds(actor, issue) and issue.assignee_id == claimant.id:
        store(issue, lease_expires_at=timezone.now() + limits.KEY_LEASE)
        return issue
    if issue.lease_expires_at and issue.lease_expires_at <= timezone.now():
        expire_checkout(issue, "its lease ran out")
    _require_free(actor, issue, claimant, expected)
    require_handed_over(actor, issue)
    if claimant.is_agent:
        _require_able(actor, issue, claimant)
    claim(actor, issue, claimant, limits.KEY_LEASE)
    return issue


def _require_free(actor: Actor, issue: Issue, claimant: Member, expected: Collection[str]) -> None:
    if issue.holder:
        raise held_by_another(issue)
    if issue.status not in expected or issue.status not in (*WORKABLE, Status.BACKLOG):
        raise Conflict(f"{issue} is {issue.status}, so it cannot be checked out.", status=issue.status)
    if issue.open_blockers:
        raise Conflict(f"{issue} has a blocker that is still open.", status=issue.status)
    if issue.assignee_id not in (None, claimant.id):
        raise Conflict(f"{issue} is assigned to {issue.assignee}.", holder=str(issue.assignee))
    if not issue.assignee_id and issue.assignee_role_id not in (None, claimant.role_id):
        raise Conflict(f"{issue} is for the role {issue.assignee_role}.")


def _require_able(actor: Actor, issue: Issue, agent: Member) -> None:
    if agent.paused or actor.company.paused or not agent.is_active:
        raise Paused(f"{agent} is paused or has left, so it takes no work.")
    budgets = budgets_over(agent, issue)
    if spent := next((budget for budget in budgets if budget.is_used_up), None):
        raise AgainstRule(f"{agent} takes no work: {spent} is used up.", code="over_budget")
    if low := blocking_low_budget(issue, budgets):
        raise AgainstRule(f"{agent} takes only critical issues: {low} is nearly used up.", code="low_budget")


def blocking_low_budget(issue: Issue, budgets: list[Budget]) -> Budget | None:
    """The last fifth of a monthly budget is kept for critical issues and for work under way."""
    if issue.priority == Priority.CRITICAL or issue.status == Status.IN_PROGRESS:
        return None
    return next((budget for budget in budgets if budget.is_low and budget.scope != Budget.Scope.TREE), None)


def claim(actor: Actor, issue: Issue, claimant: Member, lease: timedelta, *, resuming: bool = False) -> None:
    """The checkout itself: one update, which succeeds only if the issue is still as it was read."""
    now, was = timezone.now(), issue.status
    until, attempts = now + lease, issue.attempts + (not resuming)
    taken = _take(issue.id, was, claimant.id, actor.holder, now, until, attempts)
    for name, value in (_held(actor.holder, now, until, attempts) | {"assignee": claimant}).items():
        setattr(issue, name, value)
    if was != Status.IN_PROGRESS:
        count_and_record(actor, issue, was)
    # Read last, so that it shares a round trip with those writes. A refusal rolls them back.
    if not taken.matched:
        issue.refresh_from_db()
        raise held_by_another(issue)


@prepared_update
def _take(
    issue_id: UUID,
    was: str,
    claimant_id: UUID,
    holder: UUID | None,
    now: datetime,
    until: datetime,
    attempts: int,
) -> Update:
    free = Issue.objects.filter(pk=issue_id, holder=None, status=was)
    return free, _held(holder, now, until, attempts) | {"assignee": claimant_id}


def _held(holder: UUID | None, now: datetime, until: datetime, attempts: int) -> dict[str, Any]:
    return NOT_WAITING | {
        "status": Status.IN_PROGRESS,
        "holder": holder,
        "last_holder": holder,
        "lease_expires_at": until,
        "attempts": attempts,
        "updated_at": now,
    }


@action(exempt=True)
def release(actor: Actor, *, issue: Issue) -> Issue:
    """Put a held issue back in todo, with the same assignee."""
    if actor.is_agent:
        require_holder(actor, issue)
    elif issue.status != Status.IN_PROGRESS:
        raise Conflict(f"{issue} is {issue.status}, so there is no checkout to release.")
    move(actor, issue, Status.TODO)
    return issue


def renew_leases(holders: Collection[UUID], lease: timedelta) -> None:
    """Runs under the company's lock. An overdue lease that nobody has ended or taken is renewed too."""
    Issue.objects.filter(holder__in=holders).update(lease_expires_at=timezone.now() + lease)


def suspend_checkout(
    issue: Issue, waits_for: Wait = Wait.NOTHING, waits_on: Member | None = None, why: str = ""
) -> None:
    """End the checkout of a run that will resume. The issue stays in progress."""
    store(issue, **UNHELD, waits_for=waits_for, waits_on=waits_on, wait_reason=why)


def expire_checkout(issue: Issue, how: str) -> None:
    """End a checkout that came to no outcome. After a few in a row, the issue is escalated."""
    system, lapses = Actor.system(issue.company_id), issue.lapses + 1
    if issue.assignee and lapses >= limits.LAPSES:
        reason = f"{issue.assignee} took this {lapses} times, and each time {how}."
        hand_up(system, issue, issue.assignee, reason, as_holder=True)
    else:
        move(system, issue, Status.TODO, text=f"The last checkout ended because {how}.", lapses=lapses)


def end_expired_leases(*, spare: Iterable[UUID]) -> None:
    """End expired checkouts, except those of the `spare` holders, whose leases end with their runs."""
    expired = Issue.objects.filter(holder__isnull=False, lease_expires_at__lte=overdue_at(limits.KEY_LEASE))
    sweep(
        "end an overdue checkout",
        expired.exclude(holder__in=spare),
        lambda issue: expire_checkout(issue, "its lease ran out"),
        give_up=lambda issue, why: hand_to_person(Actor.system(issue.company_id), issue, why),
    )
