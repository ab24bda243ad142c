import psycopg
import pytest
from django.db import DataError, IntegrityError, OperationalError, connection, transaction

from company.db.postgres import base, statements
from company.db.rows import append, store
from company.db.statements import execute
from company.models import Activity, Company
from company.models.lock import company_transaction
from tests.support.api import Api
from tests.support.servers import ON_POSTGRES

pytestmark = [
    pytest.mark.skipif(not ON_POSTGRES, reason="It needs PostgreSQL."),
    pytest.mark.django_db(transaction=True),
]


def name_of(company):
    return Company.objects.get(pk=company.pk).name


def fail_later():
    execute(connection, "SELECT 1 / %s", [0])


def test_a_pending_write_is_seen_by_the_next_read_and_kept_by_the_commit(outsider):
    company = outsider.company
    with transaction.atomic():
        store(company, name="First")
        assert name_of(company) == "First"
        store(company, name="Second")
        company.refresh_from_db()
        assert company.name == "Second"
        store(company, name="Third")
    assert name_of(company) == "Third"


def test_a_rollback_drops_what_is_pending(outsider):
    with pytest.raises(KeyError), transaction.atomic():
        store(outsider.company, name="Never")
        raise KeyError
    with transaction.atomic():
        store(outsider.company, description="Later")
    assert name_of(outsider.company) == "Other"


def test_a_failure_on_the_way_to_the_commit_keeps_nothing(outsider):
    sent = []
    with pytest.raises(DataError), transaction.atomic():
        store(outsider.company, name="Never")
        transaction.on_commit(lambda: sent.append("job"))
        fail_later()
    assert (name_of(outsider.company), sent) == ("Other", [])


def test_a_failure_is_raised_by_the_block_that_caused_it(outsider):
    with transaction.atomic():
        store(outsider.company, name="Kept")
        with pytest.raises(DataError), transaction.atomic():
            store(outsider.company, name="Undone")
            fail_later()
        with pytest.raises(KeyError), transaction.atomic():
            fail_later()
            raise KeyError
    assert name_of(outsider.company) == "Kept"

    with pytest.raises(DataError), transaction.atomic():
        fail_later()
        with transaction.atomic():
            pytest.fail("The outer block's failure got past a savepoint.")


def test_a_deferred_constraint_is_heard_outside_a_transaction_too(outsider):
    for _ in ("unprepared", "prepared"):
        with pytest.raises(IntegrityError):
            append(Activity(company=outsider.company, actor_id=outsider.company_id))


def test_a_statement_behind_a_failure_is_prepared_the_next_time():
    with pytest.raises(DataError), transaction.atomic():
        fail_later()
        execute(connection, "SELECT 'behind'", [])
    assert execute(connection, "SELECT 'behind'", []).rows == [("behind",)]


def test_statements_past_the_limit_still_run(monkeypatch):
    monkeypatch.setattr(statements, "MOST_PER_CONNECTION", 0)
    with transaction.atomic():
        results = [execute(connection, f"SELECT {n % 2} + %s::int", [n]) for n in range(4)]
    assert [result.rows for result in results] == [[(0,)], [(2,)], [(2,)], [(4,)]]


def test_long_requests_and_long_answers_do_not_wait_for_each_other():
    text = "é" * 2**21
    with transaction.atomic():
        results = [execute(connection, "SELECT %s::text", [text]) for _ in range(8)]
    assert all(result.rows == [(text,)] for result in results)


def test_a_connection_that_is_lost_midway_raises_and_is_replaced(outsider):
    with pytest.raises(OperationalError), transaction.atomic():
        store(outsider.company, name="Never")
        execute(connection, "SELECT pg_terminate_backend(pg_backend_pid())", [])
    assert name_of(outsider.company) == "Other"


def test_the_companys_lock_is_held_before_anything_is_read(outsider):
    other = psycopg.connect(**connection.get_connection_params())
    with other, company_transaction(outsider.company_id), pytest.raises(psycopg.errors.LockNotAvailable):
        other.execute("SELECT FROM company_revision FOR UPDATE NOWAIT")


def test_writes_make_few_round_trips_under_the_lock(acme, monkeypatch):
    api, trips, send = Api.of(acme.owner), [], base.send
    issue, issues = acme.issue(), f"companies/{acme.company.id}/issues"
    api.post(f"issues/{acme.issue()}/checkout", status=200)
    monkeypatch.setattr(base, "send", lambda *batch: trips.append(not connection.autocommit) or send(*batch))

    def under_lock(path, body, status):
        trips.clear()
        api.post(path, body, status=status)
        return sum(trips)

    assert under_lock(f"issues/{issue}/comments", {"body": "Noted."}, 201) == 2
    assert under_lock(issues, {"title": "New"}, 201) == 4
    assert under_lock(f"issues/{issue}/checkout", {}, 200) == 3
