"""This process as a carrier of runs: it shares out its threads, and renews the leases of what it carries."""

import logging
import os
import socket
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from uuid import UUID

from django.conf import settings
from django.db import Error as DatabaseError
from django.db import connection
from django.utils import timezone

from agents.health import report_alive
from agents.models import Process, Run
from company.db import release_connection, writing
from tasks.actions.checkout import renew_leases

log = logging.getLogger(__name__)

#: Set at shutdown. Runs park at their next step.
stopping = threading.Event()

_guard = threading.Lock()
_threads_by_company: Counter[UUID] = Counter()
_carried: dict[UUID, Run] = {}


def lease() -> timedelta:
    return timedelta(seconds=settings.RUN_LEASE_SECONDS)


def is_full(company_id: UUID) -> bool:
    """Some threads are always left for the tick, and for other companies."""
    threads = settings.CELERY_WORKER_CONCURRENCY
    for_runs, for_one_company = max(threads - 1 - threads // 32, 1), max(threads * 4 // 5, 1)
    return _threads_by_company.total() >= for_runs or _threads_by_company[company_id] >= for_one_company


@contextmanager
def thread_for(company_id: UUID) -> Iterator[bool]:
    """Whether the company may use this thread for a run."""
    with _guard:
        granted = not (is_full(company_id) or stopping.is_set())
        _threads_by_company[company_id] += granted
    try:
        yield granted
    finally:
        with _guard:
            _threads_by_company[company_id] -= granted


@contextmanager
def carrying(run: Run) -> Iterator[None]:
    token = run.lease_token
    assert token, "only a leased run can be carried"
    _carried[token] = run
    try:
        yield
    finally:
        del _carried[token]


def renew_carried() -> None:
    tokens_by_company = defaultdict(list)
    for token, run in _carried.copy().items():
        tokens_by_company[run.company_id].append(token)
    for company_id, tokens in tokens_by_company.items():
        with writing(company_id):
            now = timezone.now()
            running = Run.objects.filter(status=Run.Status.RUNNING, company=company_id)
            live = list(
                running.filter(lease_token__in=tokens, lease_expires_at__gt=now).values_list("id", flat=True)
            )
            Run.objects.filter(pk__in=live).update(lease_expires_at=now + lease())
            renew_leases(live, lease())


def keep_leases(until: threading.Event) -> None:
    """The life of a thread of its own, so that a slow step never costs a run its lease."""
    name = f"worker {socket.gethostname()}:{os.getpid()}"
    while not until.is_set():
        pause = min(settings.RUN_LEASE_SECONDS / 4, 5)
        try:
            renew_carried()
            report_alive(name)
            release_connection()
        except DatabaseError as error:
            log.warning("Could not renew leases: %s", error)
            connection.close()
            pause = 0.5
        until.wait(pause)
    with suppress(DatabaseError):
        Process.objects.filter(name=name).delete()
    connection.close()
