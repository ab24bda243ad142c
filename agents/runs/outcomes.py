"""How a run is parked or ended. These run under the company's lock."""

from collections.abc import Callable
from datetime import datetime
from functools import wraps
from typing import Concatenate, ParamSpec
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from agents.models import Run, Step
from agents.runs import chat
from company.access.actor import Actor
from company.access.queries import responsible_person
from company.actions.waking import make_due, wake
from company.db.prepared import Update, prepared, prepared_update
from company.db.rows import store
from company.models import ApiKey, Member
from tasks.actions.approvals import submit_plan, withdraw
from tasks.actions.checkout import expire_checkout, suspend_checkout
from tasks.actions.handover import hand_to_person, hand_up, transfer_wait
from tasks.actions.inbox import alert
from tasks.actions.moves import NOT_WAITING
from tasks.models import Approval, Issue, Status, Wait
from tasks.queries import open_items
from tasks.rules.rights import holds

P = ParamSpec("P")
_NO_LEASE = {"lease_token": None, "lease_expires_at": None}


def actor_of(run: Run) -> Actor:
    person = run.issue.creator if run.is_chat else None
    return Actor(run.agent.member, holder=run.id, run_id=run.id, issue_id=run.issue_id, on_behalf_of=person)


def has_ended_its_work(run: Run) -> bool:
    """An outside agent moves its issue on through the API, a moment before its run ends."""
    moved = Issue.objects.filter(pk=run.issue_id, last_holder=run.id).exclude(status=Status.IN_PROGRESS)
    return run.kind == Run.Kind.WORK and moved.exists()


def _unless_its_work_is_over(
    ending: Callable[Concatenate[Run, P], None],
) -> Callable[Concatenate[Run, P], None]:
    """A run whose work is already done succeeds, instead of being parked or failed."""

    @wraps(ending)
    def end(run: Run, /, *args: P.args, **kwargs: P.kwargs) -> None:
        if has_ended_its_work(run):
            succeed(run, "returned")
        else:
            ending(run, *args, **kwargs)

    return end


@_unless_its_work_is_over
def park(
    run: Run,
    why: str,
    *,
    until: datetime | None,
    waits_for: Wait = Wait.NOTHING,
    waits_on: Member | None = None,
    approval: Approval | None = None,
) -> None:
    """Release the run's thread and lease. It resumes later from its last step."""
    _free_slot(run)
    is_news = why != run.reason
    if is_news:
        store(run, step_count=run.step_count + 1)
        Step.objects.create(run=run, number=run.step_count, kind=Step.Kind.NOTE, name="parked", text=why)
    store(
        run,
        **_NO_LEASE,
        status=Run.Status.PARKED,
        reason=why,
        resume_at=until,
        parked_for=waits_for,
        approval=approval,
    )
    if own := Issue.objects.filter(pk=run.issue_id, holder=run.id).first():
        suspend_checkout(own, waits_for, waits_on, why)
    if run.is_chat and is_news:
        chat.explain_wait(run)
    _release(run, "its run was interrupted")


def resume_parked(runs: QuerySet[Run]) -> int:
    parked = list(runs.filter(status=Run.Status.PARKED).values_list("id", "agent", "issue"))
    for run_id, agent_id, issue_id in parked:
        Run.objects.filter(pk=run_id).update(resume_at=timezone.now(), parked_for=Wait.NOTHING)
        Issue.objects.filter(pk=issue_id, last_holder=run_id).update(**NOT_WAITING)
        wake(agent_id, even_if_timed=True)
    return len(parked)


def succeed(run: Run, outcome: str) -> None:
    """The run has ended through a tool, or an outside agent has returned."""
    _end(run, Run.Status.SUCCEEDED, outcome)
    _handle_shown_items(run)
    member = run.agent.member
    # A review or a block that the agent left unanswered would otherwise wait for ever.
    if run.kind == Run.Kind.REPLY:
        run.issue.refresh_from_db()
        owes = member.id in (run.issue.reviewer_id, run.issue.waits_on_id)
        if owes and not open_items(member).filter(issue=run.issue_id).exists():
            why = f"{member} looked at this and did not decide."
            manager = Member.objects.get(reports=member)
            transfer_wait(Actor.system(run.company_id), run.issue, member, manager, why)


