"""A coding agent on a person's own plan. A stand-in prints what Claude Code does."""

import io
import shutil
from datetime import UTC, datetime, timedelta

import pytest
from django.conf import settings
from django.core.management import CommandError, call_command

from agents.actions.budgets import set_budget
from agents.adapters.presets import CODING_AGENTS
from agents.models import Agent, Charge, Run
from agents.needs.items import describe
from agents.needs.query import find_needs
from agents.needs.stuck import stuck_work
from agents.runs.live import LiveRun
from agents.runtimes.process.resets import reset_in, tells_of_limit
from agents.scheduler.notices import clear_outdated
from company.core.errors import Malformed
from company.core.money import DOLLAR
from company.models import Budget, Company, User
from company.ops.backup.archive import stored_folders
from tasks.models import Wait
from tasks.rules.next_move import next_move
from tests.support.cast import fresh, work_until_quiet
from tests.support.visiting import signed_in, words
from tests.support.workspaces import require_sandbox

TOKEN = "the-plans-own-token"
STAND_IN = f"""#!/usr/bin/env python3
import json, os, pathlib, sys
if sys.argv[1:] == ["auth", "login"]:
    pathlib.Path(os.environ["CLAUDE_SECURESTORAGE_CONFIG_DIR"], ".credentials.json").write_text("{TOKEN}")
    sys.exit()
sys.stdin.read()
route = "gateway" if "ANTHROPIC_BASE_URL" in os.environ else "plan"
places = ("SIGN_IN", "/program/sign-in")
print(route, "has the sign-in:", any(os.path.exists(place + "/.credentials.json") for place in places))
print(*map(json.dumps, EVENTS[route]), sep="\\n")
"""
USAGE = {"input_tokens": 100, "cache_read_input_tokens": 900, "output_tokens": 50}
SPOKE = {"type": "assistant", "message": {"usage": USAGE, "content": [{"type": "text", "text": "ready"}]}}
ENDED = {"type": "result", "subtype": "success", "is_error": False, "total_cost_usd": 3, "usage": USAGE}
RESET = datetime(2100, 3, 5, 14, 30, tzinfo=UTC)
AT_LIMIT = [
    {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": RESET.timestamp()}},
    ENDED | {"is_error": True, "result": "No more for now."},
]


@pytest.fixture
def claude(tmp_path, monkeypatch):
    """Installs the stand-in, which prints these events, and no other coding agent."""
    require_sandbox()
    sign_in = settings.HOME / "sign-in"
    for preset in CODING_AGENTS.values():
        monkeypatch.setattr(preset, "command", str(tmp_path / preset.command))
    monkeypatch.setattr(CODING_AGENTS["claude-code"], "hosts", ())

    def install(*events, gateway=()):
        source = STAND_IN.replace("EVENTS", repr({"plan": events, "gateway": gateway}))
        (tmp_path / "claude").write_text(source.replace("SIGN_IN", str(sign_in / "claude-code")))
        (tmp_path / "claude").chmod(0o755)

    yield install
    shutil.rmtree(sign_in, ignore_errors=True)


def sign_in():
    call_command("signin", "claude-code", stdout=io.StringIO())


def hire(acme, **config):
    config |= {"preset": "claude-code"}
    return acme.hire("Coder", adapter="process", adapter_config=config)


def test_its_use_counts_as_tokens_until_their_budget_is_used_up(acme, claude):
    claude(SPOKE, ENDED)
    sign_in()
    coder = hire(acme)
    budget = Budget.objects.get(pk=coder.pk)
    set_budget(acme.owner, budget=budget, limit=1, free_tokens_limit=2000)
    issue = acme.issue(assignee=coder)
    work_until_quiet()
    assert (fresh(budget).free_tokens_spent, fresh(budget).spent, fresh(issue).cost) == (2100, 0, 0)
    assert fresh(issue).waits_for == Wait.BUDGET and "2,000 tokens" in fresh(issue).wait_reason
    assert "2,100 of 100,000,000 tokens" in words(signed_in(acme.owner).get("/ACM/costs"))


@pytest.mark.parametrize(
    ("config", "event"),
    [
        ({"env": {"ANTHROPIC_API_KEY": "made-up-key"}}, SPOKE),
        ({}, {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "isUsingOverage": True}}),
    ],
)
def test_use_that_the_plan_does_not_cover_is_money(acme, claude, config, event):
    claude(event, ENDED | {"is_error": True, "result": "Overloaded"})
    sign_in()
    issue = acme.issue(assignee=hire(acme, **config))
    work_until_quiet()
    assert (fresh(issue).cost, fresh(issue).waits_for) == (3 * DOLLAR, Wait.RETRY)


