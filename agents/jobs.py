import threading
from typing import Any

from celery import signals

from agents import heartbeat, tick
from agents.llm.client import load_litellm
from agents.runs import worker
from company.actions.waking import HEARTBEAT_JOB
from company.celery import app

_worker_gone = threading.Event()


@app.task(name=HEARTBEAT_JOB)
def run_heartbeat(agent_id: str) -> None:
    heartbeat.heartbeat(agent_id)


@app.task(name="agents.tick")
def run_tick() -> None:
    tick.tick()


@signals.worker_ready.connect
def start_keeping_leases(**_: Any) -> None:
    threading.Thread(target=worker.keep_leases, args=[_worker_gone], name="leases", daemon=True).start()


@signals.worker_init.connect
def prepare_for_models(**_: Any) -> None:
    load_litellm()


@signals.worker_shutting_down.connect
def park_runs(**_: Any) -> None:
    worker.stopping.set()


@signals.worker_shutdown.connect
def stop_keeping_leases(**_: Any) -> None:
    _worker_gone.set()
