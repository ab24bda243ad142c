import hmac
import json
import socket
import threading
from base64 import b64decode, b64encode

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from django.core import serializers
from django.db import connection

from agents.actions.agents import create_agent, update_agent
from agents.core import background, turns
from agents.core.meter import counted_seconds
from agents.demo.model_server import ModelServer, Raw
from agents.llm import retries
from agents.models import Agent, Run, Step
from agents.runs.live import fenced_actor
from agents.runs.outcomes import resume_parked
from agents.spend.reported import report_cost
from agents.workspace.completion import check_work
from company.access.queries import role_named
from company.core.errors import Forbidden, Malformed
from company.core.money import DOLLAR
from company.models import Activity, Budget, Company, Secret
from tasks.actions.comments import add_comment
from tasks.actions.finishing import finish
from tasks.actions.projects import create_project
from tasks.models import Issue, Status, Wait
from tasks.queries import open_items
from tasks.rules import limits
from tests.support.cast import agent_of, fresh, work_until_quiet
from tests.support.waiting import wait_until
from tests.support.workspaces import require_sandbox

OK = Raw(200, {"ok": True})
SECRET = "whsec_" + b64encode(b"sixteen byte key").decode()


@pytest.fixture(autouse=True)
def _no_pauses(monkeypatch):
    monkeypatch.setattr(retries, "QUICK_DELAYS", (0, 0, 0))
    monkeypatch.setattr(background, "POLL_SECONDS", 0.02)


@pytest.fixture
def service():
    """A web service that answers as `service.script` says, and keeps the calls in `service.prompts`."""
    with ModelServer(lambda call: OK) as server:
        server.release = threading.Event()
        yield server
        server.release.set()


def hire(acme, service, **config):
    return acme.hire("Remote", adapter="http", adapter_config={"url": service.url, **config})


def working(work, answer=OK):
    """A service that acts on the board as the run that called it."""

    def script(call):
        run = Run.objects.get(pk=call.body["runId"])
        work(fenced_actor(run), run.issue)
        connection.close()
        return answer

    return script


def finishing(actor, issue):
    finish(actor, issue=issue, summary="Done.")


def signed_content(call):
    body = json.dumps(call.body, separators=(",", ":"))
    return f"{call.headers['webhook-id']}.{call.headers['webhook-timestamp']}.{body}".encode()


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("answer", [OK, Raw(500)], ids=["answers", "fails afterwards"])
def test_the_service_finishes_the_issue_that_was_checked_out_for_it(acme, service, answer):
    remote, service.script = hire(acme, service), working(finishing, answer)
    issue = acme.issue(assignee=remote)
    work_until_quiet()
    run, [call] = Run.objects.get(), service.prompts
    assert (fresh(issue).status, run.status) == (Status.DONE, "succeeded")
    assert (call.body["agentId"], call.body["runId"]) == (str(remote.id), str(run.id))
    assert call.body["context"].items() >= {"issueId": str(issue.id), "wakeReason": "assigned"}.items()


@pytest.mark.django_db(transaction=True)
def test_the_deadline_slows_while_the_check_waits_for_its_turn(acme, service, monkeypatch):
    require_sandbox()
    waits = []

    def two_seconds_a_look(passed, *, is_held_up):
        """Only the wait for the turn takes any time, and that is twice the limit."""
        if not is_held_up or len(waits) == 3:
            return 0
        waits.append(2)
        return counted_seconds(2, is_held_up=True)

    def finish_on_a_full_machine(actor, issue):
        with turns.turn_for(None) as other:

            def make_room():
                wait_until(lambda: len(waits) == 3)
                # The queue moves when a command reports.
                other.note(0, is_busy=False)

            monkeypatch.setattr(turns, "_has_room", lambda company_id: len(waits) == 3)
            background.in_background(make_room)
            check_work(actor, issue.id)
        finishing(actor, issue)

    monkeypatch.setattr(background, "counted_seconds", two_seconds_a_look)
    project = create_project(acme.owner, name="Shop", check_command="true")
    remote, service.script = hire(acme, service, timeoutSeconds=3), working(finish_on_a_full_machine)
    issue = acme.issue(assignee=remote, project=project, reviewer=acme.owner.member)
    work_until_quiet()
    assert (fresh(issue).status, Run.objects.get().status) == (Status.IN_REVIEW, "succeeded")


