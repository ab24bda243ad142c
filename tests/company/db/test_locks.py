import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, transaction

from company.access.network import is_public
from company.db.transactions import in_transaction
from company.models import Company
from company.models.lock import company_transaction
from tasks.actions.creating import create_issue
from tasks.models import Reason
from tasks.text.markdown import render
from tests.support.api import Api
from tests.support.servers import ON_POSTGRES
from tests.support.visiting import signed_in
from tests.support.waiting import wait_until

LONG_COMMENT = "A *long* report, with `@CEO` in code.\n\n" * 100 + "Over to @Analyst."


@pytest.mark.parametrize(
    "slow",
    [lambda: is_public("http://127.0.0.1"), lambda: subprocess.run("true"), lambda: render("a" * 999)],
)
def test_the_guard_notices_slow_work_under_a_lock(acme, slow_under_lock, slow):
    with company_transaction(acme.company.id):
        slow()
    assert slow_under_lock.pop()


def test_a_long_comment_is_parsed_outside_the_lock_and_its_mention_counts_once(acme):
    issue, api = acme.issue(), Api.of(acme.owner, **{"Idempotency-Key": "one"})
    api.post(f"issues/{issue}/comments", {"body": LONG_COMMENT})
    api.patch(f"issues/{issue}", {"status": "cancelled", "comment": LONG_COMMENT})
    signed_in(acme.owner).post(f"/ACM/issues/{issue}/comments", {"body": LONG_COMMENT})
    assert acme.analyst.inbox.filter(reason=Reason.MENTION).count() == issue.comments.count() == 3
    assert not acme.ceo.inbox.exists()


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("models", {"model": "openai/gpt-4o", "apiKey": "k", "apiBase": "https://a.example"}),
        ("agents", {"role": "analyst", "adapterType": "http", "adapterConfig": {"url": "https://a.example"}}),
        ("mcp-servers", {"url": "https://a.example"}),
    ],
)
def test_a_name_is_looked_up_outside_the_lock(outsider, monkeypatch, path, body):
    locked = []
    found = [(socket.AF_INET, socket.SOCK_STREAM, 6, "", ("127.0.0.1", 0))]
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: locked.append(in_transaction()) or found)
    Api.of(outsider).post(f"companies/{outsider.company_id}/{path}", {"name": "mine", **body}, status=403)
    assert locked == [False]


def in_own_connection(work):
    try:
        return work()
    finally:
        connection.close()


def test_the_next_writer_need_not_wait_for_the_broker(transactional_db, acme):
    with ThreadPoolExecutor(1) as other, company_transaction(acme.company.id):
        transaction.on_commit(lambda: other.submit(in_own_connection, acme.issue).result(timeout=10))
    assert acme.company.issues.count() == 1


@pytest.mark.skipif(not ON_POSTGRES, reason="SQLite has no pool")
def test_one_companys_waiting_threads_leave_connections_for_the_others(transactional_db, acme, outsider):
    started = []

    def write():
        # As a request does, it has taken a connection before it asks for the lock.
        started.append(Company.objects.count())
        with company_transaction(acme.company.id):
            return threading.get_ident()

    with ThreadPoolExecutor(41) as crowd:
        with company_transaction(acme.company.id):
            waiting = [crowd.submit(in_own_connection, write) for _ in range(40)]
            wait_until(lambda: len(started) == 40, 8)
            crowd.submit(in_own_connection, lambda: create_issue(outsider, title="Mine")).result(timeout=8)
            assert not any(each.done() for each in waiting)
        assert len({each.result() for each in waiting}) == 40


@pytest.mark.skipif(not ON_POSTGRES, reason="SQLite has no pool")
def test_the_pool_lends_its_latest_connection_first(transactional_db):
    def server_process():
        connection.ensure_connection()
        return connection.connection.info.backend_pid

    with connection.pool.connection(), connection.pool.connection():
        first = server_process()
    connection.close()
    assert server_process() == first
