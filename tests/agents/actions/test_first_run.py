import json
import re
import sys
from http.server import BaseHTTPRequestHandler

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from agents.demo.model_server import Raw, call
from agents.llm.offers import PROVIDERS, find_local_model
from agents.llm.pricing import pricing_of
from agents.models import Agent, Charge, ModelProfile
from agents.spend.reports import month_report
from agents.workspace.suggestions import suggest
from company.actions.keys import instance_owner
from company.core.errors import AgainstRule
from company.core.money import DOLLAR
from company.models import Budget, Company, Secret
from company.models.budget import this_month
from tasks.actions.projects import create_project
from tasks.models import Issue, Status
from tasks.rules import limits
from tests.support.cast import work_until_quiet
from tests.support.repositories import commit_files
from tests.support.servers import free_port, http_server
from tests.support.visiting import signed_in
from tests.support.workspaces import require_sandbox

KEY = "sk-typed-on-the-first-page"


@pytest.fixture(autouse=True)
def nothing_of_this_machine(settings, monkeypatch):
    settings.LOCAL_MODEL_SERVERS = []
    for provider in PROVIDERS:
        monkeypatch.delenv(provider.key_variable, raising=False)


@pytest.fixture
def start(db, client, model):
    client.force_login(instance_owner())
    form = {"name": "Acme", "budget": "25.50", "goal": "Launch a blog\r\nBy March.", "choice": "server"}
    server = {"address": model.url, "model": "scripted", "key": KEY, "input": "1", "output": "2"}
    form |= {f"server-{name}": value for name, value in server.items()}
    return lambda **changes: client.post(
        "/start", form | {n.replace("_", "-"): v for n, v in changes.items()}
    )


def test_one_form_sets_a_company_to_work(start):
    assert start().url == "/?in=ACM"
    assert sorted(map(str, Agent.objects.all())) == ["Analyst", "CEO", "Engineer"]
    assert set(Budget.objects.values_list("limit", flat=True)) == {51 * DOLLAR // 2}
    work_until_quiet()
    plan = Issue.objects.get()
    assert (plan.title, plan.description, plan.status) == ("Launch a blog", "By March.", Status.IN_REVIEW)


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (Raw(401, {"error": {"message": f"Incorrect API key: {KEY}"}}), "did not accept the key"),
        (Raw(404), "knows no such model"),
        (Raw(429), "limiting this key"),
        (Raw(429, {"error": {"message": "You exceeded your current quota."}}), "no credit left"),
        (Raw(400), "refused the request"),
        (Raw(0), "could not be reached"),
    ],
)
def test_a_failed_test_call_is_explained_and_founds_nothing(start, model, answer, words):
    model.script = lambda prompt: answer
    page = start().text
    assert words in page and KEY not in page
    assert len(model.prompts) == 1
    assert not Company.objects.exists() and not Secret.objects.exists()


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        (
            {"server_input": "", "server_output": ""},
            "is not known, so no budget could hold. Type the two prices",
        ),
        ({"server_output": ""}, "both the input price and the output price"),
        ({"name": " "}, "Name cannot be empty"),
        ({"name": "x" * 81}, "the limit is 80"),
        ({"goal": "Fine\nbut\0"}, "NUL"),
        ({"budget": "lots"}, "number of dollars"),
        ({"choice": "hosted"}, "your API key"),
    ],
)
def test_bad_input_is_refused_before_any_call(start, model, changes, words):
    assert words in start(**changes).text
    assert model.prompts == [] and not Company.objects.exists()


