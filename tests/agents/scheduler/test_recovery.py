from contextlib import suppress
from datetime import timedelta

import pytest

from agents.demo.model_server import call, in_turn
from agents.llm import requests
from agents.models import Charge, Run, Step
from agents.runs import leases
from agents.runtimes.builtin.tool_use import ToolUse
from agents.scheduler.heartbeat import execute_run, heartbeat, start_run
from agents.scheduler.tick import tick
from agents.tools.base import Effect, Tool
from agents.tools.toolbox import all_tools
from company.celery import app
from company.core.threads import stopping
from company.models import Activity, Member, Revision
from tasks.actions import comments
from tasks.models import Comment, InboxItem, Issue, Status, Wait
from tests.support.cast import fresh, work_until_quiet
from tests.support.faults import Killed, during_call, kill_at
from tests.support.promises import check_promises


def script(prompt):
    if prompt.agent == "Analyst":
        return call("finish", summary="Studied.")
    if "## Sub-issues" in prompt.text:
        return call("finish", summary="All done.")
    first = [
        call("comment", body="One."),
        call("create_issue", title="Study", description="", assignee="Analyst"),
    ]
    return in_turn(first, call("comment", body="Two."), call("wait"))(prompt)


def board():
    return (
        list(Issue.objects.order_by("number").values_list("title", "status", "assignee__name")),
        list(Comment.objects.order_by("issue__number", "number").values_list("author__name", "body")),
        list(Activity.objects.exclude(issue_id=None).order_by("id").values_list("summary", flat=True)),
        list(Run.objects.order_by("created_at").values_list("outcome", flat=True)),
    )


UNHARMED = (
    [("Plan", "done", "Engineer"), ("Study", "done", "Analyst")],
    [("Engineer", "One."), ("Engineer", "Two."), ("Engineer", "All done."), ("Analyst", "Studied.")],
    [
        *("created ACM-1", "moved ACM-1 to In progress", "commented on ACM-1", "created ACM-2"),
        *("commented on ACM-1", "moved ACM-1 to Blocked", "moved ACM-2 to In progress", "commented on ACM-2"),
        *("moved ACM-2 to Done", "moved ACM-1 to To do", "moved ACM-1 to In progress", "commented on ACM-1"),
        "moved ACM-1 to Done",
    ],
    ["wait", "finish", "finish"],
)


def second_call(use, tools):
    return use.call.name == "create_issue"


CRASH_POINTS = {
    "nowhere": (requests, "complete", {"times": 0}),
    "after reserving": (requests, "complete", {}),
    "after the reply, before storing it": (requests, "complete", {"after": True}),
    "after storing the completion": (ToolUse, "execute", {}),
    "between two tool calls": (ToolUse, "execute", {"when": second_call}),
    "after an effect, before its step": (comments, "add_comment", {"after": True}),
    "after an effect and its step": (ToolUse, "execute", {"when": second_call, "after": True}),
    "after the last step": (
        ToolUse,
        "execute",
        {"when": lambda use, _: use.call.name == "wait", "after": True},
    ),
}


def work_through_crashes(clock, rounds=4):
    for _ in range(rounds):
        with suppress(Killed):
            # The script expects the plan to wait before the study ends.
            heartbeat(Member.objects.get(name="Engineer").id)
            work_until_quiet()
        clock.shift(timedelta(seconds=22))
        tick()


@pytest.mark.parametrize("point", CRASH_POINTS)
def test_a_crash_gives_the_same_board_as_none(clock, acme, model, monkeypatch, point):
    model.script = script
    target, name, options = CRASH_POINTS[point]
    kill_at(monkeypatch, target, name, **options)
    acme.issue("Plan", assignee=acme.engineer)
    work_through_crashes(clock)
    assert board() == UNHARMED
    # Only a reply that died with its worker is asked for again.
    assert len(model.billed) == 5 + (point == "after the reply, before storing it")
    assert Charge.objects.filter(state="settled").count() == 5
    assert Charge.objects.filter(state="estimate").count() == (name == "complete" and point != "nowhere")
    check_promises(acme.company)


