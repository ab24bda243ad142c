from typing import Any

from celery import signals

from agents.guardrails.retention import empty_old_steps
from agents.insights.counting import count_all
from agents.telemetry.following import exports_spans
from company.celery import app


@app.task(name="agents.count_work")
def count_work() -> None:
    count_all()


@app.task(name="agents.empty_old_steps")
def delete_old_contents() -> None:
    empty_old_steps()


@signals.worker_shutdown.connect
def send_last_spans(**_: Any) -> None:
    if exports_spans():
        from agents.telemetry.otlp import provider  # slow to import

        provider().force_flush(timeout_millis=3000)
