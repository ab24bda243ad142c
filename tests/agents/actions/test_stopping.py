import re

import pytest

from agents.actions.runs import retry, stop_run
from agents.llm import requests
from agents.llm.errors import CallError, ErrorKind
from agents.models import Run, Step
from agents.scheduler.heartbeat import execute_run, start_run
from agents.scheduler.recovery import recover
from tasks.actions.comments import add_comment
from tasks.actions.editing import update_issue
from tasks.actions.handover import take_over
from tasks.models import Status
from tests.support.cast import fresh, work_until_quiet
from tests.support.faults import during_call
from tests.support.visiting import signed_in, words


@pytest.mark.parametrize("how", ["stop", "cancel", "take over"])
def test_saying_stop_and_then_stopping_starts_no_new_run(acme, model, how):
    issue = acme.issue(assignee=acme.analyst)
    run = start_run(acme.company.id, acme.analyst.id)
    add_comment(acme.owner, issue=issue, body="Please stop")
    if how == "stop":
        stop_run(acme.owner, run=fresh(run))
    elif how == "cancel":
        update_issue(acme.owner, issue=issue, status=Status.CANCELLED)
    else:
        take_over(acme.owner, issue=issue)
    execute_run(run)
    work_until_quiet()
    assert (Run.objects.count(), model.prompts) == (1, [])
    if how == "stop":
        retry(acme.owner, issue=issue)
        work_until_quiet()
        assert "Please stop" in model.prompts[0].text


@pytest.mark.parametrize("how", ["stop", "cancel", "lose the worker"])
def test_the_steps_of_an_interrupted_run_add_up_to_its_cost(acme, monkeypatch, how):
    issue = acme.issue(assignee=acme.analyst)

    def interrupt():
        run = Run.objects.get()
        if how == "stop":
            stop_run(acme.owner, run=run)
        elif how == "cancel":
            update_issue(acme.owner, issue=issue, status=Status.CANCELLED)
        else:
            recover(run, run.lease_token, "Its worker stopped answering.")

    during_call(monkeypatch, interrupt)
    work_until_quiet()
    run = Run.objects.get()
    assert sum(run.steps.values_list("cost", flat=True)) == run.cost > 0
    page = words(signed_in(acme.owner).get(f"/ACM/runs/{run.id}"))
    assert page.count("A call was cut short") == 1 and re.search(r"\d\d:\d\d:\d\d UTC", page)


def test_a_call_that_a_stop_breaks_off_is_listed_at_its_worst_case(acme, monkeypatch):
    def complete(*args, **options):
        stop_run(acme.owner, run=Run.objects.get())
        raise CallError(ErrorKind.STOPPED, "It was stopped.", maybe_billed=True)

    monkeypatch.setattr(requests, "complete", complete)
    acme.issue(assignee=acme.analyst)
    work_until_quiet()
    last = Step.objects.latest("number")
    assert last.cost == Run.objects.get().cost > 0 and "worst case" in last.text