@pytest.mark.django_db(transaction=True)
def test_a_crash_before_the_nudge_loses_no_wake_up(clock, acme, model, monkeypatch):
    model.script, sent = script, []
    monkeypatch.setattr(app, "send_task", lambda job, arguments, **_: sent.append(arguments[0]))
    kill_at(monkeypatch, app, "send_task", when=lambda job, ids, **_: ids == [str(acme.analyst.id)])
    acme.issue("Plan", assignee=acme.engineer)
    for _ in range(3):
        while sent:
            sent.sort(key=str(acme.analyst.id).__eq__)
            with suppress(Killed):
                heartbeat(sent.pop(0))
        clock.shift(timedelta(seconds=22))
        tick()
    assert {issue.status for issue in Issue.objects.all()} == {Status.DONE}
    assert board()[1] == UNHARMED[1]


def test_an_outside_effect_with_an_unknown_outcome_is_not_repeated(clock, acme, model, monkeypatch):
    launches = []

    def launch(context) -> str:
        launches.append(1)
        raise Killed

    monkeypatch.setitem(all_tools(), "launch", Tool("launch", launch, Effect.OUTSIDE, core=True))
    model.script = in_turn(call("launch"), call("finish", summary="Checked."))
    issue = acme.issue(assignee=acme.engineer)
    work_through_crashes(clock)
    assert (launches, fresh(issue).status) == ([1], Status.DONE)
    assert "may or may not have happened" in model.prompts[1].results[0]


def test_a_run_that_keeps_killing_its_worker_is_handed_to_a_person(clock, acme, model, monkeypatch):
    kill_at(monkeypatch, requests, "complete", times=99)
    issue = acme.issue(assignee=acme.engineer)
    work_through_crashes(clock, rounds=6)
    assert (fresh(issue).waits_for, fresh(issue).waits_on) == (Wait.RESCUE, acme.owner.member)
    assert Charge.objects.count() == 3
    assert InboxItem.objects.filter(member=acme.owner.member).count() == 1


@pytest.mark.parametrize("resumed", [False, True])
def test_a_frozen_holder_whose_lease_was_taken_writes_nothing(clock, acme, model, monkeypatch, resumed):
    model.script = lambda prompt: call("finish", summary=f"Reply {len(model.prompts)}")
    issue = acme.issue(assignee=acme.engineer)

    def freeze():
        clock.shift(timedelta(seconds=22))
        tick()
        leases.renew_active_leases()
        if resumed:
            work_until_quiet()

    during_call(monkeypatch, freeze)
    heartbeat(acme.engineer.id)
    tick()
    work_until_quiet()
    assert [comment.body for comment in issue.comments.all()] == ["Reply 2"]
    assert Step.objects.filter(kind="model").count() == 1
    check_promises(acme.company)


def test_a_slow_but_live_run_is_left_alone(clock, acme, model, monkeypatch):
    def take_four_minutes():
        for _ in range(48):
            clock.shift(timedelta(seconds=5))
            leases.renew_active_leases()
            tick()
            heartbeat(acme.engineer.id)

    during_call(monkeypatch, take_four_minutes)
    issue = acme.issue(assignee=acme.engineer)
    work_until_quiet()
    assert (len(model.prompts), fresh(issue).status, Charge.objects.get().state) == (
        1,
        Status.DONE,
        "settled",
    )


def test_a_job_delivered_twice_does_nothing_the_second_time(acme):
    acme.issue(assignee=acme.engineer)
    heartbeat(acme.engineer.id)
    revision = Revision.objects.get().number
    heartbeat(acme.engineer.id)
    assert Revision.objects.get().number == revision


def test_a_shutdown_keeps_the_paid_reply_and_parks_at_the_next_step(acme, model, monkeypatch):
    issue = acme.issue(assignee=acme.engineer)
    during_call(monkeypatch, stopping.set)
    try:
        execute_run(start_run(acme.company.id, acme.engineer.id))
    finally:
        stopping.clear()
    assert (Run.objects.get().status, fresh(issue).holder) == ("parked", None)
    work_until_quiet()
    assert (len(model.prompts), fresh(issue).status) == (1, Status.DONE)
