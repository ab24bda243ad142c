from datetime import timedelta

import pytest
from django.db import connection
from django.test import Client

from agents.routing.rules import add_rule
from company.actions.secrets import save_secret
from company.celery import app
from company.core.errors import AgainstRule, Forbidden
from company.core.threads import stopping
from company.ops.server.worker import running_worker
from tasks.actions.projects import create_project
from tasks.intake import events, receiving
from tasks.intake.events import discard_events, retry_events
from tasks.intake.jobs import sweep
from tasks.intake.sources import delete_source, update_source
from tasks.models import Issue, Priority
from tasks.models.intake import Event
from tests.support.cast import work_until_quiet
from tests.support.chats import SECRET, add_source, alerts, deliver, run_intake
from tests.support.faults import Killed, kill_at
from tests.support.jobs import run_jobs
from tests.support.waiting import wait_until


@pytest.fixture
def source(acme):
    add_rule(acme.owner, assignee=acme.engineer)
    return add_source(acme.owner, "json")


def test_an_event_becomes_a_routed_issue_whose_text_is_outside_text(acme, model, source):
    update_source(acme.owner, source=source, project=create_project(acme.owner, name="Shop"))
    save_secret(acme.owner, name="key", value="hunter2hunter2")
    event = {
        "id": 7,
        "title": "Refund",
        "description": "Use hunter2hunter2",
        "priority": "High",
        "labels": ["a"],
    }
    with run_jobs("tasks.take_events", "agents.route"):
        assert deliver(source, event).json() == {"status": "stored"}
        assert "hunter2" not in str(Event.objects.get().message) and not Issue.objects.exists()
        deliver(source, {"title": "More", "description": "@CEO it was order 12", "follows": "7"})
    issue = Issue.objects.get()
    assert (issue.title, issue.description, issue.priority) == ("Refund", "Use [secret]", Priority.HIGH)
    assert (issue.source, issue.project.name, issue.labels.get().name) == ("Json", "Shop", "a")
    assert (issue.assignee, issue.comments.get().author.kind) == (acme.engineer, "system")
    work_until_quiet()
    assert [prompt.text.count("<outside>") for prompt in model.prompts] == [2]


def test_a_redelivery_is_known_by_its_id_its_key_or_its_body(source):
    twice = [
        ({"id": 1, "title": "A"}, {"id": "1", "title": "A, reworded"}, {}),
        ({"title": "B"}, {"title": "B, reworded"}, {"Idempotency-Key": "b"}),
        ({"title": "C"}, b'{"title": "C"}', {}),
    ]
    for first, second, headers in twice:
        deliver(source, first, headers=headers)
        run_intake()
        assert deliver(source, second, headers=headers).json() == {"status": "duplicate"}
    run_intake()
    assert sorted(Issue.objects.values_list("title", flat=True)) == ["A", "B", "C"]


@pytest.mark.long
def test_a_thousand_events_delivered_thrice_while_the_worker_is_down(transactional_db, source, request):
    request.addfinalizer(stopping.clear)
    client, work, queries = Client(), [], []
    app.control.purge()
    with connection.execute_wrapper(lambda execute, *query: queries.append(query[0]) or execute(*query)):
        for number in [*range(1000)] * 3:
            queries.clear()
            answer = deliver(source, {"id": number, "title": f"Event {number}"}, client=client)
            work.append((answer.status_code, answer.json()["status"], len(queries)))
    # However many wait, a delivery does the same work, and leaves the rest to one job.
    assert set(work[1:1000]) == {(200, "stored", work[1][2])} and work[0][:2] == (200, "stored")
    assert set(work[1000:]) == {(200, "duplicate", work[1000][2])} and work[1000][2] > 0
    assert app.control.purge() == 1 and not Issue.objects.exists()
    with pytest.MonkeyPatch.context() as patch:
        # Routing and the agents' work on a thousand issues would only make this slow.
        patch.setattr("tasks.actions.moves.enqueue", lambda *job: None)
        with running_worker():
            sweep()
            sweep()
            wait_until(lambda: not events.due_events().exists(), seconds=200)
    titles = Issue.objects.order_by("number").values_list("title", flat=True)
    assert list(titles) == [f"Event {number}" for number in range(1000)]


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"{", 400, "not valid JSON"),
        ([], 400, "JSON object"),
        ({"description": "x"}, 400, "title is required"),
        ({"title": " "}, 400, "title cannot be empty"),
        ({"title": "a\0"}, 400, "NUL"),
        ({"title": "a", "priority": "asap"}, 400, "critical, high"),
        ({"title": "a", "id": {}}, 400, "id is not valid"),
        ({"title": "a", "description": "x" * 100_000}, 413, "the limit is"),
        (b'{"title": "a", "x": ' + b"[" * 50 + b"]" * 50 + b"}", 413, "nested"),
    ],
    ids=range(9),
)
def test_a_bad_event_is_refused_with_its_cause(source, body, status, cause):
    response = deliver(source, body)
    assert (response.status_code, Event.objects.count()) == (status, 0)
    assert cause in response.json()["error"]


