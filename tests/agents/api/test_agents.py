import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from agents.demo.model_server import call, in_turn
from agents.models import Process
from agents.runs.health import report_alive
from tests.support.api import Api
from tests.support.cast import fresh, work_until_quiet


@pytest.fixture
def api(acme):
    return Api.of(acme.owner)


@pytest.fixture
def company(acme):
    return f"companies/{acme.company.id}"


def test_health_says_why_no_work_can_be_done_and_logs_no_error(db, caplog):
    def health():
        response = Client().get("/api/health")
        return response.status_code, response.json().get("error", "")[:9]

    assert health() == (503, "No worker")
    report_alive("a worker")
    assert health() == (503, "Beat has ")
    report_alive(Process.BEAT)
    assert health() == (200, "")
    assert not caplog.records


def test_a_company_set_up_over_rest_works_on_its_goal(api, model):
    company = f"companies/{api.post('companies', {'name': 'New'})['id']}"
    prices = {"inputUsdPerMtok": 0.15, "outputUsdPerMtok": 2, "maxOutputTokens": 100}
    sent = {"name": "M", "model": "openai/scripted", "apiBase": model.url, **prices}
    profile = api.post(f"{company}/models", sent | {"apiKey": "sk-very-secret"}, status=201)
    assert profile.items() >= (sent | {"hasApiKey": True}).items()
    ceo = {"name": "Ada", "role": "ceo", "adapterType": "llm", "modelId": profile["id"]}
    agent = api.post(f"{company}/agents", ceo | {"budgetMonthlyCents": 700}, status=201)
    goal = api.post(f"{company}/goals", {"title": "Grow"}, status=201)
    model.script = lambda prompt: call("finish", summary="Write to ada@example.com.")
    work_until_quiet()

    (run,) = api.get(f"{company}/heartbeat-runs?agentId={agent['id']}&issueId={goal['planningIssueId']}")
    assert (run["status"], run["outcome"], run["modelCalls"]) == ("succeeded", "finish", 1)
    steps = api.get(f"heartbeat-runs/{run['id']}")["steps"]
    assert [step["kind"] for step in steps] == ["briefing", "model", "tool"]
    assert "ada@example.com" not in str(steps)
    assert "ada@example.com" in str(api.get(f"heartbeat-runs/{run['id']}?unmasked=true"))
    assert 0 < run["costCents"] < 1
    spent = {api.get(path)["spentMonthlyCents"] for path in (company, f"agents/{agent['id']}")}
    assert spent == {run["costCents"]} == {day["costCents"] for day in api.get(f"{company}/costs")}
    api.post(f"issues/{goal['planningIssueId']}/accept")
    achieved = api.get(f"goals/{goal['id']}")
    assert (goal["status"], achieved["status"], achieved["issueCounts"]["done"]) == ("active", "achieved", 1)
    for path in ("models", "secrets", "activity"):
        assert "sk-very-secret" not in str(api.get(f"{company}/{path}"))


def test_an_agent_is_read_and_changed(acme, api, company):
    me = Api.of(acme.engineer).get("agents/me")
    assert [manager["name"] for manager in me["chainOfCommand"]] == ["CEO", "Maria"]
    api.post(f"{company}/roles", {"name": "Tech writer", "instructions": "Be brief."}, status=201)
    changes = {
        "name": "Eve",
        "role": "tech-writer",
        "reportsTo": str(acme.analyst.id),
        "budgetMonthlyCents": 12.5,
        "runCapCents": 5,
        "heartbeatSeconds": 60,
        "wakesAtOnce": False,
        "draftMode": True,
    }
    assert api.patch(f"agents/{me['id']}", changes).items() >= changes.items()
    assert api.get(f"agents/{me['id']}").items() >= changes.items()
    error = api.patch(f"agents/{acme.ceo.id}", {"reportsTo": me["id"], "budgetMonthlyCents": 1}, status=422)
    assert error["details"]["field"] == "reportsTo"
    assert api.get(f"agents/{acme.ceo.id}")["budgetMonthlyCents"] == 5000
    Api.of(acme.ceo).patch(f"agents/{acme.ceo.id}", {"budgetMonthlyCents": 10**6}, status=403)


def test_listing_agents_takes_no_query_for_each(acme, api, company):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            api.get(f"{company}/agents")
        return len(captured)

    api.get(company)
    few = queries()
    for number in range(5):
        acme.hire(f"Hand {number}", manager=acme.engineer)
    assert queries() == few


@pytest.mark.parametrize("whole_company", [True, False])
def test_the_stop_switch(acme, api, company, whole_company):
    path = company if whole_company else f"agents/{acme.engineer.id}"
    paused = api.post(f"{path}/pause")
    assert paused["paused"] if whole_company else paused["status"] == "paused"
    issue = acme.issue(assignee=acme.engineer)
    work_until_quiet()
    assert fresh(issue).status == "todo"
    api.post(f"{path}/resume")
    work_until_quiet()
    assert fresh(issue).status == "done"


