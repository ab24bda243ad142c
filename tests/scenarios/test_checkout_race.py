"""One holder, whatever the concurrency."""

import multiprocessing
import os
from collections import Counter
from urllib.parse import urlsplit

import pytest
from django.db import connection

from company.models import Activity
from company.models.lock import company_transaction
from tasks.models import Issue, Tally
from tests.support.api import Api
from tests.support.claimants import claim_all

PROCESSES, CLAIMANTS, ISSUES = 4, 32, 200


def url_of_test_database():
    name = connection.settings_dict["NAME"]
    if connection.vendor == "sqlite":
        return f"sqlite:///{name}"
    return urlsplit(os.environ["DATABASE_URL"])._replace(path=f"/{name}").geturl()


@pytest.mark.long
@pytest.mark.both_engines
def test_32_claimants_in_4_processes_race_for_each_of_200_issues(transactional_db, acme):
    with company_transaction(acme.company.id):
        issues = [acme.issue().identifier for _ in range(ISSUES)]
        # Two keys for each agent, so that an agent also races against itself.
        agents = [acme.hire(f"Hand {number}", adapter="external") for number in range(CLAIMANTS // 2)]
        agent_of = {Api.of(agent).token: agent.id for agent in agents * 2}
    tokens, context = list(agent_of), multiprocessing.get_context("spawn")
    gate, results = context.Barrier(CLAIMANTS, timeout=120), context.Queue()
    processes = [
        context.Process(
            target=claim_all, args=(url_of_test_database(), tokens[n::PROCESSES], issues, gate, results)
        )
        for n in range(PROCESSES)
    ]
    try:
        for process in processes:
            process.start()
        statuses = dict(results.get() for _ in tokens)
    finally:
        for process in processes:
            process.kill()
            process.join()

    assignees = dict(Issue.objects.filter(status="in_progress").values_list("identifier", "assignee"))
    for place, issue in enumerate(issues):
        assert Counter(each[place] for each in statuses.values()) == {200: 1, 409: CLAIMANTS - 1}
        assert [agent_of[token] for token in tokens if statuses[token][place] == 200] == [assignees[issue]]
    assert Activity.objects.filter(verb="issue.moved").count() == ISSUES
    assert dict(Tally.objects.values_list("status", "issues")) == {"todo": 0, "in_progress": ISSUES}
