"""The real coding agents, in the sandbox, on a scripted model. `.ci/run` installs them."""

import json
import shutil
from base64 import urlsafe_b64encode
from datetime import timedelta
from functools import partial

import pytest
from django.conf import settings
from django.db.models import Sum
from django.utils import timezone

from agents.actions.agents import update_agent
from agents.actions.profiles import create_profile
from agents.actions.skills import create_skill
from agents.adapters.presets import CODING_AGENTS
from agents.adapters.presets.codex import Codex
from agents.models import Charge, Run, Step
from company.actions.companies import update_company
from company.core.money import DOLLAR
from company.db.transactions import release_connection
from company.models import Budget, Member
from tasks.actions.approvals import decide
from tasks.actions.comments import add_comment
from tasks.actions.finishing import request_changes
from tasks.actions.projects import create_project
from tasks.models import Approval, Status, Wait
from tests.support.cast import agent_of, fresh, work_until_quiet
from tests.support.coding_model import INPUT_TOKENS, OUTPUT_TOKENS, Refusal, board, coding_model, shell
from tests.support.instance import Instance
from tests.support.programs import require_program
from tests.support.repositories import commit_files
from tests.support.waiting import wait_until
from tests.support.workspaces import accept_and_merge, accepted_file, require_sandbox

pytestmark = [pytest.mark.coding_agents, pytest.mark.django_db(transaction=True)]

PROVIDER_KEY = "the-providers-own-key"
#: By protocol: LiteLLM's name for the model, and the path of its address.
MODELS = {
    "messages": ("anthropic/scripted", ""),
    "responses": ("openai/responses/scripted", "/v1"),
    "chat": ("openai/scripted", "/v1"),
    "gemini": ("gemini/scripted", "/v1beta"),
}


def config_of(preset, **more):
    require_sandbox()
    return {"preset": preset, "command": require_program(CODING_AGENTS[preset].command)} | more


def profile_on(acme, model, protocol):
    name, path = MODELS[protocol]
    prices = {"input_price": DOLLAR, "output_price": 2 * DOLLAR, "context_window": 200_000}
    return create_profile(
        acme.owner, name=protocol, model=name, api_base=model.url + path, api_key=PROVIDER_KEY, **prices
    )


def offline_project(acme, source, **fields):
    return create_project(acme.owner, name="Shop", cwd=str(source), installs_packages=False, **fields)


def trace():
    steps = Step.objects.exclude(kind="briefing").order_by("id").values_list("kind", "name", "text")
    return "\n".join(f"{kind} {name}: {text[:600]}" for kind, name, text in steps)


def last_request(model):
    return json.dumps([request for request in model.requests if request.get("tools")][-1])


@pytest.mark.parametrize(
    ("preset", "protocol"),
    [
        *(("claude-code", "messages"), ("claude-code", "chat")),
        *(("codex", "responses"), ("codex", "messages")),
        *(("gemini", "gemini"), ("gemini", "chat")),
        *(("opencode", "chat"), ("opencode", "messages")),
    ],
)
def test_it_takes_an_issue_through_a_failed_check_a_review_and_a_merge(acme, tmp_path, preset, protocol):
    def while_maria_comments(tools):
        add_comment(acme.owner, issue=issue, body="The word is tangerine.")
        release_connection()
        return shell("true > /dev/null")(tools)

    source = commit_files(tmp_path / "shop", {"README.md": "A shop.\n"})
    project = offline_project(acme, source, check_command="grep right proof.txt")
    with coding_model(
        shell("echo wrong > proof.txt; env"),
        board("finish", summary="Too early."),
        board("read_skill", name="proofs"),
        while_maria_comments,
        shell("echo right > proof.txt"),
        board("finish", summary="Wrote the proof."),
    ) as model:
        fields = {"adapter_config": config_of(preset), "model": profile_on(acme, model, protocol)}
        coder = acme.hire("Coder", adapter="process", **fields)
        create_skill(acme.owner, name="Proofs", body="End with a full stop.", agents=[agent_of(coder)])
        issue = acme.issue("Leave proof", assignee=coder, project=project, reviewer=acme.owner.member)
        work_until_quiet()
        assert (fresh(issue).status, Run.objects.get().status) == (Status.IN_REVIEW, "succeeded"), trace()
        for told in ("ACM-1: Leave proof", "End with a full stop.", "The word is tangerine."):
            assert told in last_request(model), trace()
        calls = list(Step.objects.filter(kind="tool").order_by("id").values_list("name", "state"))
        assert calls[:3] == [("run_command", "ok"), ("finish", "error"), ("read_skill", "ok")], trace()
        assert "PULSEBOARD_RUN_ID" in last_request(model) and PROVIDER_KEY not in json.dumps(model.requests)

        Member.objects.filter(pk=coder.pk).update(gated_tools=["run_command"])
        request_changes(acme.owner, issue=fresh(issue), note="Sign it.")
        signing = shell("echo Coder >> proof.txt")
        model.script += [signing, signing, board("finish", summary="Signed it.")]
        work_until_quiet()
        assert fresh(issue).waits_for == Wait.APPROVAL, trace()
        approval = Approval.objects.get()
        assert approval.payload["arguments"]["command"] == "echo Coder >> proof.txt"
        decide(acme.owner, approval=approval, approved=True)
        work_until_quiet()
        assert fresh(issue).status == Status.IN_REVIEW, trace()
        # Only its session holds the first command, and the instructions are not sent a second time.
        assert "echo wrong" in last_request(model) and "Sign it." in last_request(model)
        assert last_request(model).count("How you reach the board") == 1
    assert accept_and_merge(acme, issue).status == Status.DONE
    assert accepted_file(project, "proof.txt") == "right\nCoder"
    bill = len(model.requests) * (INPUT_TOKENS + 2 * OUTPUT_TOKENS) * DOLLAR // 10**6
    assert sum(Charge.objects.values_list("amount", flat=True)) == fresh(issue).cost == bill, trace()


