"""Any agent that speaks ACP: its steps, its permissions, its news and its sessions."""

import json
import threading
from datetime import timedelta
from pathlib import Path

import pytest
import time_machine
from django.db import connection
from django.utils import timezone

from agents.actions.agents import update_agent
from agents.adapters.presets import CODING_AGENTS
from agents.models import Run, Step
from agents.workspace.lifecycle import workspace_of
from company.access import token_files
from tasks.actions.approvals import decide
from tasks.actions.comments import add_comment
from tasks.actions.finishing import request_changes
from tasks.actions.projects import create_project
from tasks.models import Approval, Status, Wait
from tests.support.cast import agent_of, fresh, work_until_quiet
from tests.support.repositories import commit_files
from tests.support.waiting import wait_until
from tests.support.workspaces import accept_and_merge, accepted_names, require_sandbox

pytestmark = pytest.mark.django_db(transaction=True)
FINISH = ["tool", "finish", {"summary": "Done."}]
AGENT = Path(__file__).parents[2] / "support" / "acp_agent.py"


@pytest.fixture
def hire(acme, tmp_path):
    require_sandbox()

    def hire(*turns, name="Coder", preset="acp", env=None, **fields):
        (script := tmp_path / f"{name}.json").write_text(json.dumps(turns))
        config = {"preset": preset, "command": str(AGENT), "args": [str(script)], "env": env or {}}
        return acme.hire(name, adapter="process", adapter_config=config, **fields)

    return hire


def texts(kind, **filters):
    return list(Step.objects.filter(kind=kind, **filters).order_by("id").values_list("text", flat=True))


def prompts_heard():
    """How many prompts its session held, at each one."""
    return [int(part[0]) for part in "".join(texts("note")).split("Prompt ")[1:]]


def test_its_calls_become_steps_and_wait_for_approval_without_a_thread(acme, hire):
    risky, wanted = ["run", "echo risky > file"], ["run", "echo $PULSEBOARD_API_KEY; ls"]
    coder = hire([risky], [risky, wanted], [wanted, FINISH], gated_tools=["run_command"])
    issue = acme.issue(assignee=coder)
    for (_, command), approved in ((risky, False), (wanted, True)):
        work_until_quiet()
        approval, run = Approval.objects.get(status="pending"), Run.objects.get()
        assert (approval.payload["tool"], approval.payload["arguments"]) == (
            "run_command",
            {"command": command},
        )
        assert (run.status, run.lease_token, fresh(issue).waits_for) == ("parked", None, Wait.APPROVAL)
        decide(acme.owner, approval=approval, approved=approved, note="So be it.")
    work_until_quiet()
    steps = Step.objects.filter(kind="tool").order_by("id").values_list("name", "state", "text")
    assert list(steps) == [("run_command", "error", "Refused."), ("run_command", "ok", "[secret]")]
    assert (fresh(issue).status, prompts_heard()) == (Status.DONE, [1, 2, 3])
    assert "run_command is rejected. So be it." in texts("briefing")[1]
    assert "Replayed" not in "".join(texts("note"))


def test_an_agent_with_no_mcp_over_http_has_the_boards_tools_on_standard_streams(acme, hire):
    issue = acme.issue(
        assignee=hire([["tool", "comment", {"body": "Hello."}], FINISH], env={"NO_HTTP": "without"})
    )
    work_until_quiet()
    assert fresh(issue).status == Status.DONE
    assert "".join(texts("note")).count('"isError": false') == 2


def test_the_trace_has_a_call_that_was_cut_off_and_the_run_has_the_time_between_calls(acme, hire):
    acme.issue(
        assignee=hire([["run", "true"], ["sleep", 1], ["run", "true"], ["begin", "notes.txt"], FINISH])
    )
    work_until_quiet()
    last = Step.objects.filter(kind="tool").latest("id")
    assert (last.name, last.state, last.data["arguments"]) == ("read_file", "error", {"path": "notes.txt"})
    assert Run.objects.get().seconds > 1


@pytest.mark.long
def test_an_agent_that_hangs_is_started_again_in_its_session(acme, hire, monkeypatch):
    issue = acme.issue(assignee=hire([["think"]], [FINISH], model=acme.profile))
    with monkeypatch.context() as patch:
        patch.setattr("agents.runtimes.process.protocols.acp.SILENT_SECONDS", 1.5)
        work_until_quiet()
    assert fresh(issue).waits_for == Wait.RETRY and "said nothing for" in Run.objects.get().reason
    with time_machine.travel(timezone.now() + timedelta(minutes=2)):
        work_until_quiet()
    briefings = Step.objects.filter(kind="briefing").order_by("id").values_list("name", flat=True)
    assert (fresh(issue).status, list(briefings)) == (Status.DONE, ["", "resumed"])


def test_a_comment_reaches_it_while_it_works(acme, hire):
    def comment():
        wait_until(lambda: Step.objects.filter(kind="tool").exists())
        add_comment(acme.owner, issue=issue, body="Make it blue.")
        connection.close()

    issue = acme.issue(assignee=hire([["run", "true"], ["think"]], [FINISH]))
    threading.Thread(target=comment).start()
    work_until_quiet()
    assert (fresh(issue).status, Run.objects.count(), prompts_heard()) == (Status.DONE, 1, [1, 2])
    assert "Make it blue." in texts("message", name="news")[0]
    assert any("Make it blue." in file.read_text() for file in workspace_of(issue).home.iterdir())


