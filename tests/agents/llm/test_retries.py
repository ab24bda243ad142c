import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import timedelta
from itertools import pairwise

import pytest
from django.utils import timezone

from agents.actions.profiles import create_profile, retry_profile, update_profile
from agents.actions.runs import retry
from agents.demo.model_server import Raw, call
from agents.llm.client import complete
from agents.models import Charge, ModelProfile, Run, Step
from agents.runs import threads
from company.core.money import DOLLAR
from tasks.actions.handover import take_over
from tasks.models import InboxItem, Reason, Status, Wait
from tests.support.cast import fresh, work_until_quiet
from tests.support.faults import during_call, one_run
from tests.support.promises import check_promises

FINISH = call("finish", summary="Done.")


def failing(model, times, reply):
    return lambda prompt: reply if len(model.prompts) <= times else FINISH


def alerts():
    return list(InboxItem.objects.filter(reason=Reason.ALERT).order_by("id").values_list("text", flat=True))


def add_fallback(acme, model):
    prices = {"input_price": DOLLAR, "output_price": DOLLAR}
    spare = create_profile(acme.owner, name="Spare", model="openai/spare", api_base=model.url, **prices)
    update_profile(acme.owner, profile=acme.profile, fallback=spare)


def test_quick_retries_grow_and_failed_calls_cost_nothing(acme, model, naps):
    model.script = failing(model, 3, Raw(503))
    issue = acme.issue(assignee=acme.engineer)
    work_until_quiet()
    assert fresh(issue).status == Status.DONE
    assert len(naps) == 3 and all(later > sooner for sooner, later in pairwise(naps))
    assert Charge.objects.filter(amount__gt=0).count() == 1
    assert fresh(acme.profile).failures == 0


def test_retry_after_is_honoured(acme, model, naps):
    model.script = failing(model, 1, Raw(429, headers={"Retry-After": "7"}))
    acme.issue(assignee=acme.engineer)
    work_until_quiet()
    assert 7 <= naps[0] < 10


def test_a_long_retry_after_is_waited_out_without_a_thread(acme, model, naps):
    model.script = failing(model, 1, Raw(429, headers={"Retry-After": "600"}))
    acme.issue(assignee=acme.engineer)
    work_until_quiet()
    assert (naps, len(model.prompts)) == ([], 1)
    run = Run.objects.get()
    assert run.resume_at >= run.created_at + timedelta(minutes=10)


def test_the_fallback_gets_the_same_tools_and_a_person_hears_once(acme, model, naps):
    add_fallback(acme, model)
    model.script = lambda prompt: FINISH if prompt.body["model"] == "spare" else Raw(500)
    issues = [acme.issue(assignee=acme.engineer) for _ in range(3)]
    work_until_quiet()
    assert {fresh(issue).status for issue in issues} == {Status.DONE}
    assert model.prompts[4].body["model"] == "spare" and model.prompts[4].tools == model.prompts[0].tools
    assert sum("using Spare" in text for text in alerts()) == 1
    # The fifth failure opened the breaker, so the third issue went straight to the fallback.
    assert sum(prompt.body["model"] == "scripted" for prompt in model.prompts) == 5


@pytest.mark.parametrize("rescue", [retry, take_over])
def test_an_issue_is_put_off_three_times_and_then_a_person_gets_it(clock, acme, model, naps, rescue):
    model.script = lambda prompt: Raw(500, {"error": {"message": "The hamster is tired."}})
    issue = acme.issue(assignee=acme.engineer)
    for minutes in (1, 5, 15):
        work_until_quiet()
        assert (fresh(issue).holder, fresh(issue).waits_for) == (None, Wait.RETRY)
        assert round((fresh(acme.engineer).wake_at - timezone.now()) / timedelta(minutes=1)) == minutes
        check_promises(acme.company)
        clock.shift(timedelta(minutes=minutes))
    work_until_quiet()
    assert (fresh(issue).waits_for, fresh(issue).waits_on) == (Wait.RESCUE, acme.owner.member)
    assert "hamster" in fresh(issue).wait_reason
    model.script = lambda prompt: FINISH
    clock.shift(timedelta(minutes=1))
    rescue(acme.owner, issue=issue)
    work_until_quiet()
    expected = (acme.engineer, Status.DONE) if rescue is retry else (acme.owner.member, Status.TODO)
    assert (fresh(issue).assignee, fresh(issue).status) == expected


def test_an_open_breaker_lets_one_probe_through_and_closes_on_success(clock, acme, model, naps):
    model.script = lambda prompt: Raw(502)
    issues = [acme.issue(assignee=agent) for agent in (acme.engineer, acme.analyst, acme.ceo)]
    work_until_quiet()
    assert len(model.prompts) == 5 and "keeps failing" in alerts()[0]
    clock.shift(timedelta(seconds=61))
    work_until_quiet()
    assert len(model.prompts) == 6
    model.script = lambda prompt: FINISH
    clock.shift(timedelta(minutes=6))
    work_until_quiet()
    assert {fresh(issue).status for issue in issues} == {Status.DONE}
    assert fresh(acme.profile).open_until is None