def test_a_mention_is_one_call_that_the_public_key_verifies(acme, service):
    remote = hire(acme, service)
    comment = add_comment(acme.owner, issue=acme.issue(), body="@Remote, a question.")
    work_until_quiet()
    [call] = service.prompts
    assert call.body["context"]["wakeCommentId"] == str(comment.id)
    assert not open_items(remote).exists()
    key = b64decode(agent_of(remote).adapter_config["publicKey"].removeprefix("whpk_"))
    scheme, signature = call.headers["webhook-signature"].split(",")
    assert scheme == "v1a"
    Ed25519PublicKey.from_public_bytes(key).verify(b64decode(signature), signed_content(call))


def test_secrets_are_sent_but_never_stored_in_the_clear(acme, service):
    headers = {"Authorization": "Bearer canary-token", "X-Stage": "production"}
    remote = hire(acme, service, secret=SECRET, headers=headers)
    service.script = lambda call: Raw(200, {"echo": call.headers["authorization"]})
    comment = add_comment(acme.owner, issue=acme.issue(), body="@Remote, is production up?")
    work_until_quiet()
    [call] = service.prompts
    signature = b64encode(hmac.digest(b"sixteen byte key", signed_content(call), "sha256")).decode()
    assert call.headers["webhook-signature"] == f"v1,{signature}"
    assert (call.headers["authorization"], call.headers["x-stage"]) == tuple(headers.values())
    rows = [row for kind in (Agent, Secret, Activity, Step) for row in kind.objects.all()]
    stored = serializers.serialize("json", rows)
    assert not any(value in stored for value in (SECRET, "canary-token", "production"))
    assert agent_of(remote).adapter_config["headers"] == dict.fromkeys(headers, "[secret]")
    assert "production" in comment.body


def test_a_stored_header_is_kept_but_never_sent_to_a_new_address(acme, service):
    agent = agent_of(hire(acme, service, headers={"X-Key": "canary-token"}))
    with pytest.raises(Malformed, match="new address"):
        update_agent(
            acme.owner, agent=agent, adapter_config=agent.adapter_config | {"url": f"{service.url}2"}
        )
    update_agent(acme.owner, agent=agent, adapter_config=agent.adapter_config | {"timeoutSeconds": 60})
    add_comment(acme.owner, issue=acme.issue(), body="@Remote")
    work_until_quiet()
    assert service.prompts[0].headers["x-key"] == "canary-token"
    update_agent(acme.owner, agent=agent, adapter="external")
    assert not Secret.objects.filter(name__startswith=str(agent.pk)).exists()


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"url": None}, "adapterConfig.url"),
        ({"url": "ftp://127.0.0.1"}, "http or https"),
        ({"url": "http://me:word@127.0.0.1"}, "password"),
        ({"headers": {"X-A": "one\r\nX-B: two"}}, "adapterConfig.headers.X-A"),
        ({"headers": {"Webhook-Id": "1"}}, "sets the header"),
        ({"secret": "whsec_%%%%"}, "base64"),
        ({"timeoutSeconds": 0}, "timeoutSeconds"),
        ({"maxCostUsd": float("nan")}, "maxCostUsd"),
    ],
)
def test_a_bad_config_is_refused_with_its_cause(acme, service, config, cause):
    with pytest.raises(Malformed, match=cause):
        hire(acme, service, **config)


