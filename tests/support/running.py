"""Fixtures that run Pulseboard for real, inside the test's process or beside it."""

import time

import pytest

from agents.runs.health import health
from agents.workspace.sandbox import Sandbox, Session
from company.celery import app
from company.core.threads import stopping
from company.ops.server.beat import running_beat
from company.ops.server.worker import running_worker
from tests.support.instance import Instance
from tests.support.waiting import wait_until


@pytest.fixture
def short_lease(settings):
    """In seconds. Ask for it before `worker`, which renews leases by it."""
    settings.RUN_LEASE_SECONDS = 3
    return settings.RUN_LEASE_SECONDS


@pytest.fixture
def slowness(short_lease, model, monkeypatch):
    """Every model call and every command outlasts the lease."""
    seconds, reply_to = short_lease + 0.3, model.reply_to
    monkeypatch.setattr(model, "reply_to", lambda *request: time.sleep(seconds) or reply_to(*request))

    def slow(shell):
        return lambda box, line, **more: shell(box, f"sleep {seconds}; {line}", **more)

    for kind in (Sandbox, Session):
        monkeypatch.setattr(kind, "shell", slow(kind.shell))


@pytest.fixture
def worker(transactional_db, request):
    """A real Celery worker and Beat, on the test's database."""
    if request.config.getoption("slow"):
        request.getfixturevalue("slowness")
    app.control.purge()
    try:
        with running_worker(), running_beat(longest_sleep=0.1):
            wait_until(lambda: not health().fault)
            yield
    finally:
        # Later tests run heartbeats in their own thread.
        stopping.clear()


@pytest.fixture
def instance():
    """An `Instance` on which nothing runs yet."""
    with Instance() as instance:
        yield instance
