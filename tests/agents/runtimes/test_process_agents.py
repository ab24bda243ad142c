import json
import sys
import threading
from importlib import import_module

import pytest
from django.conf import settings
from django.db import connection

from agents.actions.agents import create_agent
from agents.models import Charge, Run, Step
from agents.workspace import sandbox
from agents.workspace.lifecycle import workspace_of
from company.access.queries import live_keys, role_named
from company.core.errors import Forbidden, Malformed
from company.core.money import DOLLAR
from company.models import ApiKey, Budget, Company
from tasks.actions.approvals import decide
from tasks.actions.comments import add_comment
from tasks.actions.projects import create_project
from tasks.models import Approval, Status, Wait
from tasks.rules import limits
from tests.support.cast import fresh, work_until_quiet
from tests.support.programs import require_program
from tests.support.waiting import wait_until

PRELUDE = """
import json, os, sys, time, urllib.request
briefing, env = sys.stdin.read(), os.environ

def send(url, body):
    headers = {"Authorization": "Bearer " + env["PULSEBOARD_API_KEY"], "Content-Type": "application/json"}
    headers["Accept"] = "application/json, text/event-stream"
    return json.load(urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers)))

def tool(name, **arguments):
    params = {"name": name, "arguments": arguments}
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    print(send(env["PULSEBOARD_MCP_URL"], call)["result"]["content"][0]["text"])
"""
SPOKE = {"type": "assistant", "message": {"content": [{"type": "text", "text": "On it."}]}}


@pytest.fixture(autouse=True)
def _sandbox():
    require_program("bwrap")


@pytest.fixture
def board(transactional_db):
    """The worker answers a program's calls to the board in threads of its own."""
    # On a busy machine, the first call's imports would use up a short deadline.
    for module in (settings.ROOT_URLCONF, "agents.mcp_server.server"):
        import_module(module)


@pytest.fixture
def hire(acme, tmp_path):
    """Hires an agent whose program is this Python text, in a file outside its workspace."""

    def hire(source, *, fields=None, **config):
        program = tmp_path / "agent.py"
        program.write_text(f"#!{sys.executable}\n{PRELUDE}\n{source}")
        program.chmod(0o755)
        config = {"command": str(program), "readable": [sys.prefix]} | config
        return acme.hire("Program", adapter="process", adapter_config=config, **fields or {})

    return hire


def test_the_deadline_of_a_program_slows_while_it_waits_for_its_check(board, acme, hire):
    project = create_project(acme.owner, name="Shop", check_command="sleep 4")
    program = hire("tool('finish', summary='Done.')", timeoutSeconds=3)
    issue = acme.issue(assignee=program, project=project, reviewer=acme.owner.member)
    work_until_quiet()
    assert (fresh(issue).status, Run.objects.get().status) == (Status.IN_REVIEW, "succeeded"), trace()


def trace():
    return "\n".join(Step.objects.filter(kind="note").order_by("id").values_list("text", flat=True))


def result(cost, **fields):
    usage = {"input_tokens": 10, "cache_read_input_tokens": 5, "output_tokens": 3}
    event = {
        "type": "result",
        "subtype": "success",
        "is_error": False,
        "total_cost_usd": cost,
        "usage": usage,
    }
    return event | fields


def printing(*events):
    return "".join(f"print({json.dumps(event)!r}, flush=True)\n" for event in events)


def test_a_program_works_in_the_workspace_and_sees_nothing_else(board, acme, hire, monkeypatch):
    monkeypatch.setenv("CANARY", "the server's own")
    source = f"""
assert "ACM-1: Leave proof" in briefing and "CANARY" not in env
assert not os.path.exists({str(settings.HOME / "secret-key")!r})
print("keys:", env["PULSEBOARD_API_KEY"], env["SHOP_KEY"])
tool("finish", summary="Too early.")
open("proof.txt", "w").write(env["PULSEBOARD_ISSUE_ID"])
tool("finish", summary="Done.")
"""
    project = create_project(acme.owner, name="Shop", check_command="cat proof.txt")
    program = hire(source, env={"SHOP_KEY": "key-123456789"})
    issue = acme.issue("Leave proof", assignee=program, project=project, reviewer=acme.owner.member)
    work_until_quiet()
    assert (fresh(issue).status, Run.objects.get().status) == (Status.IN_REVIEW, "succeeded"), trace()
    assert [comment.body for comment in issue.comments.all()] == ["Done."]
    assert "keys: [secret] [secret]" in trace()
    assert "proof.txt: No such file" in trace()
    assert (ApiKey.objects.count(), live_keys().count()) == (1, 0)


def test_in_a_reply_it_answers_and_changes_only_a_copy_of_the_files(board, acme, hire):
    source = "open('new.txt', 'w').close(); tool('finish', summary=f'I see {os.listdir()}')"
    hire(source)
    issue = acme.issue()
    add_comment(acme.owner, issue=issue, body="@Program?")
    work_until_quiet()
    assert (issue.comments.latest("number").body, fresh(issue).status) == ("I see ['new.txt']", Status.TODO)
    assert not list(workspace_of(issue).root.rglob("new.txt"))