def test_every_test_call_goes_on_the_bill_once(start, model):
    assert "The test cost " in start(test="1").text
    for failure in (Raw(401), Raw(0)):
        model.script, script = (lambda prompt, failure=failure: failure), model.script
        assert ("The test cost at most" in start().text) == (failure.status == 0)
        model.script = script
    start()
    company, charges = Company.objects.get(), list(Charge.objects.all())
    assert sorted(charge.state for charge in charges) == ["estimate", "settled", "settled"]
    for charge in charges:
        assert (
            charge.state == "estimate"
            or charge.amount == (charge.input_tokens + 2 * charge.output_tokens) * DOLLAR // 10**6 > 0
        )
    total = sum(charge.amount for charge in charges)
    assert Budget.objects.get(pk=company.id).spent == month_report(company, this_month()).total == total
    start(name="Other")
    assert Charge.objects.exclude(company=company).count() == 1


def test_no_test_call_is_made_that_the_budget_cannot_cover(start, model):
    assert start(budget="0").url == "/?in=ACM" and model.prompts == []


def test_only_a_local_server_without_a_key_is_taken_to_be_free(start):
    assert "It counts as free" in start(test="1", server_input="", server_output="", server_key="").text


def test_testing_alone_founds_nothing_and_warns_of_a_model_without_tools(start, model):
    assert "can call tools. A million tokens cost at most $1.00 in" in start(test="1", name="").text
    model.script = lambda prompt: "Ready!"
    assert "did not call the test tool" in start(test="1").text
    assert not Company.objects.exists()


@pytest.mark.long
def test_a_process_that_only_serves_pages_does_not_load_litellm(start, model, monkeypatch):
    monkeypatch.delitem(sys.modules, "litellm", raising=False)
    monkeypatch.setattr("agents.llm.probe._call", None)
    model.script = lambda prompt: call("ready")
    assert re.search("can call tools.* The test cost", start(test="1").text)
    assert model.prompts[0].headers["authorization"] == f"Bearer {KEY}"
    assert "litellm" not in sys.modules


