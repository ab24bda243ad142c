"""Whatever keeps an agent from answering, the chat says so, and the board hears nothing."""

from contextlib import suppress
from datetime import timedelta

import pytest

from agents.actions.agents import update_agent
from agents.actions.budgets import set_budget
from agents.actions.chat import MOST_UNREAD, stop_answer
from agents.actions.hiring import let_go
from agents.demo.model_server import Raw, call, in_turn
from agents.models import Agent, Run
from agents.runtimes.builtin.tool_use import ToolUse
from agents.scheduler.heartbeat import start_run
from agents.scheduler.tick import tick
from company.actions.companies import set_paused
from company.core.errors import AgainstRule, TooFast
from company.core.money import DOLLAR
from company.models import Budget
from tasks.models import Comment, InboxItem, Issue
from tests.support.cast import agent_of, work_until_quiet
from tests.support.chatting import ask, lines, write
from tests.support.faults import Killed, during_call, kill_at
from tests.support.promises import check_promises
from tests.support.visiting import signed_in


@pytest.fixture(autouse=True)
def talkative(acme, model):
    model.script = lambda prompt: "Here I am."
    yield
    assert not Comment.objects.exists()
    assert not InboxItem.objects.filter(issue__status="chat").exclude(reason="reply").exists()
    check_promises(acme.company)


def notice_in(new_lines):
    [(kind, text)] = new_lines
    assert kind == "notice"
    return text


def assert_answers_now(acme):
    work_until_quiet()
    assert lines(acme.owner, acme.ceo)[-1] == ("text", "Here I am.")


@pytest.mark.parametrize("whole_company", [False, True])
def test_a_paused_agent_answers_once_it_is_resumed(acme, whole_company):
    agent = None if whole_company else acme.ceo
    set_paused(acme.owner, paused=True, agent=agent)
    assert f"{agent or acme.company} is paused" in notice_in(ask(acme.owner, acme.ceo))
    for number in range(MOST_UNREAD - 1):
        write(acme.owner, acme.ceo, f"Again {number}")
    with pytest.raises(TooFast):
        write(acme.owner, acme.ceo, "Once more")
    set_paused(acme.owner, paused=False, agent=agent)
    assert_answers_now(acme)
    assert Run.objects.count() == 1


def test_a_spent_budget_is_named_and_raising_it_brings_the_answer(acme, model):
    budget = Budget.objects.get(pk=acme.ceo.id)
    set_budget(acme.owner, budget=budget, limit=1)
    for text in ("Hello", "Still there?"):
        assert "waiting for money" in notice_in(ask(acme.owner, acme.ceo, text))
    assert not model.prompts
    set_budget(acme.owner, budget=budget, limit=DOLLAR)
    assert_answers_now(acme)
    assert "Still there?" in model.prompts[0].text


def test_a_model_that_is_down_is_tried_again_when_the_person_writes(acme, model, naps):
    script, model.script = model.script, lambda prompt: Raw(503)
    assert "try again" in notice_in(ask(acme.owner, acme.ceo))
    model.script = script
    write(acme.owner, acme.ceo, "And now?")
    assert_answers_now(acme)


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (Raw(401), "once an owner has fixed its model"),
        (Raw(400), "did not answer. The request was refused"),
        (call("list_goals"), "did not answer. The model kept repeating"),
        (" ", "did not answer. The model kept answering with no words"),
    ],
)
def test_a_model_that_gets_nowhere(acme, model, answer, words):
    model.script = lambda prompt: answer
    assert words in notice_in(ask(acme.owner, acme.ceo))


def test_the_cap_of_a_run_holds(acme):
    update_agent(acme.owner, agent=agent_of(acme.ceo), run_cap=1)
    assert "past its cap" in notice_in(ask(acme.owner, acme.ceo))
    update_agent(acme.owner, agent=agent_of(acme.ceo), run_cap=DOLLAR)
    assert ask(acme.owner, acme.ceo) == [("text", "Here I am.")]


@pytest.mark.parametrize("adapter", ["process", "http", "external"])
def test_an_outside_agent_says_how_to_reach_it(acme, adapter):
    Agent.objects.filter(pk=acme.engineer.pk).update(adapter=adapter, model=None)
    assert "mention @Engineer on an issue" in notice_in(ask(acme.owner, acme.engineer))
    assert not Run.objects.exists()


def test_a_program_with_one_of_the_companys_models_chats_through_that_model(acme):
    Agent.objects.filter(pk=acme.engineer.pk).update(adapter="process")
    assert ask(acme.owner, acme.engineer) == [("text", "Here I am.")]


def test_an_answer_can_be_stopped_and_ends_when_its_agent_leaves(acme, monkeypatch):
    ceo = agent_of(acme.ceo)
    during_call(monkeypatch, lambda: stop_answer(acme.owner, agent=ceo))
    assert "Maria stopped it" in notice_in(ask(acme.owner, acme.ceo))
    write(acme.owner, acme.ceo, "Again")
    start_run(acme.company.id, acme.ceo.id)
    let_go(acme.owner, agent=ceo)
    assert lines(acme.owner, acme.ceo)[-1] == ("notice", "CEO did not answer. CEO was let go.")
    with pytest.raises(AgainstRule, match="has left"):
        write(acme.owner, acme.ceo)


def test_a_message_that_waits_gets_a_notice_when_its_agent_leaves(acme):
    sam = acme.person("Sam")
    for person, body in [(acme.owner, "One"), (acme.owner, "Two"), (sam, "Three")]:
        write(person, acme.ceo, body)
    let_go(acme.owner, agent=agent_of(acme.ceo))
    notice = ("notice", "CEO will not answer: it was let go.")
    assert (lines(acme.owner, acme.ceo)[2:], lines(sam, acme.ceo)[1:]) == ([notice], [notice])
    assert not signed_in(sam).get(f"/ACM/chat/{acme.ceo.id}").context["is_open"]


def test_after_a_crash_nothing_is_changed_or_said_twice(clock, acme, model, monkeypatch):
    model.script = in_turn(call("create_issue", title="New", description="", assignee="Maria"), "Here I am.")
    kill_at(monkeypatch, ToolUse, "execute", after=True)
    with suppress(Killed):
        ask(acme.owner, acme.ceo)
    clock.shift(timedelta(seconds=22))
    tick()
    assert_answers_now(acme)
    assert ([kind for kind, _ in lines(acme.owner, acme.ceo)], Issue.objects.count()) == (
        ["text", "change", "text"],
        1,
    )
