"""Requesting a person's approval, and deciding on it."""

from typing import Any

from django.utils import timezone

from company.access.actor import Actor, action
from company.access.queries import owners, responsible_person
from company.actions.command_settings import with_hosts
from company.actions.sweeps import sweep
from company.actions.waking import wake
from company.core.errors import AgainstRule
from company.core.hosts import Host
from company.core.sleep import overdue_at
from company.core.text import clean_text
from company.db.rows import store
from company.models import Member
from company.models.lock import company_transaction
from tasks.actions.chats import record_on
from tasks.actions.comments import add_move_comment
from tasks.actions.inbox import notify
from tasks.actions.moves import NOT_WAITING, move
from tasks.models import Approval, InboxItem, Issue, Reason, Status, Wait
from tasks.rules import limits


@action(exempt=True)
def request_approval(
    actor: Actor,
    *,
    issue: Issue,
    title: str,
    payload: dict[str, Any],
    kind: Approval.Kind = Approval.Kind.TOOL,
    key: str | None = None,
    owners_only: bool = False,
) -> Approval:
    approval = Approval.objects.create(
        company_id=actor.company_id,
        issue=issue,
        requester=actor.member,
        kind=kind,
        title=title,
        payload=payload,
        key=key,
        owners_only=owners_only,
        expires_at=timezone.now() + limits.APPROVAL_DEADLINE,
    )
    subject = f"use “{payload['tool']}” on" if "tool" in payload else "go ahead with"
    record_on(actor, issue, "approval.requested", f"asked for approval to {subject} {issue}")
    notify(actor, approver_of(approval).id, Reason.APPROVAL, issue, text=title, key=f"approval:{approval.id}")
    return approval


def approver_of(approval: Approval) -> Member:
    """The person who is asked. Any other with the right may answer too."""
    if approval.kind == Approval.Kind.PLAN or approval.issue.is_chat:
        return approval.issue.sponsor
    person = responsible_person(approval.requester)
    if approval.payload.get("private"):
        return next((each for each in owners(approval.company_id) if Actor(each).is_host), person)
    return owners(approval.company_id)[0] if approval.owners_only and person.access != "owner" else person


@action
def decide(actor: Actor, *, approval: Approval, approved: bool, note: str = "") -> Approval:
    actor.require_person("approve or reject")
    if approval.owners_only and actor.is_person:
        actor.require_owner("decide this")
    if approval.status != Approval.Status.PENDING:
        raise AgainstRule(f"This was {approval.status} already.", code="already_decided")
    now, issue = timezone.now(), approval.issue
    if approved and "host" in approval.payload:
        _allow_host(actor, approval)
    status = Approval.Status.APPROVED if approved else Approval.Status.REJECTED
    store(
        approval,
        status=status,
        decided_by=actor.member,
        decided_at=now,
        note=clean_text("decisionNote", note),
    )
    record_on(actor, issue, f"approval.{status}", f"{status}: {approval.title}")
    InboxItem.objects.filter(key=f"approval:{approval.id}", handled_at=None).update(handled_at=now)
    if approval.kind == Approval.Kind.PLAN:
        _settle_plan(actor, approval)
    else:
        if issue.waits_for == Wait.APPROVAL:
            store(issue, **NOT_WAITING)
        wake(approval.requester_id, even_if_timed=True)
    return approval


def _allow_host(actor: Actor, approval: Approval) -> None:
    """A private address opens only if the person was told that the host has one."""
    row, host = approval.issue.project or actor.company, Host.parse(approval.payload["host"])
    row.refresh_from_db()
    private = [host] if approval.payload["private"] else []
    store(row, **with_hosts(actor, row, [*row.hosts, host], private=private))


def reject_overdue() -> None:
    deadline, why = overdue_at(limits.APPROVAL_DEADLINE), "Nobody answered before the deadline."
    overdue = Approval.objects.filter(status=Approval.Status.PENDING, expires_at__lte=deadline)
    sweep("close an unanswered approval", overdue, lambda approval: withdraw(approval, why))


def withdraw(approval: Approval, why: str) -> None:
    with company_transaction(approval.company_id):
        if Approval.objects.filter(pk=approval.pk, status=Approval.Status.PENDING).exists():
            decide(Actor.system(approval.company_id), approval=approval, approved=False, note=why)


def submit_plan(actor: Actor, issue: Issue) -> None:
    """Ask for approval of the steps that the planner has drafted, if they need it."""
    steps = _drafted_steps(issue) if issue.plans_goal else []
    asked = issue.approvals.filter(kind=Approval.Kind.PLAN, status=Approval.Status.PENDING)
    if steps and not asked.exists():
        payload = {"steps": [f"{step} {step.title}" for step in steps]}
        title = f"{actor.member}'s plan for {issue}"
        request_approval(actor, issue=issue, title=title, payload=payload, kind=Approval.Kind.PLAN)


def _drafted_steps(plan: Issue) -> list[Issue]:
    drafted = Issue.objects.filter(origin_id=plan.origin_id or plan.id, waits_for=Wait.PLAN)
    return list(drafted.order_by("number"))


def _settle_plan(actor: Actor, approval: Approval) -> None:
    approved = approval.status == Approval.Status.APPROVED
    note = f"The plan was {approval.status}. {approval.note}".strip()
    add_move_comment(actor, approval.issue, note, field="decisionNote")
    # The answer is to the steps that were shown. Those that the planner has added since are asked about next.
    shown, planner = {step.split()[0] for step in approval.payload["steps"]}, approval.requester
    for step in _drafted_steps(approval.issue):
        if step.identifier in shown or not planner.is_active:
            step.refresh_from_db()
            move(actor, step, Status.TODO if approved else Status.CANCELLED)
    submit_plan(Actor(planner), approval.issue)
