"""The real coding agents, in the sandbox, on a scripted model. `.ci/run` installs them."""

import json

import pytest

from agents.actions.profiles import create_profile
from agents.actions.skills import create_skill
from agents.adapters.presets import CODING_AGENTS
from agents.models import Charge, Run, Step
from company.core.money import DOLLAR
from company.db.transactions import release_connection
from company.models import Member
from tasks.actions.approvals import decide
from tasks.actions.comments import add_comment
from tasks.actions.finishing import request_changes
from tasks.actions.projects import create_project
from tasks.models import Approval, Status, Wait
from tests.support.cast import agent_of, fresh, work_until_quiet
from tests.support.coding_model import INPUT_TOKENS, OUTPUT_TOKENS, board, coding_model, shell
from tests.support.programs import require_program
from tests.support.repositories import commit_files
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
    project = create_project(acme.owner, name="Shop", cwd=str(source), check_command="grep right proof.txt")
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
