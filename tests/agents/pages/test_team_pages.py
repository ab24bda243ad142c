"""The team, agent, run, costs and attention pages."""

import re
from datetime import UTC, date, datetime, timedelta

import pytest
import time_machine
from django.utils import timezone

from agents.demo.model_server import Raw, call, in_turn
from agents.models import Charge, Process, Run
from agents.runs.health import report_alive
from agents.runs.outcomes import park
from agents.scheduler.heartbeat import start_run
from agents.spend.history import add_to_history
from company.actions.companies import update_company
from company.core.money import DOLLAR
from company.db.rows import store
from company.models import ApiKey, Budget
from company.models.lock import company_transaction
from tasks.actions.goals import set_goal
from tasks.models import Approval, Issue, Status
from tests.support.api import Api
from tests.support.cast import fresh, work_until_quiet
from tests.support.trouble import get_into_trouble
from tests.support.visiting import signed_in, words


@pytest.fixture
def trouble(acme, model):
    return get_into_trouble(acme, model)


@pytest.fixture
def maria(acme):
    return signed_in(acme.owner)


def test_the_org_chart_gives_each_agents_state_issue_and_budget(trouble, maria):
    chart = words(maria.get("/ACM/team"))
    assert "Maria Owner CEO Needs approval ACM-1 Plan the spring launch $0.00" in chart
    assert "Engineer Idle $0.00 of $50.00 Tester Engineer Out of budget ACM-3" in chart
    assert "Writer Analyst Model is down ACM-4" in chart


def test_every_agent_of_a_large_team_can_be_reached(acme, maria, monkeypatch):
    monkeypatch.setattr("agents.pages.team.MOST_SHOWN", 4)
    hired = [acme.hire(f"Hand {number}").name for number in range(5)]
    assert "5 more under CEO" in words(maria.get("/ACM/team"))
    pages = [words(maria.get(f"/ACM/team?under={acme.ceo.id}&page={page}")) for page in (1, 2)]
    assert re.findall(r"Hand \d", " ".join(pages)) == hired
    assert re.findall(r"Hand \d", words(maria.get("/ACM/team?q=HAND 3"))) == ["Hand 3"]


def test_an_agents_older_runs_can_be_reached(acme, maria, monkeypatch):
    monkeypatch.setattr("agents.pages.agent.RUNS_SHOWN", 2)
    for number in range(3):
        acme.issue(f"Task {number}", assignee=acme.analyst)
    work_until_quiet()
    address = f"/ACM/agents/{acme.analyst.id}"
    latest = maria.get(address)
    older = maria.get(address + re.search(r'href="(\?before=[^"]+)"', latest.text)[1])
    assert [re.findall(r"Task (\d) Finished", words(page)) for page in (latest, older)] == [["2", "1"], ["0"]]


def test_work_that_is_deferred_is_listed_and_retried(acme, model, maria):
    model.script = lambda prompt: Raw(429, headers={"Retry-After": "600"})
    issue = acme.issue(assignee=acme.analyst)
    work_until_quiet()
    page = words(maria.get("/ACM/attention"))
    assert "Scripted keeps failing" in page and "Also stuck ACM-1" in page
    model.script = lambda prompt: call("finish", summary="Done.")
    maria.post("/ACM/issues/ACM-1/go-on")
    work_until_quiet()
    assert fresh(issue).status == Status.DONE


def test_the_times_in_the_admins_records_name_their_zone(acme, model, maria):
    model.script = lambda prompt: call("finish", summary="Done.")
    acme.issue(assignee=acme.ceo)
    work_until_quiet()
    maria.cookies["zone"] = "Asia/Tokyo"
    assert re.search(r":\d\d JST", words(maria.get("/admin/ACM/agents/step/")))


def test_work_that_a_low_budget_holds_back_leads_to_the_limit_that_frees_it(acme, maria):
    store(Budget.objects.get(pk=acme.analyst.id), limit=9 * DOLLAR, booked=8 * DOLLAR)
    issue = acme.issue(assignee=acme.analyst)
    work_until_quiet()
    assert "Needs you The budget of Analyst $8.00 of $9.00" in words(maria.get("/ACM/"))
    assert "See the budget" in words(maria.get(issue.get_absolute_url()))
    assert 'value="12"' in maria.get("/ACM/attention").text
    maria.post("/ACM/attention/budgets", {f"limit-{acme.analyst.id}": "12"})
    work_until_quiet()
    assert fresh(issue).status == Status.DONE
    assert "Nothing is waiting for you" in words(maria.get("/ACM/"))


