"""The only place where runs start: pick work, check it out and execute it, until none is left.

A heartbeat executes one run at a time. While its agent could start another, it sends a further heartbeat.
"""

import logging
from datetime import datetime
from uuid import UUID, uuid4

from django.db.models import QuerySet
from django.utils import timezone

from agents.models import Agent, Run
from agents.runs import leases, threads
from agents.runs.chat import take_unread
from agents.runs.interruptions import Failure, Interruption, RunOver
from agents.runs.live import LiveRun
from agents.runs.outcomes import actor_of
from agents.runtimes.dispatch import run_agent
from agents.scheduler.picking import Picker
from agents.scheduler.recovery import recover
from agents.telemetry.tracing import trace_run
from agents.workspace.repository import SourceChanged
from company.access.actor import Actor
from company.actions.waking import HEARTBEAT_JOB
from company.celery import enqueue
from company.core.threads import stopping
from company.db.prepared import prepared, prepared_ahead
from company.db.rows import insert, store
from company.models import Member
from company.models.lock import company_transaction
from tasks.actions.checkout import claim
from tasks.actions.handover import hand_to_person
from tasks.models import InboxItem, Reason, Wait
from tasks.queries import open_items
from tasks.rules import limits

log = logging.getLogger(__name__)


def heartbeat(member_id: UUID | str) -> None:
    for agent_id, company_id in _if_due(UUID(str(member_id)), timezone.now()):
        with threads.for_runs.take(company_id) as granted:
            worked = granted and work_while_due(company_id, agent_id)
            # Serve the agents that this worker refused while it was full, or they wait for the next tick.
            while worked and threads.for_runs.is_full(company_id):
                worked = any(
                    work_while_due(company_id, waiting)
                    for waiting in _longest_waiting(company_id, timezone.now())
                )


def work_while_due(company_id: UUID, agent_id: UUID) -> bool:
    """Execute the agent's runs one after another. Returns whether there was any."""
    worked = False
    while not stopping.is_set() and (run := start_run(company_id, agent_id)):
        with trace_run(run):
            execute_run(run)
        worked = True
    return worked


def start_run(company_id: UUID, agent_id: UUID) -> Run | None:
    """Lease the agent's next run, new or parked. With nothing more to start, put the agent to sleep."""
    with company_transaction(company_id, reads_first=True):
        open_runs = _open_runs(agent_id)
        [agent] = _agent(agent_id)
        member = agent.member
        if member.paused or member.company.paused:
            return None
        if not member.is_active or agent.adapter == Agent.Adapter.EXTERNAL:
            store(member, wake_at=None)
            return None
        picker = Picker(agent, open_runs())
        while (run := picker.pick()) and _is_out_of_attempts(run):
            reason = f"Agents have started on this {limits.ATTEMPTS} times without ending it."
            hand_to_person(Actor.system(company_id), run.issue, reason)
        if run:
            _lease(agent, run)
        if run and picker.may_have_more(run):
            _stay_due(member)
        else:
            _sleep(member, picker)
        return run


def execute_run(run: Run) -> None:
    """Execute a leased run until it ends or is parked."""
    live, token = LiveRun(run), run.lease_token
    try:
        with leases.renewing_lease(run):
            try:
                run_agent(live)
            except SourceChanged as change:
                with live.transaction():
                    raise Failure(change.message) from None
            except Interruption:
                with live.transaction():
                    raise
    except RunOver:
        pass
    except Exception as error:
        log.exception("The run of %s on %s broke off", run.agent, run.issue)
        recover(run, token, f"It broke off with {type(error).__name__}.")


def _is_out_of_attempts(run: Run) -> bool:
    return run._state.adding and run.kind == Run.Kind.WORK and run.issue.attempts >= limits.ATTEMPTS


def _stay_due(member: Member) -> None:
    store(member, wake_at=timezone.now(), idle_reason="")
    enqueue(HEARTBEAT_JOB, member.id)


def _sleep(member: Member, picker: Picker) -> None:
    now, budget = timezone.now(), picker.limiting_budget
    resume_times = [run.resume_at for run in picker.parked if run.resume_at and run.resume_at > now]
    idle_reason = (
        f"is holding back, because {budget} is {'used up' if budget.is_used_up else 'low'}" if budget else ""
    )
    store(member, wake_at=min(resume_times, default=None), idle_reason=idle_reason)


def _lease(agent: Agent, run: Run) -> None:
    resuming = not run._state.adding
    run.agent, run.company_id = agent, agent.company_id
    lease = {"lease_token": uuid4(), "lease_expires_at": timezone.now() + leases.lease()}
    if resuming:
        store(run, **lease, status=Run.Status.RUNNING, parked_for=Wait.NOTHING, resume_at=None, approval=None)
    else:
        run.wake_reason, run.woken_at = next(iter(_latest_wake_reason(agent.pk, run.issue_id)), ("", None))
        run.role_version = agent.member.role.version if agent.member.role else 0
        run.agent_version = agent.version
        vars(run).update(lease)
        insert(run)
        if run.is_chat:
            store(run, wake_reason=Reason.COMMENT, woken_at=take_unread(run)[0].created_at)
    if run.kind == Run.Kind.WORK:
        claim(actor_of(run), run.issue, agent.member, leases.lease(), resuming=resuming)


@prepared
def _if_due(member_id: UUID, now: datetime) -> QuerySet[Member, tuple[UUID, UUID]]:
    return Member.objects.filter(pk=member_id, wake_at__lte=now).values_list("id", "company")


@prepared
def _agent(agent_id: UUID) -> QuerySet[Agent]:
    return Agent.objects.select_related("member__company", "member__role").filter(pk=agent_id)


@prepared_ahead
def _open_runs(agent_id: UUID) -> QuerySet[Run]:
    return Run.objects.filter(agent=agent_id, finished_at=None)


@prepared
def _latest_wake_reason(agent_id: UUID, issue_id: UUID) -> QuerySet[InboxItem, tuple[str, datetime]]:
    return open_items(agent_id).filter(issue=issue_id).order_by("-id").values_list("reason", "created_at")[:1]


@prepared
def _longest_waiting(company_id: UUID, now: datetime) -> QuerySet[Member, UUID]:
    due = Member.objects.filter(company=company_id, wake_at__lte=now, paused=False)
    return due.order_by("wake_at").values_list("id", flat=True)[:10]