@pytest.mark.parametrize("waited", [60, 0])
def test_runs_that_did_not_get_the_probe_go_on_as_soon_as_it_succeeds(
    clock, acme, model, naps, monkeypatch, waited
):
    model.script = lambda prompt: Raw(502)
    issues = [acme.issue(assignee=agent) for agent in (acme.engineer, acme.analyst)]
    work_until_quiet()
    model.script = lambda prompt: FINISH
    clock.shift(timedelta(seconds=31 + waited))
    issues.append(acme.issue(assignee=acme.ceo))
    deferrals = []

    def others_try():
        deferrals.extend(one_run(agent).deferrals for agent in (acme.engineer, acme.analyst))

    during_call(monkeypatch, others_try if waited else lambda: None)
    one_run(acme.ceo)
    work_until_quiet()
    assert {fresh(issue).status for issue in issues} == {Status.DONE}
    assert deferrals == ([1, 1] if waited else [])


@pytest.mark.parametrize(
    "reply",
    [
        Raw(401, {"error": {"message": "Incorrect API key provided: sk-very-secret-key"}}),
        Raw(429, {"error": {"message": "You exceeded your current quota.", "code": "insufficient_quota"}}),
        Raw(402, {"error": {"message": "Insufficient credits."}}),
    ],
)
def test_a_bad_key_or_an_empty_account_is_one_incident_and_no_retry(acme, model, naps, reply):
    update_profile(acme.owner, profile=acme.profile, api_key="sk-very-secret-key")
    model.script = lambda prompt: reply
    issues = [acme.issue(assignee=agent) for agent in (acme.engineer, acme.analyst, acme.ceo)]
    work_until_quiet()
    assert (len(model.prompts), len(alerts()), naps) == (1, 1, [])
    assert model.prompts[0].headers["authorization"] == "Bearer sk-very-secret-key"
    assert "sk-very-secret-key" not in str(
        [alerts(), list(Step.objects.values()), list(Run.objects.values())]
    )
    assert {fresh(issue).waits_for for issue in issues} == {Wait.MODEL}
    model.script = lambda prompt: FINISH
    retry_profile(acme.owner, profile=acme.profile)
    work_until_quiet()
    assert {fresh(issue).status for issue in issues} == {Status.DONE}


def test_one_moderated_prompt_stops_only_its_own_issue(acme, model, naps):
    model.script = failing(
        model, 1, Raw(403, {"error": {"message": "Your input was flagged by moderation."}})
    )
    first, second = acme.issue(assignee=acme.engineer), acme.issue(assignee=acme.engineer)
    work_until_quiet()
    assert (fresh(first).waits_for, fresh(second).status, naps) == (Wait.RESCUE, Status.DONE, [])


def test_the_servers_own_key_is_never_sent_to_a_custom_address(acme, model, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-from-the-environment")
    acme.issue(assignee=acme.engineer)
    work_until_quiet()
    assert "sk-from-the-environment" not in str(model.prompts[0].headers)


@pytest.mark.parametrize("fault", ["timeout", "dropped"])
def test_a_call_whose_outcome_is_unknown_is_charged_as_an_estimate(acme, model, naps, fault):
    def script(prompt):
        if len(model.prompts) > 1:
            return FINISH
        time.sleep(2.5 if fault == "timeout" else 0)
        return Raw(0)

    model.script = script
    update_profile(acme.owner, profile=acme.profile, timeout_seconds=2)
    issue = acme.issue(assignee=acme.engineer)
    work_until_quiet()
    first = Charge.objects.earliest("created_at")
    assert (first.state, first.amount, fresh(issue).status) == ("estimate", first.reserved, Status.DONE)


def test_a_refused_connection_costs_nothing(acme, model, naps):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        update_profile(
            acme.owner, profile=acme.profile, api_base=f"http://127.0.0.1:{unheard.getsockname()[1]}"
        )
        issue = acme.issue(assignee=acme.engineer)
        work_until_quiet()
    assert (fresh(issue).waits_for, fresh(issue).cost, len(naps)) == (Wait.RETRY, 0, 3)


def test_a_redirect_is_not_followed(acme, model, naps):
    model.script = lambda prompt: Raw(307, headers={"Location": f"{model.url}/elsewhere"})
    issue = acme.issue(assignee=acme.engineer)
    work_until_quiet()
    assert (len(model.prompts), fresh(issue).waits_for) == (1, Wait.RESCUE)


@pytest.mark.parametrize("name", ["openai/scripted", "mistral/scripted"])
def test_more_than_a_hundred_calls_can_wait_at_once(model, name):
    all_have_arrived = threading.Barrier(105, timeout=60)
    model.script = lambda prompt: f"Number {all_have_arrived.wait()}"
    options = {"model": name, "api_base": model.url, "api_key": "none", "timeout": 90}

    def ask(_):
        return complete(ModelProfile(model=name), [{"role": "user", "content": "Hi"}], [], **options).text

    with ThreadPoolExecutor(105) as pool:
        assert len(set(pool.map(ask, range(105)))) == 105


def test_one_company_cannot_take_all_the_threads(acme, outsider, settings):
    settings.CELERY_WORKER_CONCURRENCY = 10
    with ExitStack() as stack:
        ours = [stack.enter_context(threads.for_runs.take(acme.company.id)) for _ in range(10)]
        theirs = [stack.enter_context(threads.for_runs.take(outsider.company_id)) for _ in range(10)]
    assert (sum(ours), sum(theirs)) == (8, 1)