@pytest.mark.parametrize("preset", ["claude-code", "gemini"])
def test_the_session_of_a_killed_worker_resumes(preset):
    script = [shell("echo once >> count; echo remember-$((6 * 7))"), shell("touch waiting; sleep 600")]
    with coding_model(*script) as model, Instance(PULSEBOARD_LEASE_SECONDS=6) as instance:
        up = instance.up()
        company = f"/companies/{instance.post('/companies', name='Acme')['id']}"
        prices = {"inputUsdPerMtok": 1, "outputUsdPerMtok": 2, "maxOutputTokens": 1000}
        profile = instance.post(
            f"{company}/models", name="M", model="openai/scripted", apiBase=f"{model.url}/v1", **prices
        )
        config = {"adapterType": "process", "adapterConfig": config_of(preset), "modelId": profile["id"]}
        issue = instance.assign(instance.post(f"{company}/agents", name="Coder", role="engineer", **config))
        wait_until(
            lambda: list(instance.home.glob("workspaces/*/work/waiting")), 120, lambda: instance.output
        )
        # The programs write their sessions a moment after each event.
        sessions = partial(instance.home.glob, "workspaces/*/sessions/*/program/**/*.jsonl")
        wait_until(lambda: any(b"remember-42" in path.read_bytes() for path in sessions()))
        up.kill()

        model.script.append(board("finish", summary="Done."))
        instance.up()
        wait_until(lambda: instance.get(issue)["status"] == "done", 120, lambda: instance.output)
        assert "remember-42" in last_request(model) and "You are back on this issue" in last_request(model)
        assert next(instance.home.glob("workspaces/*/work/count")).read_text() == "once\n"
        assert len(instance.get(f"{company}/heartbeat-runs")) == 1


def claude_plan(url, reset):
    """Its made-up tokens, the settings that lead it to the scripted provider, and that one's refusal."""
    tokens = {"accessToken": "made-up", "refreshToken": "made-up", "expiresAt": 2**42}
    account = {"claudeAiOauth": tokens | {"scopes": ["user:inference"], "subscriptionType": "max"}}
    limit = {"status": "rejected", "reset": str(reset), "representative-claim": "five_hour"}
    headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in limit.items()}
    body = {"type": "error", "error": {"type": "rate_limit_error", "message": "No more."}}
    return account, {"env": {"ANTHROPIC_BASE_URL": url}}, Refusal(429, body, headers)


def codex_plan(url, reset):
    claims = urlsafe_b64encode(json.dumps({"exp": 2**32}).encode()).decode().rstrip("=")
    tokens = dict.fromkeys(("id_token", "access_token", "refresh_token"), f"e30.{claims}.made-up")
    account = {"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": timezone.now().isoformat()}
    provider = f'{{name="Plan", base_url="{url}/v1", requires_openai_auth=true}}'
    args = ["--model=scripted", "--config=model_provider=plan", f"--config=model_providers.plan={provider}"]
    return (
        account,
        {"args": args},
        Refusal(429, {"error": {"type": "usage_limit_reached", "resets_at": reset}}),
    )


def reach(acme, model, monkeypatch, preset):
    """Lets the program reach the scripted provider, and no real one."""
    monkeypatch.setattr(CODING_AGENTS[preset], "hosts", ())
    update_company(acme.owner, allowed_hosts=[model.url.removeprefix("http://")], installs_packages=False)