def test_a_plan_is_shown_step_by_step_for_approval(acme, model, maria):
    update_company(acme.owner, approves_plans=True)
    step = call("create_issue", title="Write the first post", description="", assignee="analyst")
    model.script = in_turn(step, call("wait"))
    set_goal(acme.owner, title="Launch a blog")
    work_until_quiet()
    assert "ACM-2 Write the first post" in words(maria.get("/ACM/attention"))
    maria.post(f"/ACM/approvals/{Approval.objects.get().id}", {"answer": "approve"})
    assert Issue.objects.get(number=2).status == Status.TODO


def test_all_that_needs_attention_is_settled_from_its_page(acme, model, trouble, maria):
    page = words(maria.get("/ACM/attention"))
    for expected in (
        "Spare cannot be used",
        "The budget of Tester",
        "By Friday. Keep it short.",
        "invalid part",
    ):
        assert expected in page
    done, delegates = call("finish", summary="Done."), ("CEO", 1)
    model.script = lambda prompt: call("wait") if (prompt.agent, prompt.turn) == delegates else done
    maria.post(f"/ACM/attention/models/{trouble.broken.id}")
    maria.post("/ACM/attention/budgets", {f"limit-{trouble.thrifty.id}": "5"})
    maria.post(f"/ACM/approvals/{trouble.approval.id}", {"answer": "approve", "note": "Go on"})
    maria.post(f"/ACM/issues/{trouble.failed}/take-over")
    work_until_quiet()
    assert {fresh(issue).status for issue in (trouble.no_model, trouble.unpaid, trouble.gated)} == {
        Status.DONE
    }
    assert Issue.objects.get(title="Draft it").description == "By Friday.\nKeep it short."
    assert fresh(trouble.failed).assignee == acme.owner.member
    assert [need.kind for need in maria.get("/ACM/attention").context["needs"]] == ["assigned"]


def test_an_approval_hides_no_character_and_needs_a_clear_answer(trouble, maria):
    arguments = {"items": "ls \u202e# rm", "count": [1, 2]}
    store(trouble.approval, payload=trouble.approval.payload | {"arguments": arguments})
    page = words(maria.get("/ACM/attention"))
    assert "items ls ⟨U+202E⟩# rm" in page and "count [ 1, 2 ]" in page
    assert maria.post(f"/ACM/approvals/{trouble.approval.id}").status_code == 400
    maria.post(f"/ACM/approvals/{trouble.approval.id}", {"answer": "reject", "note": "Not yet"})
    assert (fresh(trouble.approval).status, fresh(trouble.approval).note) == (
        Approval.Status.REJECTED,
        "Not yet",
    )


def test_the_run_page_shows_each_step_and_the_prompt_that_was_sent(acme, model, trouble, maria):
    address = f"/ACM/runs/{trouble.run.id}"
    page = words(maria.get(address))
    assert "Briefed the agent Code decided" in page
    assert re.search(r"Called the model Model decided [\d,]+ tokens in, \d+ out \$0\.00\d+ \d+ m?s", page)
    assert "body I asked [email] for the figures. Posted." in page
    assert "sam@example.com" in maria.get(f"{address}?unmasked=1").text
    sent = [prompt.body for prompt in model.prompts if prompt.agent == "Analyst"][1]
    shown = maria.get(f"{address}/steps/5?unmasked=1&download=1").json()
    assert shown["tools"] == sent["tools"]
    assert [each.get("content") for each in shown["messages"]] == [
        each.get("content") for each in sent["messages"]
    ]
    sam = signed_in(trouble.sam)
    assert "sam@example.com" not in sam.get(f"{address}/steps/5?download=1").text
    assert sam.get(f"{address}/steps/5?unmasked=1").status_code == 403
    trouble.run.steps.update(text="", data={})
    for each in (address, f"{address}/steps/5"):
        assert "Contents are deleted after 90 days" in words(maria.get(each))


def test_an_outside_agents_output_is_not_put_down_to_the_code(acme, model, maria):
    service = acme.hire("Service", adapter="http", adapter_config={"url": model.url}, model=None)
    model.script = lambda prompt: Raw(200, {"said": "hello"})
    acme.issue(assignee=service)
    work_until_quiet()
    page = words(maria.get(f"/ACM/runs/{Run.objects.earliest('created_at').id}"))
    assert "Output of Service" in page and "decided" not in page


def test_a_long_argument_is_cut_without_showing_half_an_address(acme, model, maria):
    body = "word " * 238 + "someone@example.com" + " more" * 1000 + " the end"
    model.script = in_turn(call("comment", body=body), call("finish", summary="Done."))
    acme.issue(assignee=acme.analyst)
    work_until_quiet()
    address = f"/ACM/runs/{Run.objects.get().id}"
    page = words(maria.get(address))
    assert "Show all of it" in page and "someone" not in page and "the end" not in page
    assert "the end" in words(maria.get(f"{address}/steps/3"))


