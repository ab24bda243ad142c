import threading
from typing import Any

from celery import signals
from django.db import close_old_connections

from agents.llm.client import load_litellm
from agents.runs import leases, retention
from agents.scheduler import heartbeat, notices, tick
from agents.telemetry.tracing import exports_spans
from company.actions.sweeps import watched
from company.actions.waking import HEARTBEAT_JOB
from company.celery import app
from company.core.memory import gc_frozen
from company.core.threads import stopping
from company.models import Member

_worker_gone = threading.Event()
_lease_keepers: list[threading.Thread] = []


app.task(name=HEARTBEAT_JOB)(watched("start an agent's work", heartbeat.heartbeat, Member))
app.task(name="agents.tick")(tick.tick)
app.task(name="agents.clear_notices")(notices.clear_outdated)
app.task(name="agents.empty_old_steps")(retention.empty_old_steps)
app.task(name="agents.prune")(retention.prune)


@signals.worker_init.connect
def prepare(**_: Any) -> None:
    with gc_frozen():
        load_litellm()
    stopping.clear()
    _worker_gone.clear()


@signals.worker_ready.connect
def start_keeping_leases(**_: Any) -> None:
    keeper = threading.Thread(target=leases.keep_leases, args=[_worker_gone], name="leases", daemon=True)
    _lease_keepers.append(keeper)
    keeper.start()


@signals.task_postrun.connect
def tidy_connection(**_: Any) -> None:
    """Returns a pooled connection and drops a broken one. SQLite's stays open for the thread's next job."""
    close_old_connections()


@signals.worker_shutting_down.connect
def park_runs(**_: Any) -> None:
    stopping.set()


@signals.worker_shutdown.connect
def stop_keeping_leases(**_: Any) -> None:
    """Celery sends this once the last job has returned."""
    _worker_gone.set()
    while _lease_keepers:
        _lease_keepers.pop().join()


@signals.worker_shutdown.connect
def send_last_spans(**_: Any) -> None:
    if exports_spans():
        from agents.telemetry.otlp import provider  # slow to import

        provider().force_flush(timeout_millis=3000)
