from tests.support.cast import fresh
from tests.support.running import instance, worker  # noqa: F401
from tests.support.waiting import wait_until


def test_a_worker_in_this_process_does_assigned_work(worker, acme):  # noqa: F811
    issue = acme.issue(assignee=acme.analyst)
    wait_until(lambda: fresh(issue).status == "done")
