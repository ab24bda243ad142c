"""Every way in which work can stop is in the list, the count and the channels, once, until it is answered."""

import re
from datetime import timedelta

import pytest
from django.utils import timezone

from agents.actions.agents import update_agent
from agents.actions.budgets import set_budget
from agents.actions.profiles import create_profile
from agents.demo.model_server import Raw, call, in_turn
from agents.models import Agent
from agents.notifications.preferences import add_own_channel
from agents.scheduler.notices import clear_outdated
from agents.scheduler.recovery import cancel_superseded_runs
from company.access.queries import role_named
from company.actions.channels import add_channel
from company.actions.companies import update_company
from company.core.money import DOLLAR
from company.db.rows import store
from company.models import Budget, Channel
from tasks.actions.creating import create_issue
from tasks.actions.goals import set_goal
from tasks.actions.projects import SOURCE_STOPPED, create_project, record_source
from tasks.models import Issue, Status
from tasks.rules import limits
from tests.support.api import Api
from tests.support.cast import agent_of, work_until_quiet
from tests.support.pressing import button
from tests.support.visiting import signed_in, words

STOPS = []
DONE = call("finish", summary="Done.")


def stop(kind, says, *, is_personal=False):
    """The function stops the work, and returns the button that answers it, its fields, or a function."""
    return lambda cause: STOPS.append(pytest.param(cause, kind, says, is_personal, id=cause.__name__))


@stop("question", "Which bank?")
def a_question(acme, model):
    model.script = lambda prompt: call("ask_person", question="@Maria Which bank?")
    acme.issue(assignee=acme.analyst)
    return "Answer", {"body": "The blue one."}


@stop("question", "No access.")
def a_block(acme, model):
    model.script = lambda prompt: call("block", reason="No access.", needs="Maria")
    acme.issue(assignee=acme.analyst)
    return "Answer", {"body": "Try now."}


@stop("review", "Done.")
def a_review(acme, model):
    acme.issue(assignee=acme.analyst, reviewer=acme.owner.member)
    return "Accept", {}


@stop("approval", "comment")
def a_gated_tool(acme, model):
    update_agent(acme.owner, agent=agent_of(acme.analyst), gated_tools=["comment"])
    model.script = lambda prompt: call("comment", body="Hello")
    acme.issue(assignee=acme.analyst)
    return "Approve", {}


@stop("approval", "files.example.com")
def a_host_to_allow(acme, model):
    model.script = lambda prompt: call("request_host", host="files.example.com", reason="For the data.")
    acme.issue(assignee=acme.engineer)
    return "Approve", {}


@stop("approval", "plan")
def a_plan(acme, model):
    update_company(acme.owner, approves_plans=True)
    steps = [call("create_issue", title=title, description="", assignee="analyst") for title in "AB"]
    model.script = in_turn(steps, call("wait"))
    plan = set_goal(acme.owner, title="Launch").issues.get()
    store(plan, reviewer=None)
    return "Approve", {}


@stop("stopped", "invalid part")
def a_refused_request(acme, model):
    model.script = lambda prompt: Raw(400, {"error": {"message": "It has an invalid part."}})
    acme.issue(assignee=acme.analyst)
    return "Retry", {}


@stop("stopped", "without ending it")
def too_many_attempts(acme, model):
    store(acme.issue(assignee=acme.analyst), attempts=limits.ATTEMPTS)
    return "Retry", {}


@stop("stopped", "still not right")
def too_many_reviews(acme, model):
    model.script = lambda prompt: call("request_changes", note="No.") if prompt.agent == "CEO" else DONE
    acme.issue(assignee=acme.analyst, reviewer=acme.ceo)
    work_until_quiet()
    Issue.objects.update(reviewer=None)
    return "Retry", {}


@stop("escalation", "The bank said no.")
def an_escalation(acme, model):
    model.script = lambda prompt: call("escalate", reason="The bank said no.")
    acme.issue(assignee=acme.analyst)
    return "Retry", {"note": "Ask another."}


@stop("escalation", "past its cap")
def a_runs_cost_cap(acme, model):
    Agent.objects.update(run_cap=1)
    acme.issue(assignee=acme.analyst)
    work_until_quiet()
    Agent.objects.update(run_cap=DOLLAR)
    return "Retry", {}


@stop("budget", "budget of Analyst")
def a_budget_that_is_used_up(acme, model):
    set_budget(acme.owner, budget=Budget.objects.get(pk=acme.analyst.id), limit=1000)
    acme.issue(assignee=acme.analyst), acme.issue(assignee=acme.analyst)
    return "Raise it", {}


