"""Beat's job, every two seconds: everything that happens because time has passed."""

from collections import Counter
from datetime import timedelta
from uuid import UUID

from django.utils import timezone

from agents.models import Agent, Process, Run
from agents.runs.health import report_alive
from agents.scheduler.clock import follow_clock
from agents.scheduler.picking import has_news, has_work
from agents.scheduler.recovery import cancel_superseded_runs, recover_expired
from agents.spend.reservations import settle_abandoned
from company.actions.sweeps import sweep, watched
from company.actions.waking import HEARTBEAT_JOB, wake
from company.celery import enqueue
from company.core.sleep import overdue_at
from company.db.transactions import atomically
from company.models import Company, Member
from tasks.actions.approvals import reject_overdue
from tasks.actions.checkout import end_expired_leases
from tasks.actions.inbox import alert
from tasks.actions.oversight import report_failures, report_stuck_work

LONG_QUEUE = 10
LONG_WAIT = timedelta(minutes=5)


def tick() -> None:
    watched("follow the clock", follow_clock)()
    report_alive(Process.BEAT)
    for purpose, step in {
        "recover runs": recover_expired,
        "settle charges": settle_abandoned,
        "end overdue checkouts": end_key_leases,
        "close unanswered approvals": reject_overdue,
        "close parked runs": cancel_superseded_runs,
        "fire heartbeats": fire_heartbeats,
        "start agents that are due": enqueue_due_agents,
        "report failures": report_failures,
    }.items():
        watched(purpose, step)()


def end_key_leases() -> None:
    end_expired_leases(spare=Run.objects.filter(status=Run.Status.RUNNING).values_list("id", flat=True))


def fire_heartbeats() -> None:
    """Wake the agents whose heartbeat is due and who have work. For the rest it costs one update."""
    now = timezone.now()
    due = Agent.objects.filter(next_heartbeat_at__lte=now)
    intervals = set(due.values_list("heartbeat_seconds", flat=True))
    if not intervals:
        return
    invoked = due.filter(member__is_active=True).exclude(adapter=Agent.Adapter.EXTERNAL)
    report_stuck_work(invoked.filter(member__paused=False, company__paused=False).values("pk"))
    for agent_id in invoked.filter(has_news() | has_work()).values_list("pk", flat=True):
        wake(agent_id, even_if_timed=True)
    with atomically():
        for seconds in intervals:
            due.filter(heartbeat_seconds=seconds).update(next_heartbeat_at=now + timedelta(seconds=seconds))


def enqueue_due_agents() -> None:
    """Enqueue heartbeats whose job was lost, and those of deferred runs that are now due."""
    now, long_ago = timezone.now(), overdue_at(LONG_WAIT) - LONG_WAIT
    due = Member.objects.filter(wake_at__lte=now, paused=False, company__paused=False)
    queues: Counter[UUID] = Counter()
    for agent_id, company_id, since in due.order_by("wake_at").values_list("id", "company", "wake_at"):
        enqueue(HEARTBEAT_JOB, agent_id)
        queues[company_id] += (since or now) < long_ago

    def report(company: Company) -> None:
        text = f"{queues[company.id]} agents have waited over five minutes for a free thread. Add a worker."
        alert(company.id, text, key=f"queue:{company.id}:{now:%Y%m%d}")

    if crowded := [company_id for company_id, length in queues.items() if length >= LONG_QUEUE]:
        sweep(
            "report a long queue", Company.objects.filter(pk__in=crowded), report, locked=False, company="pk"
        )
