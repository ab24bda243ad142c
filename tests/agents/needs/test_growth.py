"""What needs a person is counted on every page, so its cost must not follow the company's history."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from agents.models import Run
from agents.needs.digest import digest_for
from company.jobs import refresh_statistics
from tests.support.crowd import add_issues
from tests.support.visiting import signed_in

pytestmark = pytest.mark.skipif(connection.vendor != "sqlite", reason="Counts SQLite's instructions")


@pytest.fixture
def statistics(db):
    yield refresh_statistics
    # The connection would keep them after the rollback.
    connection.cursor().execute("DELETE FROM sqlite_stat1").execute("ANALYZE sqlite_schema")


def instructions(work):
    """In hundreds."""
    counted = []
    connection.connection.set_progress_handler(lambda: counted.append(1), 100)
    try:
        work()
    finally:
        connection.connection.set_progress_handler(None, 0)
    return len(counted)


def test_pages_do_not_read_the_runs_that_ended_long_ago(acme, statistics):
    issue, browser = acme.issue(), signed_in(acme.owner)
    add_issues(acme, 1500, like=issue)
    ended = {"company": acme.company, "agent_id": acme.engineer.id, "issue": issue, "kind": "work"}
    ended |= {"status": Run.Status.SUCCEEDED, "finished_at": timezone.now()}

    def visit():
        assert [browser.get(f"/ACM/{page}").status_code for page in ("", "inbox", "costs")] == [200] * 3

    def cost_with(more_runs):
        Run.objects.bulk_create(Run(**ended) for _ in range(more_runs))
        statistics()
        visit()
        return instructions(visit)

    small, large = cost_with(3000), cost_with(3000)
    assert large < small * 1.1


def test_the_digest_counts_ended_issues_from_an_index_alone(acme, statistics):
    add_issues(acme, 1500, like=acme.issue())
    statistics()
    with CaptureQueriesContext(connection) as queries:
        assert digest_for(acme.owner).done_count > 100
    [counting] = [query["sql"] for query in queries if "COUNT(*)" in query["sql"]]
    assert "COVERING INDEX" in str(connection.cursor().execute(f"EXPLAIN QUERY PLAN {counting}").fetchall())