def test_costs_are_broken_down_and_carried_to_the_months_end(acme):
    with time_machine.travel(datetime(2031, 4, 11, tzinfo=UTC), tick=False):
        for day in range(1, 11):
            for agent, dollars in ((acme.ceo, 1), (acme.analyst, 3)):
                row = {"agent_id": agent.id, "model_name": "openai/scripted", "amount": dollars * DOLLAR}
                add_to_history(Charge(company=acme.company, **row), date(2031, 4, day))
        Budget.objects.filter(pk=acme.company.id).update(month=date(2031, 4, 1), booked=40 * DOLLAR)
        maria = signed_in(acme.owner)
        page = words(maria.get("/ACM/costs"))
        assert (
            "Spent $40.00 of $100.00 Forecast $120.00 The budget stops work on about 26 April Pace $4.00"
            in page
        )
        assert "By agent Analyst $30.00 75% CEO $10.00 25% By project No project $40.00" in page
        assert "Nothing spent in March" in words(maria.get("/ACM/costs?month=2031-03"))
        assert maria.get("/ACM/costs?month=soon").status_code == 400
        report = Api.of(acme.owner).get(f"companies/{acme.company.id}/cost-report")
    assert report["forecast"] == {"dailyCents": 400, "monthEndCents": 12_000, "runsOut": "2031-04-26"}
    assert report["byAgent"]["largest"][0] == {"key": str(acme.analyst.id), "costCents": 3000}


@pytest.mark.parametrize("access", ["owner", "member", "viewer"])
def test_each_control_takes_the_same_access_as_its_action(acme, trouble, outsider, access):
    client, agent = signed_in(acme.person("Vera", access)), f"agents/{acme.analyst.id}"
    controls = [
        ("member", "switches", {"switch": "pause"}),
        ("member", agent, {"change": "wake"}),
        ("member", agent, {"change": "pause"}),
        ("member", f"attention/models/{trouble.broken.id}", {}),
        ("member", f"approvals/{trouble.approval.id}", {"answer": "reject"}),
        ("member", f"issues/{trouble.failed}/take-over", {}),
        ("owner", "switches", {"switch": "draft"}),
        ("owner", "attention/budgets", {f"limit-{trouble.thrifty.id}": "5"}),
        ("owner", agent, {"change": "draft"}),
        ("owner", agent, {"change": "key", "name": "Mine"}),
        ("owner", agent, {"change": "revoke", "key": ApiKey.objects.get(member=acme.analyst).id}),
        ("owner", agent, {"change": "let-go"}),
    ]
    stranger = signed_in(outsider)
    for least, page, form in controls:
        assert page == "switches" or stranger.post(f"/OTH/{page}", form).status_code == 404
        is_allowed = access in ("owner", least)
        assert client.post(f"/ACM/{page}", form).status_code in ((200, 302) if is_allowed else (403,)), form
    company, analyst = fresh(acme.company), fresh(acme.analyst)
    assert company.paused == analyst.paused == (access != "viewer")
    assert company.draft_mode == analyst.draft_mode == (not analyst.is_active) == (access == "owner")
    assert {client.get(page).status_code for page in trouble.pages} == {200}


def test_a_banner_says_when_beat_or_the_workers_are_silent(maria):
    assert "No worker is running" in maria.get("/ACM/team").text
    report_alive("a worker")
    assert "Beat has gone silent" in maria.get("/ACM/team").text
    report_alive(Process.BEAT)
    assert "health-banner" not in maria.get("/ACM/team").text
    with time_machine.travel(datetime.now(UTC) + timedelta(minutes=1)):
        assert "No worker is running" in maria.get("/ACM/team").text


def test_the_sidebar_counts_what_needs_each_person(acme, trouble, outsider):
    # A model, the budgets, an approval and a failure. Any member may answer the approval.
    assert "Inbox 4 Work" in words(signed_in(acme.owner).get("/ACM/board"))
    assert "Inbox 1 Work" in words(signed_in(trouble.sam).get("/ACM/board"))
    assert "Inbox Work" in words(signed_in(outsider).get("/OTH/board"))


def test_a_resumed_run_no_longer_says_why_it_had_waited(acme, maria):
    acme.issue(assignee=acme.analyst)
    run = start_run(acme.company.id, acme.analyst.id)
    with company_transaction(acme.company.id):
        park(run, "Its worker shut down.", until=timezone.now())
    assert 'id="reason"' in maria.get(f"/ACM/runs/{run.id}").text

    assert start_run(acme.company.id, acme.analyst.id) == run
    assert 'id="reason"' not in maria.get(f"/ACM/runs/{run.id}").text