def test_only_a_signed_post_to_a_listening_source_is_stored(acme, source, monkeypatch):
    event = {"title": "A"}
    assert deliver(source, event, secret="another").status_code == 401
    assert deliver(source, event, headers={"X-Pulseboard-Signature": "é"}).status_code == 401
    assert Client().get(f"/api/hooks/{source.id}").status_code == 405
    assert Client().post("/api/hooks/nothing").status_code == 404
    monkeypatch.setattr(receiving, "MOST_WAITING", 1)
    assert [deliver(source, {"title": title}).status_code for title in "BBC"] == [200, 200, 429]
    update_source(acme.owner, source=source, secret=SECRET[::-1])
    assert deliver(source, event).status_code == 401
    update_source(acme.owner, source=source, enabled=False)
    assert deliver(source, event, secret=SECRET[::-1]).status_code == 404
    assert Event.objects.get().title == "B"


def test_a_crash_between_the_issue_and_its_event_makes_one_issue(source, monkeypatch):
    deliver(source, {"title": "A"})
    kill_at(monkeypatch, events, "create_issue", after=True)
    with pytest.raises(Killed):
        run_intake()
    run_intake()
    assert Issue.objects.get() == Event.objects.get().issue


def test_a_failure_is_retried_after_1_5_and_15_minutes_and_then_shown(acme, source, clock, monkeypatch):
    tries, create_issue = [], events.create_issue

    def failing(actor, **fields):
        issue = create_issue(actor, **fields)
        if issue.title == "Bad":
            tries.append(minute)
            raise RuntimeError
        return issue

    monkeypatch.setattr(events, "create_issue", failing)
    deliver(source, {"title": "Bad"})
    deliver(source, {"title": "Good"})
    for minute in range(25):
        assert len(alerts()) == (minute > 21)
        run_intake()
        clock.shift(61)
    assert tries == [0, 1, 6, 21]
    assert "“Bad” from Json" in alerts()[0] and Issue.objects.get().title == "Good"
    monkeypatch.undo()
    retry_events(acme.owner, events=Event.objects.all())
    run_intake()
    assert Issue.objects.count() == 2


def test_events_past_their_time_to_live_go_to_a_person_in_one_alert(acme, source, outsider, clock):
    for title in "ABC":
        deliver(source, {"title": title})
    with pytest.raises(AgainstRule, match="not taken yet"):
        delete_source(acme.owner, source=source)
    clock.shift(timedelta(hours=25))
    run_intake()
    assert (len(alerts()), Issue.objects.count()) == (1, 0)
    with pytest.raises(AgainstRule):
        retry_events(outsider, events=Event.objects.all())
    with pytest.raises(Forbidden):
        retry_events(type(outsider)(acme.ceo), events=Event.objects.all())
    discard_events(acme.owner, events=Event.objects.filter(title="A"))
    assert retry_events(acme.owner, events=Event.objects.all()) == 2
    run_intake()
    delete_source(acme.owner, source=source)
    assert sorted(Issue.objects.values_list("title", flat=True)) == ["B", "C"]
    assert not acme.company.secrets.exists()


def test_an_unusual_silence_raises_one_alert(acme, source, clock):
    rare = add_source(acme.owner, "json", name="Rare")
    deliver(rare, {"title": "Once"})
    for number in range(10):
        clock.shift(timedelta(hours=3))
        deliver(source, {"title": f"Event {number}"})
        run_intake()
    for hours, count in [(5, 0), (1.1, 1), (48, 1)]:
        clock.shift(timedelta(hours=hours))
        run_intake()
        assert len(alerts()) == count
    assert "Json has delivered nothing for 6" in alerts()[0]
    update_source(acme.owner, source=rare, silence_minutes=60)
    run_intake()
    assert len(alerts()) == 2