@stop("budget", "budget of Analyst")
def a_low_budget(acme, model):
    set_budget(acme.owner, budget=Budget.objects.get(pk=acme.analyst.id), limit=9 * DOLLAR)
    spent = {"agentId": str(acme.analyst.id), "model": "other", "costCents": 800}
    Api.of(acme.owner).post(f"companies/{acme.company.id}/cost-events", spent, status=201)
    acme.issue(assignee=acme.analyst)
    return "Raise it", {}


@stop("model", "Incorrect key")
def a_bad_key(acme, model):
    model.script = lambda prompt: Raw(401, {"error": {"message": "Incorrect key"}})
    acme.issue(assignee=acme.analyst), acme.issue(assignee=acme.engineer)
    return "Try again", {}


@stop("model", "Overloaded")
def a_model_that_is_down(acme, model):
    model.script = lambda prompt: Raw(503, {"error": {"message": "Overloaded"}}, {"Retry-After": "600"})
    for _ in range(6):
        acme.issue(assignee=acme.analyst)
    return "Try again", {}


@stop("model", "no model")
def no_model(acme, model):
    Agent.objects.update(model=None)
    acme.issue(assignee=acme.analyst), acme.issue(assignee=acme.engineer)
    prices = {"input_price": 1, "output_price": 1}
    return lambda: create_profile(acme.owner, name="New", model="openai/new", api_base=model.url, **prices)


@stop("stopped", "503")
def an_outside_agent_that_fails(acme, model):
    model.script = lambda prompt: Raw(503, {}, {"Retry-After": "600"})
    acme.issue(assignee=acme.hire("Remote", adapter="http", model=None, adapter_config={"url": model.url}))
    return "Take over", {}, "Mark done"


@stop("alert", "cannot be read")
def a_source_that_has_gone(acme, model):
    project = create_project(acme.owner, name="Shop")

    def record(problem):
        record_source(acme.owner, project=project, seen=("", ""), branch="", problem=problem)

    record(f"The source cannot be read. {SOURCE_STOPPED}")
    return lambda: record("")


@stop("unassigned", "", is_personal=True)
def no_assignee(acme, model):
    issue = acme.issue(assignee=acme.analyst)
    Api.of(acme.person("Tom")).patch(f"issues/{issue}", {"assigneeAgentId": None})
    return "Assign", {"assignee": str(acme.analyst.id)}


@stop("unassigned", "No agent has the role", is_personal=True)
def a_role_that_nobody_has(acme, model):
    acme.issue(assignee=role_named(acme.owner, "recruiter"))
    return "Assign", {"assignee": str(acme.analyst.id)}


@stop("assigned", "", is_personal=True)
def work_for_a_person(acme, model):
    create_issue(acme.person("Tom"), title="Sign the lease", assignee=acme.owner.member)
    return "Mark done", {}


@pytest.mark.parametrize(("cause", "kind", "says", "is_personal"), STOPS)
def test_a_stop_is_told_once_everywhere_until_it_is_answered(
    acme,
    model,
    webhooks,
    cause,
    kind,
    says,
    is_personal,
):
    maria, api = signed_in(acme.owner), Api.of(acme.owner)
    add_channel(acme.owner, name="company", url=webhooks.url("company"))
    stops = ["questions", "reviews", "approvals", "alerts", "assignments"]
    for name in ("own", "asleep"):
        add_own_channel(acme.owner, name=name, url=webhooks.url(name), topics=stops)
    Channel.objects.filter(name="asleep").update(quiet_until=timezone.now() + timedelta(hours=1))

    def listed():
        needs, home = api.get(f"companies/{acme.company.id}/needs"), maria.get("/ACM/")
        assert api.get(f"companies/{acme.company.id}/digest")["needs"] == needs
        count = re.search(r'title="Needs you">(\d+)', home.text)
        assert int(count[1] if count else 0) == len(needs) == len(home.context["needs"])
        assert ("Nothing is waiting for you" in words(home)) == (not needs)
        return needs

    answer = cause(acme, model)
    work_until_quiet()
    clear_outdated()

    [need] = listed()
    assert need["kind"] == kind and says in need["reason"]
    assert says.lower() in words(maria.get("/ACM/attention")).lower()
    [line] = webhooks.lines("own")
    assert says in line and webhooks.lines("company") == ([] if is_personal else [line])

    model.script = lambda prompt: DONE
    if callable(answer):
        answer()
    else:
        label, fields, *then = answer
        assert button(maria, "/ACM/inbox", label)(**fields).status_code == 302
        for label in then:
            button(maria, "/ACM/inbox", label)()
    work_until_quiet()
    cancel_superseded_runs()
    clear_outdated()

    assert listed() == [] and not Issue.objects.exclude(status=Status.DONE).exists()
    assert [webhooks.lines(name) for name in ("own", "company", "asleep")] == [[], [], []]