def test_at_its_limit_it_waits_for_the_reset_and_the_card_says_so(acme, claude, clock):
    claude(*AT_LIMIT)
    sign_in()
    issue = acme.issue(assignee=hire(acme))
    work_until_quiet()
    said = "Coder has reached its plan's limit, and resumes on 5 March at 14:30 UTC"
    assert (Run.objects.get().resume_at, next_move(fresh(issue), acme.company).words) == (RESET, said)
    assert said in words(signed_in(acme.owner).get("/ACM/board"))
    for _ in range(5):
        clock.move_to(Run.objects.get().resume_at + timedelta(seconds=1))
        work_until_quiet()
    assert (fresh(issue).waits_for, fresh(issue).waits_on) == (Wait.QUOTA, None)
    assert Run.objects.get().steps.filter(name="plan limit").count() == 6
    clear_outdated()
    [need] = describe(acme.owner, find_needs(acme.owner.member))
    [stuck], _ = stuck_work(acme.owner, 5)
    assert need.reason.startswith(said) and stuck.issue == issue


def test_at_its_limit_it_moves_to_its_fallback_which_never_sees_the_sign_in(acme, claude, monkeypatch):
    doings, set_doing = [], LiveRun.set_doing
    monkeypatch.setattr(LiveRun, "set_doing", lambda live, it: doings.append(it) or set_doing(live, it))
    claude(*AT_LIMIT, gateway=[ENDED | {"is_error": True, "result": "Overloaded"}])
    sign_in()
    acme.issue(assignee=hire(acme, fallbackModelId=str(acme.profile.pk)))
    work_until_quiet()
    trace = "\n".join(Run.objects.get().steps.values_list("text", flat=True))
    assert "plan has the sign-in: True" in trace and "gateway has the sign-in: False" in trace
    assert doings[-1] == "running Claude Code with Scripted, while its plan is at its limit"
    assert (
        not Charge.objects.exclude(amount=0).exists() and Agent.objects.get(adapter="process").model is None
    )


def test_pulseboard_keeps_no_token_of_a_plan(acme, claude, tmp_path):
    with pytest.raises(CommandError, match="not installed"):
        sign_in()
    claude()
    sign_in()
    with pytest.raises(Malformed, match="pulseboard signin"):
        hire(acme, env={"CLAUDE_CODE_OAUTH_TOKEN": TOKEN})
    assert (settings.HOME / "sign-in").stat().st_mode & 0o777 == 0o700
    assert settings.HOME / "sign-in" not in stored_folders()


def test_the_first_page_signs_in_tries_and_hires_an_installed_agent(client, db, claude, monkeypatch):
    def send(**more):
        form = {"name": "Shop", "budget": "10", "goal": "Sell tea", "choice": "claude-code"}
        return client.post("/start", form | more)

    claude(SPOKE, ENDED)
    client.force_login(User.objects.create(username="oleg"))
    assert "Claude Code" not in client.get("/start").text and "may set the command" in words(send(test="1"))
    client.force_login(User.objects.create(username="maria", is_superuser=True))
    page = client.get("/start").text
    assert "pulseboard signin claude-code" in page and "Codex" not in page
    assert "Claude Code is not signed in" in words(send()) and not Company.objects.exists()
    sign_in()
    assert 'value="claude-code" checked' in client.get("/start").text
    assert "Claude Code answered, on your plan." in words(send(test="1"))
    home = send()
    assert client.get(home.url, follow=True).status_code == 200
    team = Agent.objects.values_list("adapter", "adapter_config__preset", "model")
    assert list(team) == [("process", "claude-code", None)] * 3
    assert not Charge.objects.exists()

    # As Codex and OpenCode can be, with a key that bills by use.
    monkeypatch.setattr(CODING_AGENTS["claude-code"], "has_plan", lambda sign_in: False)
    send(name="Other")
    assert Charge.objects.get().amount == 3 * DOLLAR


@pytest.mark.parametrize(
    ("said", "reset"),
    [
        ("You’ve hit your usage limit. Upgrade, or try again at 7:00 PM.", "2100-03-02T19:01Z"),
        ("You’ve hit your usage limit. Try again at Mar 7th, 2100 5:00 AM.", "2100-03-07T05:01Z"),
        ("You've hit your 5-hour limit · resets 7am (UTC)", "2100-03-03T07:01Z"),
        ("Weekly limit reached · resets Mar 4, 3pm (Asia/Tokyo)", "2100-03-04T06:01Z"),
        ("Claude AI usage limit reached|4107682800", "2100-03-02T15:00Z"),
        ("You have exhausted your capacity. Your quota will reset after 1h2m3s.", "2100-03-02T10:02:03Z"),
        ('Quota exceeded {"resetsAt": "2100-03-09T01:00:00+01:00"}', "2100-03-09T00:00Z"),
        ("The usage limit has been reached", None),
        ("Usage limit: try again at 99:99 PM.", None),
    ],
)
def test_the_reset_is_read_from_what_the_program_says(said, reset):
    now = datetime(2100, 3, 2, 9, tzinfo=UTC)
    assert tells_of_limit(said) and reset_in(said, now) == (reset and datetime.fromisoformat(reset))