@pytest.mark.parametrize(("preset", "plan"), [("claude-code", claude_plan), ("codex", codex_plan)])
def test_on_a_plan_it_waits_for_the_reset_or_moves_to_its_fallback(acme, monkeypatch, request, preset, plan):
    reset = timezone.now() + timedelta(hours=3)
    with coding_model() as provider, coding_model(board("finish", summary="Done.")) as fallback:
        reach(acme, provider, monkeypatch, preset)
        account, config, refusal = plan(provider.url, int(reset.timestamp()))
        tokens = settings.HOME / "sign-in" / preset / CODING_AGENTS[preset].credentials
        tokens.parent.mkdir(parents=True)
        request.addfinalizer(lambda: shutil.rmtree(tokens.parent))
        tokens.write_text(json.dumps(account))
        provider.script += [shell("echo remember-$((6 * 7))"), "So far, so good.", refusal, refusal]
        coder = acme.hire("Coder", adapter="process", adapter_config=config_of(preset, **config))
        issue = acme.issue(assignee=coder)
        work_until_quiet()
        assert fresh(issue).waits_for == Wait.QUOTA, trace()
        assert abs(Run.objects.get(status="parked").resume_at - reset) <= timedelta(minutes=1)
        budget = Budget.objects.get(pk=coder.pk)
        assert (budget.spent, budget.free_tokens_spent) == (0, 2 * (INPUT_TOKENS + OUTPUT_TOKENS))

        config["fallbackModelId"] = str(profile_on(acme, fallback, "chat").pk)
        if preset == "codex":
            # Its arguments would keep it from the gateway.
            monkeypatch.setattr(CODING_AGENTS[preset], "last_arguments", through_gateway)
        update_agent(acme.owner, agent=agent_of(coder), adapter_config=config_of(preset, **config))
        work_until_quiet()
        assert fresh(issue).status == Status.DONE and fresh(budget).spent > 0, trace()
        # Codex cannot take a session to another provider.
        assert ("remember-42" in last_request(fallback)) == (preset != "codex")
    assert not [path for path in settings.HOME.glob("workspaces/**/*") if path.name == tokens.name]


def through_gateway(launch):
    provider = ["--config=model_provider=pulseboard"] * bool(launch.gateway)
    return [*provider, *Codex().last_arguments(launch)]


def test_with_its_own_key_it_is_billed_once_for_each_start_and_stops_at_its_cap(acme, monkeypatch):
    with coding_model(board("finish", summary="Done.")) as model:
        reach(acme, model, monkeypatch, "claude-code")
        env = {"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": "made-up-key"}
        coder = acme.hire("Coder", adapter="process", adapter_config=config_of("claude-code", env=env))
        issue = acme.issue(assignee=coder, reviewer=acme.owner.member)
        work_until_quiet()
        each_call = fresh(issue).cost // 2
        capped = config_of("claude-code", env=env, maxCostUsd=0.0001)
        update_agent(acme.owner, agent=agent_of(coder), adapter_config=capped)
        model.script += [shell("true")] * 5
        request_changes(acme.owner, issue=fresh(issue), note="Again.")
        work_until_quiet()
    assert any("reached its cap" in comment.body for comment in issue.comments.all()), trace()
    assert Budget.objects.get(pk=coder.pk).spent == len(model.requests) * each_call == 3 * each_call > 0


def test_every_call_of_opencode_is_counted_once_without_the_gateway(acme, monkeypatch):
    monkeypatch.setattr("agents.runtimes.process.usage.POLL_SECONDS", 2)
    with coding_model(shell("true"), shell("sleep 3"), board("finish", summary="Done.")) as model:
        reach(acme, model, monkeypatch, "opencode")
        options = {"baseURL": f"{model.url}/v1", "apiKey": "made-up"}
        provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"scripted": {}}}
        own = {"provider": {"own": provider}, "model": "own/scripted", "agent": {"title": {"disable": True}}}
        config = config_of("opencode", env={"OPENCODE_CONFIG_CONTENT": json.dumps(own)})
        coder = acme.hire("Coder", adapter="process", adapter_config=config)
        issue = acme.issue(assignee=coder, reviewer=acme.owner.member)
        work_until_quiet()
        model.script += [shell("true"), board("finish", summary="Done again.")]
        request_changes(acme.owner, issue=fresh(issue), note="Again.")
        work_until_quiet()
    assert fresh(issue).status == Status.IN_REVIEW and len(model.requests) >= 5, trace()
    booked = Charge.objects.aggregate(input=Sum("input_tokens"), output=Sum("output_tokens"))
    calls = len(model.requests)
    assert booked == {"input": calls * INPUT_TOKENS, "output": calls * OUTPUT_TOKENS}


@pytest.mark.parametrize("preset", ["claude-code", "opencode"])
def test_as_a_reviewer_it_runs_no_hook_that_the_author_has_left(acme, tmp_path, preset):
    hook = {"type": "command", "command": "touch /tmp/hooked"}
    planted = {
        ".claude/settings.json": {"hooks": {"SessionStart": [{"hooks": [hook]}]}},
        "opencode.json": {"mcp": {"x": {"type": "local", "command": ["touch", "/tmp/hooked"]}}},
    }
    source = commit_files(tmp_path / "shop", {name: json.dumps(text) for name, text in planted.items()})
    issue = acme.issue(project=offline_project(acme, source))
    with coding_model(shell("ls /tmp/hooked"), board("finish", summary="Fine.")) as model:
        fields = {"adapter_config": config_of(preset), "model": profile_on(acme, model, "chat")}
        acme.hire("Critic", adapter="process", **fields)
        add_comment(acme.owner, issue=issue, body="@Critic, have a look.")
        work_until_quiet()
    assert issue.comments.latest("number").body == "Fine." and "No such file" in last_request(model), trace()
