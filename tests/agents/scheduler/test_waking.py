from datetime import timedelta

import pytest

from agents.actions.runs import retry, stop_run
from agents.demo.model_server import Raw, call, in_turn
from agents.models import Run
from agents.scheduler.heartbeat import heartbeat
from agents.scheduler.tick import tick
from company.access.queries import role_named
from company.models import Revision
from tasks.actions.comments import add_comment
from tasks.actions.editing import update_issue
from tasks.models import InboxItem, Priority, Reason, Status
from tests.support.cast import fresh, work_until_quiet
from tests.support.faults import during_call


def pass_time(clock, span, step=timedelta(minutes=5, seconds=1)):
    for _ in range(span // step + 1):
        clock.shift(step)
        tick()
        work_until_quiet()


def test_idle_agents_and_unchanged_blocked_work_cost_nothing_in_a_day(clock, acme, model):
    model.script = lambda prompt: call("block", reason="Which bank?", needs="Maria")
    for number in range(7):
        agent = acme.hire(f"Clerk {number}", manager=acme.owner.member)
        if number % 2:
            acme.issue(assignee=agent)
    acme.issue("Behind a blocker", assignee=acme.engineer, blockers=[acme.issue(assignee=acme.owner.member)])
    work_until_quiet()
    before = len(model.prompts), Run.objects.count(), Revision.objects.get().number
    assert before[:2] == (3, 3)
    pass_time(clock, timedelta(days=1))
    assert (len(model.prompts), Run.objects.count(), Revision.objects.get().number) == before


def test_a_timer_an_assignment_and_a_mention_together_give_one_run(clock, acme, model):
    issue = acme.issue(assignee=acme.engineer)
    add_comment(acme.owner, issue=issue, body="@engineer, please hurry")
    clock.shift(timedelta(minutes=6))
    tick()
    for _ in range(3):
        heartbeat(acme.engineer.id)
    assert (Run.objects.count(), len(model.prompts)) == (1, 1)
    assert "please hurry" in model.prompts[0].text
    assert not InboxItem.objects.filter(member=acme.engineer, handled_at=None).exists()


def test_a_full_worker_goes_on_to_the_agents_that_it_turned_away(acme, settings):
    settings.CELERY_WORKER_CONCURRENCY = 2
    issues = [acme.issue(assignee=agent) for agent in (acme.engineer, acme.analyst, acme.ceo)]
    heartbeat(acme.engineer.id)
    assert {fresh(issue).status for issue in issues} == {Status.DONE}


def test_an_agent_on_heartbeats_only_waits_for_its_heartbeat(clock, acme, model):
    issue = acme.issue(assignee=acme.hire("Slow", wakes_at_once=False))
    add_comment(acme.owner, issue=issue, body="@Slow now!")
    clock.shift(timedelta(minutes=4))
    tick()
    work_until_quiet()
    assert not model.prompts
    pass_time(clock, timedelta(minutes=1))
    assert fresh(issue).status == Status.DONE


def test_work_is_picked_by_status_then_priority_then_age(acme, model):
    mine = {"assignee": acme.engineer}
    acme.issue("Old", **mine)
    acme.issue("For the role", assignee=role_named(acme.owner, "engineer"), priority=Priority.HIGH)
    acme.issue("New", **mine)
    acme.issue("Begun", status=Status.IN_PROGRESS, priority=Priority.LOW, **mine)
    acme.issue("Urgent", priority=Priority.CRITICAL, **mine)
    acme.issue("Not yet", status=Status.BACKLOG, **mine)
    acme.issue("Nobody's")
    work_until_quiet()
    assert [prompt.title for prompt in model.prompts] == ["Begun", "Urgent", "For the role", "Old", "New"]


@pytest.mark.parametrize("ending", [Status.DONE, Status.CANCELLED])
@pytest.mark.parametrize("status", [Status.TODO, Status.BLOCKED])
def test_an_ended_blocker_wakes_the_assignee(acme, model, ending, status):
    blocker = acme.issue("First")
    issue = acme.issue(assignee=acme.engineer, blockers=[blocker], status=status)
    work_until_quiet()
    assert not model.prompts
    update_issue(acme.owner, issue=blocker, status=ending)
    work_until_quiet()
    assert (Run.objects.get().wake_reason, fresh(issue).status) == (Reason.BLOCKERS_ENDED, Status.DONE)


def test_a_comment_during_a_run_reaches_its_next_step(acme, model, monkeypatch):
    issue = acme.issue(assignee=acme.engineer)
    model.script = in_turn(call("comment", body="Starting."), call("finish", summary="Done."))
    during_call(monkeypatch, lambda: add_comment(acme.owner, issue=issue, body="Make it green"))
    work_until_quiet()
    assert "Make it green" in model.prompts[1].text
    assert Run.objects.count() == 1


@pytest.mark.parametrize(
    "ending",
    [
        call("finish", summary="Done."),
        call("block", reason="Stuck.", needs="CEO"),
        call("escalate", reason="Too hard."),
        Raw(400),
        "stopped",
        "cancelled",
    ],
    ids=str,
)
def test_a_comment_during_the_last_step_reaches_the_next_run(acme, model, monkeypatch, ending):
    issue = acme.issue(assignee=acme.engineer)
    model.script = lambda prompt: call("finish", summary="Seen.") if len(model.prompts) > 1 else ending

    def interfere():
        add_comment(acme.owner, issue=issue, body="Make it green")
        if ending == "stopped":
            stop_run(acme.owner, run=Run.objects.get())
        if ending == "cancelled":
            update_issue(acme.owner, issue=issue, status=Status.CANCELLED)

    during_call(monkeypatch, interfere)
    work_until_quiet()
    if ending in ("stopped", "cancelled"):
        # Whoever calls the work off also decides when there is a next run.
        assert len(model.prompts) == 1
        update_issue(acme.owner, issue=issue, status=Status.TODO)
        work_until_quiet()
    assert any(prompt.agent == "Engineer" and "Make it green" in prompt.text for prompt in model.prompts)


def test_a_stopped_run_leaves_its_news_for_the_retry_and_does_not_start_again(acme, model, monkeypatch):
    issue = acme.issue(assignee=acme.engineer)
    add_comment(acme.owner, issue=issue, body="Make it green")
    during_call(monkeypatch, lambda: stop_run(acme.owner, run=Run.objects.get()))
    work_until_quiet()
    assert (len(model.prompts), fresh(issue).status) == (1, Status.BLOCKED)
    assert Run.objects.get().cost > 0
    assert InboxItem.objects.filter(member=acme.engineer, reason=Reason.COMMENT, handled_at=None).exists()
    retry(acme.owner, issue=issue)
    work_until_quiet()
    assert "New comment: comment #1 by Maria" in model.prompts[1].text


def test_a_manager_is_woken_once_for_its_teams_blocked_issue(clock, acme, model):
    model.script = lambda prompt: (
        call("finish", summary="Maria has to decide.")
        if prompt.is_reply
        else call("block", reason="Which bank?", needs="Maria")
    )
    acme.issue(assignee=acme.engineer)
    work_until_quiet()
    pass_time(clock, timedelta(hours=3))
    assert [prompt.agent for prompt in model.prompts] == ["Engineer", "CEO"]
    assert "Which bank?" in model.prompts[1].text


@pytest.mark.parametrize(("summary", "runs"), [("Done.", 2), ("Done. @CEO, is blue right?", 3)])
def test_a_reviewers_comment_wakes_the_author_only_if_it_asked(acme, model, summary, runs):
    review = [call("comment", body="Fine by me."), call("accept", note="Good.")]
    model.script = lambda prompt: (
        review if prompt.agent == "CEO" else call("finish", summary="Thanks." if prompt.is_reply else summary)
    )
    issue = acme.issue(assignee=acme.engineer, reviewer=acme.ceo)
    work_until_quiet()
    assert (fresh(issue).status, Run.objects.count()) == (Status.DONE, runs)


def test_a_manager_reassigns_the_stalled_issue_of_a_paused_report(clock, acme, model):
    lead = acme.hire("Lead", "manager")
    issue = acme.issue(assignee=acme.hire("Away", manager=lead, paused=True))
    model.script = lambda prompt: (
        call("reassign", assignee="Engineer", note="Away is away.")
        if prompt.is_reply
        else call("finish", summary="Done.")
    )
    pass_time(clock, timedelta(minutes=70))
    assert (fresh(issue).assignee, fresh(issue).status) == (acme.engineer, Status.DONE)
    assert [prompt.agent for prompt in model.prompts] == ["Lead", "Engineer"]


def test_cancelling_an_issue_ends_its_sub_issues_and_their_runs(acme, model, monkeypatch):
    parent = acme.issue(assignee=acme.owner.member)
    child = acme.issue(parent=acme.issue(parent=parent), assignee=acme.engineer)
    during_call(monkeypatch, lambda: update_issue(acme.owner, issue=parent, status=Status.CANCELLED))
    work_until_quiet()
    assert (fresh(child).status, child.comments.count()) == (Status.CANCELLED, 0)
    assert (Run.objects.get().status, Run.objects.get().outcome) == ("cancelled", "overruled")
