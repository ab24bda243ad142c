"""What one reply of the model may do, and what the next request then holds."""

import socket
import threading
from contextlib import suppress

import pytest

from agents.actions.profiles import update_profile
from agents.demo.model_server import call, in_turn
from agents.llm.client import complete, connection_of
from agents.llm.errors import CallError, ErrorKind
from agents.models import Run
from tasks.actions.comments import add_comment
from tasks.actions.goals import set_goal
from tasks.actions.projects import create_project
from tasks.models import Issue, Project, Status
from tests.support.cast import fresh, work_until_quiet
from tests.support.faults import during_call

FINISH = call("finish", summary="Done.")


def test_a_run_does_not_end_past_an_error_that_the_model_has_not_seen(acme, model):
    model.script = in_turn(
        [call("save_document", title="Report", text="Findings"), FINISH],
        [call("save_document", title="Report", content="Findings"), FINISH],
    )
    issue = acme.issue(assignee=acme.analyst)
    work_until_quiet()
    assert (fresh(issue).status, issue.documents.count(), issue.comments.count()) == (Status.DONE, 1, 1)


def test_a_model_that_has_seen_the_error_may_end_all_the_same(acme, model):
    model.script = lambda prompt: [call("teleport"), FINISH]
    issue = acme.issue(assignee=acme.analyst)
    work_until_quiet()
    assert (fresh(issue).status, len(model.prompts)) == (Status.DONE, 2)


def test_a_run_ends_when_it_gives_its_own_issue_away_by_name(acme, model):
    issue = acme.issue(assignee=acme.ceo)
    model.script = in_turn(call("update_issue", issue=str(issue), assignee="Maria", note="Yours."), FINISH)
    work_until_quiet()
    assert (Run.objects.get().status, len(model.prompts)) == ("succeeded", 1)


def test_a_planner_cannot_hide_a_persons_project_behind_a_namesake(acme, model):
    project = create_project(acme.owner, name="Shop")
    model.script = in_turn(
        call("create_project", name="shop"),
        call("create_issue", title="Build", description="", assignee="Maria", project="shop"),
        call("wait"),
    )
    set_goal(acme.owner, title="Launch")
    work_until_quiet()
    assert Issue.objects.get(title="Build").project == project == Project.objects.get()


@pytest.mark.parametrize(
    ("name", "before_news"), [("mistral/mistral-large-latest", "assistant"), ("openai/scripted", "tool")]
)
def test_news_follows_a_result_in_a_way_that_the_model_accepts(acme, model, monkeypatch, name, before_news):
    update_profile(acme.owner, profile=acme.profile, model=name)
    issue = acme.issue(assignee=acme.engineer)
    model.script = in_turn(call("comment", body="Starting."), FINISH)
    during_call(monkeypatch, lambda: add_comment(acme.owner, issue=issue, body="Make it green"))
    work_until_quiet()
    *_, before, news = model.prompts[1].body["messages"]
    assert before["role"] == before_news and "Make it green" in news["content"]


def test_a_server_that_keeps_sending_blanks_does_not_outlast_the_timeout(acme):
    over = threading.Event()

    def dribble(server):
        with server.accept()[0] as line, suppress(ConnectionError):
            line.sendall(b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n\r\n")
            while not over.wait(0.1):
                line.sendall(b" ")

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=dribble, args=[server], daemon=True).start()
        address = f"http://127.0.0.1:{server.getsockname()[1]}/v1"
        profile = update_profile(acme.owner, profile=acme.profile, api_base=address, timeout_seconds=1)
        with pytest.raises(CallError) as raised:
            complete(profile, [{"role": "user", "content": "Hello"}], [], **connection_of(profile))
        over.set()
    assert "timed out" in str(raised.value)
    assert raised.value.kind == ErrorKind.TRANSIENT
    assert raised.value.maybe_billed
