"""An agent with several live runs."""

import re
import threading
from datetime import timedelta

import pytest
from django.db import IntegrityError

from agents.actions.agents import update_agent
from agents.demo.model_server import call
from agents.models import Agent, Run
from agents.packages.exporting import export_package
from agents.scheduler.heartbeat import execute_run, start_run
from agents.scheduler.tick import tick
from company.access.queries import role_named
from company.actions.companies import set_paused
from company.models.lock import company_transaction
from tasks.actions.comments import add_comment
from tasks.models import InboxItem, Priority, Reason, Status
from tests.support.api import Api
from tests.support.cast import agent_of, fresh, work_until_quiet
from tests.support.promises import check_promises
from tests.support.visiting import errors_of, open_form, signed_in
from tests.support.waiting import wait_until


def start_all(agent):
    return list(iter(lambda: start_run(agent.company_id, agent.id), None))


def test_the_default_depends_on_the_kind_of_agent(acme):
    api, agents = Api.of(acme.owner), f"companies/{acme.company.id}/agents"
    built_in = api.post(agents, {"name": "A", "role": "engineer"})
    outside = api.post(agents, {"name": "B", "role": "engineer", "adapterType": "external"})
    assert (built_in["concurrency"], outside["concurrency"]) == (4, 1)
    assert api.patch(f"agents/{outside['id']}", {"concurrency": 8})["concurrency"] == 8
    assert "concurrency" in api.patch(f"agents/{outside['id']}", {"concurrency": 0}, status=400)["error"]


def test_the_admin_sets_it_and_a_package_keeps_it(acme):
    add = open_form(signed_in(acme.owner), "/admin/ACM/agents/agent/add/")
    for name, given in {"usual": "", "one": "1", "nine": "9"}.items():
        assert not errors_of(add(name=name, role=acme.engineer.role_id, concurrency=given))
    assert "concurrency" in errors_of(add(name="none", role=acme.engineer.role_id, concurrency="0"))
    stored = dict(Agent.objects.values_list("member__name", "concurrency"))
    assert (stored["usual"], stored["one"], stored["nine"]) == (4, 1, 9)
    texts = export_package(acme.owner)[1]
    said = [
        re.findall(r"concurrency: (\d+)", texts[f"agents/{name}/AGENTS.md"])
        for name in ("usual", "one", "nine")
    ]
    assert said == [[], ["1"], ["9"]]


def test_priority_decides_what_fills_the_slots_and_what_takes_a_free_one(acme):
    agent = acme.hire("Two", concurrency=2)
    priorities = [Priority.LOW, Priority.MEDIUM, Priority.CRITICAL, Priority.HIGH]
    low, medium, critical, high = (acme.issue(assignee=agent, priority=each) for each in priorities)
    first, second = start_all(agent)
    assert (first.issue, second.issue, fresh(agent).wake_at) == (critical, high, None)
    execute_run(second)
    # Its thread may die here, and the tick must still find the agent due.
    assert fresh(agent).wake_at
    assert [run.issue for run in start_all(agent)] == [medium]
    update_agent(acme.owner, agent=agent_of(agent), concurrency=3)
    assert fresh(agent).wake_at
    assert [run.issue for run in start_all(agent)] == [low]
    check_promises(acme.company)


def test_replies_start_beside_long_work_and_an_issue_has_one_run(acme):
    agent = acme.hire("One", concurrency=1)
    held, queued, other = acme.issue(assignee=agent), acme.issue(assignee=agent), acme.issue()
    start_all(agent)
    add_comment(acme.owner, issue=held, body="@One this reaches the run that holds it")
    add_comment(acme.owner, issue=queued, body="This can wait for the work")
    assert not start_all(agent)
    add_comment(acme.owner, issue=other, body="@One what do you think?")
    add_comment(acme.owner, issue=queued, body="@One when?")
    for issue in (other, queued):
        [reply] = start_all(agent)
        assert (reply.kind, reply.issue) == (Run.Kind.REPLY, issue)
        execute_run(reply)
    with pytest.raises(IntegrityError), company_transaction(acme.company.id):
        Run.objects.create(company=acme.company, agent_id=agent.id, issue=held, kind=Run.Kind.REPLY)


def test_a_web_service_never_gets_more_requests_than_it_takes(acme):
    agent = acme.hire("Service", concurrency=1)
    Agent.objects.filter(pk=agent.pk).update(adapter=Agent.Adapter.HTTP)
    acme.issue(assignee=agent)
    assert start_all(agent)
    add_comment(acme.owner, issue=acme.issue(), body="@Service hello")
    assert not start_all(agent)


def test_all_runs_come_back_after_a_pause_and_after_a_lost_worker(clock, acme):
    issues = [acme.issue(assignee=acme.engineer) for _ in range(5)]
    runs = start_all(acme.engineer)
    set_paused(acme.owner, paused=True)
    for run in runs[:2]:
        execute_run(run)
    clock.shift(timedelta(minutes=2))
    tick()
    assert [fresh(run).status for run in runs] == [Run.Status.PARKED] * 4
    set_paused(acme.owner, paused=False)
    work_until_quiet()
    assert [fresh(issue).status for issue in issues] == [Status.DONE] * 5
    assert Run.objects.count() == 5
    check_promises(acme.company)


def test_a_full_agent_is_not_stalled_and_leaves_its_roles_work_to_an_idle_one(clock, acme, settings):
    settings.RUN_LEASE_SECONDS = 10_000
    update_agent(acme.owner, agent=agent_of(acme.engineer), concurrency=1)
    for agent in [acme.engineer, *(acme.hire(f"Busy {n}", concurrency=1) for n in range(3))]:
        acme.issue(assignee=agent), acme.issue(assignee=agent)
        start_all(agent)
    idle = acme.hire("Idle")
    acme.issue(assignee=role_named(acme.owner, "engineer"))
    assert fresh(idle).wake_at
    clock.shift(timedelta(hours=2))
    tick()
    assert not InboxItem.objects.filter(reason=Reason.STALLED).exists()


def test_reported_spend_is_booked_on_the_run_that_it_belongs_to(acme):
    acme.issue(assignee=acme.engineer), acme.issue(assignee=acme.engineer)
    first, second = start_all(acme.engineer)
    path = f"companies/{acme.company.id}/cost-events"
    spend = {"agentId": str(acme.engineer.id), "model": "m", "costCents": 1}
    api = Api.of(acme.engineer)
    for run in (first, second):
        assert api.post(path, spend | {"issueId": str(run.issue_id)})["runId"] == str(run.id)
        as_run = Api.of(acme.engineer, **{"X-Paperclip-Run-Id": str(run.id)})
        assert as_run.post(path, spend)["runId"] == str(run.id)
    assert api.post(path, spend)["runId"] is None


@pytest.mark.long
def test_eight_issues_are_worked_on_and_reviewed_together(worker, acme, model):
    together = {False: threading.Barrier(8, timeout=50), True: threading.Barrier(8, timeout=50)}

    def script(prompt):
        together[prompt.is_reply].wait()
        return call("accept", note="Good.") if prompt.is_reply else call("finish", summary="Done.")

    model.script = script
    for agent in (acme.engineer, acme.ceo):
        update_agent(acme.owner, agent=agent_of(agent), concurrency=8)
    with company_transaction(acme.company.id):
        issues = [acme.issue(assignee=acme.engineer, reviewer=acme.ceo) for _ in range(8)]
    wait_until(lambda: all(fresh(issue).status == Status.DONE for issue in issues))
    assert Run.objects.count() == len(model.prompts) == 16
    check_promises(acme.company)