def test_the_servers_keys_and_network_are_for_the_instances_owner_alone(
    start, client, model, outsider, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-of-the-host")
    monkeypatch.setenv("OPENAI_BASE_URL", model.url)
    page = client.get("/start").text
    assert "OPENAI_API_KEY" in page and "ANTHROPIC_API_KEY" not in page and "sk-of-the-host" not in page
    from_environment = {"choice": "OPENAI_API_KEY", "OPENAI_API_KEY-model": "openai/gpt-4o-mini"}
    form = {"name": "Acme", "budget": "5", "goal": "Grow"} | from_environment

    assert "OPENAI_API_KEY" not in signed_in(outsider).get("/start").text
    assert "owner of this Pulseboard instance" in signed_in(outsider).post("/start", form).text
    client.force_login(outsider.member.user)
    assert "private or unknown address" in start().text
    assert model.prompts == []

    client.force_login(instance_owner())
    assert client.post("/start", form).status_code == 302
    assert model.prompts[0].headers["authorization"] == "Bearer sk-of-the-host"
    assert ModelProfile.objects.get().key.env_var == "OPENAI_API_KEY"


def test_every_offered_model_has_a_listed_price():
    assert all(pricing_of(ModelProfile(model=provider.model)).output_price for provider in PROVIDERS)


@pytest.mark.parametrize(
    ("greeting", "name", "path"),
    [("Ollama is running", "ollama_chat/small", ""), ("Hello", "openai/small", "/v1")],
)
def test_a_local_server_is_found_and_asked_for_its_model(settings, greeting, name, path):
    class Listing(BaseHTTPRequestHandler):
        def do_GET(self):
            models = json.dumps({"data": [{"id": "nomic-embed-text"}, {"id": "small"}]})
            self.send_response(200)
            self.end_headers()
            self.wfile.write((models if self.path == "/v1/models" else greeting).encode())

    with http_server(Listing) as server:
        address = server.url
        settings.LOCAL_MODEL_SERVERS = [f"http://127.0.0.1:{free_port()}", address]
        assert find_local_model("", "", "") == (name, address + path)
    with pytest.raises(AgainstRule, match=f"No server with a model answers at {address}"):
        find_local_model(address, "", "")


def hidden_fields(page):
    return dict(re.findall(r'name="(suggested_for|tried|setup_command|check_command)" value="([^"]*)"', page))


def test_a_company_starts_from_a_repository_with_suggested_commands_that_are_tried_once(
    client, model, db, tmp_path
):
    require_sandbox()
    source = commit_files(tmp_path / "shop", {"Makefile": "test:\n\t@echo 2 tests failed; false\n"})
    client.force_login(instance_owner())
    form = {"name": "Acme", "budget": "5", "goal": "Fix it", "choice": "server", "repository": str(source)}
    form |= {"server-address": model.url, "server-model": "scripted"}

    for words in ("suggested by its files", "2 tests failed"):
        page = client.post("/start", form).text
        assert words in page
        assert not Company.objects.exists()
        form |= hidden_fields(page)
    assert client.post("/start", form).url == "/?in=ACM"

    project = Issue.objects.get().project
    assert (project.name, project.branch, project.check_command) == ("shop", "main", "make test")


def test_a_repository_that_cannot_be_used_is_named_on_the_first_page(start, tmp_path):
    assert "The repository must be the full path" in start(repository=str(tmp_path / "missing")).text
    assert not Company.objects.exists()


@pytest.mark.parametrize(
    ("files", "setup", "check"),
    [
        (
            {"package.json": '{"scripts": {"test": "jest"}}', "package-lock.json": ""},
            "test -d node_modules && npm install --no-save --no-audit || npm ci",
            "npm test",
        ),
        ({"package.json": '{"scripts": {"build": "vite build"}}', "yarn.lock": ""}, "yarn", "yarn run build"),
        ({"package.json": '{"scripts": {"build": "vite build"}}', "go.mod": ""}, "go mod", "go test"),
        ({"package.json": "{broken", "go.mod": ""}, "go mod download", "go test ./..."),
        ({"pyproject.toml": "[project.optional-dependencies]\ntests = []"}, "-e '.[tests]'", "pytest"),
        ({"pyproject.toml": "[tool.ruff]", "Cargo.toml": ""}, "cargo fetch", "cargo test"),
        ({"requirements.txt": "", "manage.py": ""}, "-r requirements.txt", "manage.py test"),
    ],
)
def test_commands_are_suggested_from_a_repositorys_files(files, setup, check):
    suggested_setup, suggested_check = suggest(files.get)
    assert setup in suggested_setup
    assert check in suggested_check


@pytest.mark.parametrize("form", ["goals", "new-issue"])
def test_a_goal_and_an_issue_take_a_project_and_attachments(acme, monkeypatch, form):
    project, browser = create_project(acme.owner, name="Shop"), signed_in(acme.owner)
    monkeypatch.setattr(limits, "ATTACHMENT_BYTES", 10)

    for content in (b"far too long to fit", b"short"):
        assert not Issue.objects.exists()
        files = [SimpleUploadedFile("a.csv", b"a,b"), SimpleUploadedFile("b.txt", content)]
        browser.post(f"/ACM/{form}", {"title": "Look", "project": project.id, "files": files})

    issue = Issue.objects.get(project=project)
    assert sorted(issue.attachments.values_list("name", flat=True)) == ["a.csv", "b.txt"]


@pytest.mark.parametrize(
    ("status", "key", "words"),
    [(401, KEY, "did not accept the key"), (401, "", "wants a key"), (200, "", "lists no model")],
)
def test_a_local_server_that_answers_is_never_said_to_be_absent(start, status, key, words):
    class Refusing(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(b'{"data": []}')

    with http_server(Refusing) as server:
        assert words in start(server_address=server.url, server_model="", server_key=key).text


def test_a_port_above_65535_is_refused_in_every_address(start, model):
    port = int(model.url.split(":")[2].partition("/")[0]) + 65536
    for changes in ({"server_address": f"127.0.0.1:{port}"}, {"repository": f"ssh://git@127.0.0.1:{port}/x"}):
        assert "a port from 1 to 65535" in start(**changes).text
    assert model.prompts == []