@_unless_its_work_is_over
def reach_limit(run: Run, why: str) -> None:
    # Not the `escalate` action, since an approval gate or a pause could refuse that.
    actor, issue = actor_of(run), run.issue
    issue.refresh_from_db()
    if not run.is_chat:
        reason = f"Pulseboard stopped this run: {why}"
        hand_up(actor, issue, actor.member, reason, as_holder=holds(actor, issue))
    _end(run, Run.Status.FAILED, "limit", why)
    _handle_shown_items(run)


@_unless_its_work_is_over
def fail(run: Run, why: str) -> None:
    """Nothing more can be tried, so a person gets the issue."""
    system, person = Actor.system(run.company_id), responsible_person(run.agent.member)
    if not (run.is_chat or _hand_over(system, run, person, why)):
        text = f"{run.agent} could not answer on {run.issue}: {why}"
        alert(run.company_id, text, key=f"failed:{run.id}", issue=run.issue, people=[person])
    _end(run, Run.Status.FAILED, "failure", why)


def stop(actor: Actor, run: Run) -> None:
    why = f"Stopped {run.agent}'s run."
    _hand_over(actor, run, actor.member, why)
    _end(run, Run.Status.CANCELLED, "stopped", f"{actor.member} stopped it.")


def cancel_superseded(run: Run, why: str = "") -> None:
    """Cancel a run whose issue somebody else has moved on. Its inbox items go to the agent's next run."""
    _end(run, Run.Status.CANCELLED, "overruled", why or f"{run.issue} was moved on by somebody else.")
    open_items(run.agent_id).filter(issue=run.issue_id, shown_to=run.id).update(shown_to=None)
    wake(run.agent_id)


def _hand_over(actor: Actor, run: Run, person: Member, why: str) -> bool:
    issue = run.issue
    issue.refresh_from_db()
    if issue.last_holder == run.id and issue.status == Status.IN_PROGRESS:
        hand_to_person(actor, issue, why, person)
        return True
    return transfer_wait(actor, issue, run.agent.member, person, why)


def _end(run: Run, status: Run.Status, outcome: str, reason: str = "") -> None:
    approval = run.approval
    _free_slot(run)
    store(
        run,
        **_NO_LEASE,
        status=status,
        outcome=outcome,
        reason=reason,
        finished_at=timezone.now(),
        parked_for=Wait.NOTHING,
        resume_at=None,
    )
    if run.is_chat and status != Run.Status.SUCCEEDED:
        chat.explain_end(run)
    if approval:
        withdraw(approval, "The run that asked has ended.")
    _release(run, "its run ended without finishing")
    if run.issue.plans_goal and run.agent.member.is_active:
        # However the planner's run ended, the steps that it drafted must reach a person.
        submit_plan(actor_of(run), run.issue)


def _free_slot(run: Run) -> None:
    """The run's thread goes straight on to what waited for the slot. If it dies first, the tick does."""
    if run.status == Run.Status.RUNNING:
        make_due(run.agent_id)


def _release(run: Run, how: str) -> None:
    for issue in _held_by(run.id):
        expire_checkout(issue, how)
    if run.agent.adapter == run.agent.Adapter.PROCESS:
        ApiKey.objects.filter(run_id=run.id).update(revoked_at=timezone.now())


@prepared
def _held_by(run_id: UUID) -> QuerySet[Issue]:
    return Issue.objects.filter(holder=run_id)


def _handle_shown_items(run: Run) -> None:
    _mark_handled(run.agent_id, run.issue_id, run.id, timezone.now())


@prepared_update
def _mark_handled(agent_id: UUID, issue_id: UUID, run_id: UUID, now: datetime) -> Update:
    return open_items(agent_id).filter(issue=issue_id, shown_to=run_id), {"handled_at": now}