def test_a_program_that_only_returns_is_woken_a_few_times_and_then_escalated(acme):
    config = {"command": "sh", "args": ["-c", "echo Broken >&2; exit 3"]}
    issue = acme.issue(assignee=acme.hire("Program", adapter="process", adapter_config=config))
    work_until_quiet()
    assert trace().count("Broken\n[Exit status 3.]") == limits.LAPSES
    assert fresh(issue).assignee == acme.ceo


def test_a_command_that_cannot_start_goes_to_a_person(acme):
    issue = acme.issue(
        assignee=acme.hire("Program", adapter="process", adapter_config={"command": "no-such"})
    )
    work_until_quiet()
    assert fresh(issue).waits_on == acme.owner.member
    assert "no-such: not found" in fresh(issue).wait_reason


def test_with_no_sandbox_it_does_not_run_outside_a_trusted_project(acme, hire, monkeypatch):
    monkeypatch.setattr(sandbox, "fault", lambda: "None here.")
    issue = acme.issue(assignee=hire("print('ran')"))
    work_until_quiet()
    assert "No sandbox works" in fresh(issue).wait_reason
    assert "ran" not in trace()


def test_only_the_instances_owner_sets_a_command_and_none_sees_the_data(acme, hire):
    other = acme.person("Oleg", "owner")
    fields = {"name": "Program", "role": role_named(other, "engineer"), "adapter": "process"}
    with pytest.raises(Forbidden, match="instance"):
        create_agent(other, adapter_config={"preset": "codex"}, **fields)
    for config in ({"readable": [str(settings.HOME.parent)]}, {"signInFolder": str(settings.HOME)}):
        with pytest.raises(Malformed, match="Pulseboard's data"):
            hire("", **config)


def test_the_deadline_ends_it(acme, hire):
    issue = acme.issue(assignee=hire("time.sleep(600)", timeoutSeconds=1))
    work_until_quiet()
    assert "more than 1 seconds" in issue.comments.earliest("number").body


@pytest.mark.django_db(transaction=True)
def test_output_streams_and_the_stop_switch_ends_it_at_the_cost_of_its_cap(acme, hire):
    def pause_once_it_has_spoken():
        wait_until(lambda: "On it." in trace())
        Company.objects.update(paused=True)
        connection.close()

    acme.issue(assignee=hire(printing(SPOKE) + "time.sleep(600)", preset="claude-code"))
    threading.Thread(target=pause_once_it_has_spoken).start()
    work_until_quiet()
    assert (Run.objects.get().status, live_keys().count()) == ("parked", 0)
    assert Charge.objects.values_list("state", "amount").get() == ("estimate", 5 * DOLLAR)


def test_a_cost_that_is_both_reported_and_printed_is_booked_once(board, acme, hire):
    source = """
assert sys.argv[sys.argv.index("--max-budget-usd") + 1] == env["PULSEBOARD_MAX_COST_USD"] == "2.0"
cost = {"agentId": env["PULSEBOARD_AGENT_ID"], "provider": "anthropic", "model": "m", "costCents": 25}
send(f"{env['PULSEBOARD_API_URL']}/api/companies/{env['PULSEBOARD_COMPANY_ID']}/cost-events", cost)
tool("finish", summary="Done.")
"""
    program = hire(source + printing(SPOKE, result(0.75)), preset="claude-code", maxCostUsd=2)
    issue = acme.issue(assignee=program)
    work_until_quiet()
    budget = Budget.objects.get(pk=program.id)
    assert (budget.reserved, budget.spent, fresh(issue).cost) == (0, 0.75 * DOLLAR, 0.75 * DOLLAR), trace()


def test_a_presets_failure_is_put_off_and_its_cap_escalates(acme, hire, tmp_path):
    program = hire(printing(result(0, is_error=True, result="Overloaded")), preset="claude-code")
    put_off = acme.issue(assignee=program)
    work_until_quiet()
    assert (fresh(put_off).waits_for, fresh(put_off).cost) == (Wait.RETRY, 0)
    capped = result(5.5, is_error=True, subtype="error_max_budget_usd")
    (tmp_path / "agent.py").write_text(f"#!{sys.executable}\n{printing(capped)}")
    issue = acme.issue(assignee=program)
    work_until_quiet()
    assert "reached its cap of $5.00" in issue.comments.earliest("number").body
    assert Budget.objects.get(pk=program.id).spent == 5.5 * DOLLAR


def test_in_draft_mode_its_start_and_each_write_wait_for_a_person(board, acme, hire):
    source = "print('told' * ('is approved' in briefing)); tool('finish', summary='Done.')"
    issue = acme.issue(assignee=hire(source, fields={"draft_mode": True}))
    for asked in ("start_program", "finish"):
        work_until_quiet()
        approval = Approval.objects.get(status="pending")
        assert (approval.payload["tool"], fresh(issue).waits_for) == (asked, Wait.APPROVAL)
        decide(acme.owner, approval=approval, approved=True)
    work_until_quiet()
    assert (fresh(issue).status, Run.objects.count(), trace().count("told")) == (Status.DONE, 1, 1)