def test_an_agent_on_heartbeats_only_works_when_it_is_woken(acme, api):
    api.patch(f"agents/{acme.engineer.id}", {"wakesAtOnce": False})
    issue = acme.issue(assignee=acme.engineer)
    work_until_quiet()
    assert fresh(issue).status == "todo"
    api.post(f"agents/{acme.engineer.id}/wakeup")
    work_until_quiet()
    assert fresh(issue).status == "done"


def test_reported_spend_stops_checkouts_until_the_budget_is_raised(acme, api, company):
    issue, engineer = acme.issue(), Api.of(acme.engineer)
    cost = {"agentId": acme.engineer.id, "provider": "acme", "model": "big", "costCents": 6000.25}
    event = engineer.post(f"{company}/cost-events", cost, status=201)
    assert (event["provider"], event["model"], event["costCents"]) == ("acme", "big", 6000.25)
    assert api.get(f"{company}/cost-events") == [event]
    engineer.post(f"{company}/cost-events", cost | {"costCents": -1}, status=400)
    engineer.post(f"{company}/cost-events", cost | {"agentId": acme.ceo.id}, status=403)
    assert engineer.post(f"issues/{issue}/checkout", status=422)["code"] == "over_budget"
    assert api.patch(f"budgets/{acme.engineer.id}", {"limitCents": 9000})["spentCents"] == 6000.25
    engineer.post(f"issues/{issue}/checkout", status=200)
    assert api.patch(f"issues/{issue}/budget", {"limitCents": 7})["scope"] == "tree"
    assert [budget["limitCents"] for budget in api.get(f"{company}/budgets?scope=tree")] == [7]


@pytest.mark.parametrize(("verb", "comments"), [("approve", ["Hello", "Done."]), ("reject", ["Done."])])
def test_a_person_decides_an_approval(acme, api, company, model, verb, comments):
    api.patch(f"agents/{acme.engineer.id}", {"gatedTools": ["comment"]})
    model.script = in_turn(call("comment", body="Hello"), call("finish", summary="Done."))
    issue = acme.issue(assignee=acme.engineer)
    work_until_quiet()
    (approval,) = api.get(f"{company}/approvals?status=pending")
    assert approval["payload"]["arguments"] == {"body": "Hello"}
    Api.of(acme.ceo).post(f"approvals/{approval['id']}/{verb}", status=403)
    assert api.post(f"approvals/{approval['id']}/{verb}", {"decisionNote": "So"})["decisionNote"] == "So"
    api.post(f"approvals/{approval['id']}/{verb}", status=422)
    work_until_quiet()
    assert [comment["body"] for comment in api.get(f"issues/{issue}/comments")] == comments


def test_settings_secrets_channels_and_projects(acme, api, company):
    settings = {"name": "Apex", "approvesPlans": True, "treeCapCents": 250, "budgetMonthlyCents": 0}
    api.patch(company, settings)
    assert api.get(company).items() >= settings.items()

    secret = api.post(f"{company}/secrets", {"name": "TOKEN", "value": "hunter2hunter2"}, status=201)
    project = api.post(f"{company}/projects", {"name": "Site", "checkCommand": "true"}, status=201)
    changes = {"description": "New", "secretIds": [secret["id"]], "budgetMonthlyCents": 300}
    api.patch(f"projects/{project['id']}", changes)
    assert api.get(f"{company}/projects")[0].items() >= (changes | {"checkCommand": "true"}).items()
    other_owner = Api.of(acme.person("Omar", access="owner"))
    other_owner.patch(f"projects/{project['id']}", {"checkCommand": "false"}, status=403)

    channel = api.post(f"{company}/alert-channels", {"name": "Chat", "url": "tgram://123456:abcdef/1"})
    assert "abcdef" not in str(api.get(f"{company}/alert-channels"))
    api.delete(f"alert-channels/{channel['id']}", status=204)
    api.delete(f"secrets/{secret['id']}", status=204)
    assert api.get(f"{company}/secrets") == []


def test_an_agents_patch_to_done_runs_the_projects_check(acme, api, company):
    project = {"name": "Site", "checkCommand": "echo two tests fail; false", "isTrusted": True}
    issue = {"title": "Fix", "projectId": api.post(f"{company}/projects", project)["id"]}
    path, engineer = f"issues/{api.post(f'{company}/issues', issue)['id']}", Api.of(acme.engineer)
    engineer.post(f"{path}/checkout")
    for status in ("done", "in_review"):
        error = engineer.patch(path, {"status": status}, status=422)
        assert error["code"] == "check_failed" and "two tests fail" in error["details"]["output"]
    api.patch(f"projects/{issue['projectId']}", {"checkCommand": "true"})
    assert engineer.patch(path, {"status": "done"})["status"] == "done"