def test_only_the_instances_owner_may_name_a_private_address(acme, service, monkeypatch):
    other, lookup = acme.person("Oleg", "owner"), socket.getaddrinfo
    fields = {"name": "Remote", "role": role_named(other, "engineer"), "adapter": "http"}
    config = {"url": service.url.replace("127.0.0.1", "localhost"), "mayBePrivate": True}
    with pytest.raises(Forbidden):
        create_agent(other, adapter_config=config, **fields)
    # The name looks public when it is saved, and points at this machine when it is called.
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: [(2, 1, 6, "", ("93.184.216.34", 0))])
    remote = create_agent(other, adapter_config=config, **fields).member
    monkeypatch.setattr(socket, "getaddrinfo", lookup)
    acme.issue(assignee=remote)
    work_until_quiet()
    assert not service.prompts
    assert "private address" in Run.objects.get().reason


def test_a_service_that_only_returns_is_woken_a_few_times(acme, service):
    issue = acme.issue(assignee=hire(acme, service))
    work_until_quiet()
    assert len(service.prompts) == limits.LAPSES
    assert fresh(issue).assignee == acme.ceo


@pytest.mark.parametrize("failure", [Raw(503), Raw(0)], ids=["overloaded", "hangs up"])
def test_failures_climb_the_ladder_to_a_person(acme, service, failure):
    service.script = lambda call: failure
    issue = acme.issue(assignee=hire(acme, service))
    for round_ in range(1, 4):
        work_until_quiet()
        assert (len(service.prompts), fresh(issue).waits_for) == (4 * round_, Wait.RETRY)
        resume_parked(Run.objects.all())
    work_until_quiet()
    assert (Run.objects.get().status, fresh(issue).waits_on) == ("failed", acme.owner.member)
    assert len({call.headers["webhook-id"] for call in service.prompts}) == 1


@pytest.mark.parametrize("status", [307, 401])
def test_a_refusal_or_a_redirect_goes_straight_to_a_person(acme, service, status):
    service.script = lambda call: Raw(status, headers={"Location": service.url})
    issue = acme.issue(assignee=hire(acme, service))
    work_until_quiet()
    assert len(service.prompts) == 1
    assert f"answered {status}" in fresh(issue).wait_reason


def test_the_deadline_ends_the_request_and_escalates(acme, service):
    service.script = lambda call: service.release.wait() and OK
    issue = acme.issue(assignee=hire(acme, service, timeoutSeconds=1))
    work_until_quiet()
    assert Run.objects.get(agent__adapter="http").outcome == "limit"
    assert "within 1 seconds" in issue.comments.earliest("number").body


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("finished", [False, True])
def test_the_stop_switch_ends_the_request(acme, service, finished):
    def pause(actor, issue):
        if finished:
            finishing(actor, issue)
        Company.objects.update(paused=True)
        connection.close()
        service.release.wait()

    service.script = working(pause)
    acme.issue(assignee=hire(acme, service))
    work_until_quiet()
    expected = ("succeeded", Status.DONE) if finished else ("parked", Status.IN_PROGRESS)
    assert (Run.objects.get().status, Issue.objects.get().status) == expected


@pytest.mark.django_db(transaction=True)
def test_the_cap_is_reserved_and_the_reported_cost_is_booked_once(acme, service):
    reserved = []

    def spend(actor, issue):
        reserved.append(Budget.objects.get(pk=actor.member.id).reserved)
        report_cost(actor, agent=actor.member, amount=DOLLAR, model_name="theirs")
        finishing(actor, issue)

    remote, service.script = hire(acme, service, maxCostUsd=3), working(spend)
    acme.issue(assignee=remote)
    work_until_quiet()
    budget = Budget.objects.get(pk=remote.id)
    assert reserved == [3 * DOLLAR]
    assert (budget.reserved, budget.spent, Run.objects.get().cost) == (0, DOLLAR, DOLLAR)


def test_a_cap_that_the_budget_cannot_cover_starts_nothing(acme, service):
    issue = acme.issue(assignee=hire(acme, service, maxCostUsd=500))
    work_until_quiet()
    assert (service.prompts, fresh(issue).waits_for) == ([], Wait.BUDGET)