def test_its_session_is_resumed_unless_it_is_gone_or_too_long_and_no_reviewer_gets_it(acme, hire):
    def review_again():
        request_changes(acme.owner, issue=fresh(issue), note="Again.")
        work_until_quiet()

    coder = hire([FINISH], [FINISH], [["fill", 900], FINISH], [FINISH])
    issue = acme.issue(assignee=coder, reviewer=acme.owner.member)
    work_until_quiet()
    review_again()
    for session in workspace_of(issue).home.glob("?" * 32):
        session.unlink()
    review_again()
    review_again()
    assert (fresh(issue).status, prompts_heard()) == (Status.IN_REVIEW, [1, 2, 1, 1])
    instructed = [bool(step.data["system"]) for step in Step.objects.filter(kind="briefing").order_by("id")]
    assert instructed == [True, False, False, True, True]

    sessions = workspace_of(issue).root / "sessions"
    hire([["run", f"ls {sessions} {workspace_of(issue).home}"], FINISH], name="Critic")
    add_comment(acme.owner, issue=issue, body="@Critic, what do you think?")
    work_until_quiet()
    assert sessions.is_dir() and texts("tool")[-1].count("No such file") == 2
    assert prompts_heard()[4] == 1


def test_gemini_gets_its_tokens_alone_and_leaves_no_copy(acme, hire, tmp_path, monkeypatch):
    monkeypatch.setattr(CODING_AGENTS["gemini"], "hosts", ())
    (sign_in := tmp_path / "sign-in" / ".gemini").mkdir(parents=True)
    for name in ("oauth_creds.json", "settings.json"):
        (sign_in / name).write_text("the-plans-own-token")
    own = "$GEMINI_CLI_HOME/.gemini"
    renewal = f"cp {own}/oauth_creds.json {own}/new && mv {own}/new {own}/oauth_creds.json"
    shared = f"$(dirname $(readlink {own}/oauth_creds.json))"
    look = f"ls {shared}; grep -o oauth-personal {own}/settings.json; {renewal}"
    critic = hire([["run", look], ["fail", {"code": 429, "message": "Later."}]], preset="gemini")
    config = agent_of(critic).adapter_config | {"signInFolder": str(sign_in.parent)}
    update_agent(acme.owner, agent=agent_of(critic), adapter_config=config)
    source = commit_files(tmp_path / "shop", {"a.txt": "a"})
    issue = acme.issue(project=create_project(acme.owner, name="Shop", cwd=str(source)))
    add_comment(acme.owner, issue=issue, body="@Coder, have a look.")
    work_until_quiet()
    assert texts("tool")[0].split() == ["oauth_creds.json", "oauth-personal"]
    assert "and tries again" in Run.objects.get().reason
    left = [path.name for path in workspace_of(issue).root.glob("copies/*/sessions/*/program/.gemini/*")]
    assert "settings.json" in left and "oauth_creds.json" not in left


def test_tokens_that_get_out_are_masked_and_never_committed(acme, hire, tmp_path, monkeypatch):
    monkeypatch.setattr(CODING_AGENTS["gemini"], "hosts", ())
    monkeypatch.setattr(token_files, "_files", {})
    first, renewed = "the-first-token-of-the-plan", "the-renewed-token-of-the-plan"
    (sign_in := tmp_path / "sign-in" / ".gemini").mkdir(parents=True)
    (sign_in / "oauth_creds.json").write_text(json.dumps({"access_token": first}))
    # The stand-in runs these itself, as the program would, and not in a confined shell.
    file = "$GEMINI_CLI_HOME/.gemini/oauth_creds.json"
    renew = f"cp {file} kept; sed s/first/renewed/ kept > {file}; cat kept {file}"
    turn = [
        ["run", renew],
        ["tool", "comment", {"body": f"{first} {renewed}"}],
        FINISH,
        ["run", "rm kept; touch clean"],
        FINISH,
    ]
    coder = hire(turn, preset="gemini")
    config = agent_of(coder).adapter_config | {"signInFolder": str(sign_in.parent)}
    update_agent(acme.owner, agent=agent_of(coder), adapter_config=config)
    project = create_project(acme.owner, name="Shop", cwd=str(commit_files(tmp_path / "shop", {"a": "a"})))
    issue = acme.issue(assignee=coder, project=project, reviewer=acme.owner.member)
    work_until_quiet()
    assert texts("tool")[0].count("[secret]") == 2 and issue.comments.filter(body="[secret] [secret]")
    # Only the second try to finish was accepted.
    assert accept_and_merge(acme, issue).status == Status.DONE
    assert set(accepted_names(project)) == {"a", "clean"}
    assert "token-of-the-plan" not in str(list(Step.objects.values("text", "data")))


@pytest.mark.parametrize(
    ("turn", "waits_for", "reason"),
    [
        ([["fail", {"code": -32603, "message": "Overloaded"}]], Wait.RETRY, "Overloaded"),
        ([["fail", {"code": -32000, "message": "Sign in first"}]], Wait.RESCUE, "is not signed in"),
        ([["fail", {"code": -32003, "message": "No more, try again in 2h 30m"}]], Wait.QUOTA, "and resumes"),
        ([["no such action"]], Wait.RETRY, "ended before it had answered"),
    ],
)
def test_each_way_of_failing_has_its_next_move(acme, hire, turn, waits_for, reason):
    issue = acme.issue(assignee=hire(turn))
    work_until_quiet()
    assert fresh(issue).waits_for == waits_for and reason in fresh(issue).wait_reason
    if waits_for == Wait.QUOTA:
        run = Run.objects.get()
        assert run.created_at <= run.resume_at - timedelta(minutes=150) <= timezone.now()
