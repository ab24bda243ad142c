import re

import pytest
from django.core.files.base import ContentFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from agents.demo.model_server import call, in_turn
from agents.models import Charge, Workspace
from agents.needs.digest import digest_for
from agents.needs.query import find_needs
from agents.needs.wording import digest_text
from company.actions.companies import set_paused
from company.core.money import to_cents
from company.db.rows import store
from tasks.actions.comments import add_comment
from tasks.actions.creating import create_issue
from tasks.actions.documents import attach
from tasks.actions.finishing import cancel
from tasks.actions.handover import block
from tasks.actions.notes import save_note
from tasks.models import Status
from tests.support.api import Api
from tests.support.cast import fresh, with_key, work_until_quiet
from tests.support.channels import later
from tests.support.crowd import add_issues
from tests.support.pressing import button
from tests.support.visiting import signed_in, words


def test_the_digest_says_what_ended_what_waits_and_what_it_cost(acme, model):
    api, tom = Api.of(acme.owner), acme.person("Tom")
    acme.issue("Old", assignee=acme.analyst)
    work_until_quiet()
    since = timezone.now()

    save = call("save_document", title="Prices", content="Up.")
    model.script = in_turn(save, call("finish", summary="They rose by 4%."))
    report = acme.issue("Compare prices", assignee=acme.analyst)
    attach(acme.owner, issue=report, file=ContentFile(b"1", name="input.csv"))
    work_until_quiet()
    store(attach(acme.owner, issue=report, file=ContentFile(b"2", name="chart.csv")), author=acme.analyst)
    Workspace.objects.create(issue=report, branch="b", merged_as="c0ffee00" * 5)
    cancel(acme.owner, issue=acme.issue("Dropped"))
    for who in (acme.owner, tom):
        block(tom, issue=acme.issue(), reason=f"Ask {who.member}", needs=who.member)
    set_paused(acme.owner, paused=True, agent=acme.engineer)
    acme.issue("Parked", assignee=acme.engineer)
    calls = len(model.prompts)

    # Unescaped, as people type it.
    digest = api.get(f"companies/{acme.company.id}/digest?since={since.isoformat()}")

    assert (digest["doneCount"], digest["cancelledCount"]) == (1, 1)
    dropped, done = digest["ended"]
    assert (dropped["title"], done["summary"], done["mergedAs"]) == (
        "Dropped",
        "They rose by 4%.",
        "c0ffee00" * 5,
    )
    assert [each["title"] for each in done["documents"]] == ["Prices"]
    assert [each["name"] for each in done["attachments"]] == ["chart.csv"]
    assert [need["reason"] for need in digest["needs"]] == ["Ask Maria"]
    assert [(each["nextMove"], each["reason"]) for each in digest["stuck"]] == [
        ("Needs Maria", "Ask Maria"),
        ("Needs Tom", "Ask Tom"),
        ("Waiting until Engineer is resumed", ""),
    ]
    cost = to_cents(sum(Charge.objects.filter(issue=report).values_list("amount", flat=True)))
    assert digest["costCents"] == done["costCents"] == cost > 0
    assert digest["costByAgent"] == [{"agentId": str(acme.analyst.id), "name": "Analyst", "costCents": cost}]
    text = digest_text(digest_for(acme.owner, since))
    assert "merged as c0ffee00, with Prices, chart.csv. They rose by 4%." in text and "Old" not in text
    assert api.get(f"companies/{acme.company.id}/digest")["doneCount"] == 2
    assert Api.of(acme.ceo).get(f"companies/{acme.company.id}/digest")["needs"] == []
    assert len(model.prompts) == calls


@pytest.mark.parametrize(
    ("since", "status"),
    [
        ("2026-01-01", 200),
        ("2026-01-01T08:00:00Z", 200),
        ("2026-01-01T08:00", 200),
        ("2999-01-01", 200),
        ("yesterday", 400),
        ("0001-01-01T00:00:00%2B05:00", 400),
    ],
)
def test_since_is_read_as_people_write_it(acme, since, status):
    Api.of(acme.owner).get(f"companies/{acme.company.id}/digest?since={since}", status=status)


def test_home_starts_at_the_last_visit_and_keeps_that_through_reloads(acme):
    maria = signed_in(acme.owner)

    def ended_after(title, **span):
        with later(**span):
            if title:
                cancel(acme.owner, issue=acme.issue(title))
            return [each.issue.title for each in maria.get("/ACM/").context["digest"].ended]

    assert ended_after("Evening", seconds=0) == ["Evening"]
    assert ended_after("Night", hours=30) == ["Night"]
    assert ended_after("", hours=30, minutes=5) == ended_after("", hours=30, minutes=25) == ["Night"]
    with later(hours=30, minutes=26):
        assert "Since your last visit" in words(maria.get("/ACM/"))
        mark_as_seen = button(maria, "/ACM/", "Mark as seen")
        cancel(acme.owner, issue=acme.issue("Meanwhile"))
        mark_as_seen()
    assert ended_after("", hours=30, minutes=27) == ["Meanwhile"]
    assert ended_after("", hours=40) == []


def test_an_answer_from_a_stale_tab_does_not_land_on_the_next_question(acme, model):
    maria, issue = signed_in(acme.owner), acme.issue(assignee=acme.analyst)
    for question in ("Delete the drafts?", "Delete the database?"):
        model.script = lambda prompt, question=question: call("ask_person", question=question)
        work_until_quiet()
        if "drafts" in question:
            answer = button(maria, "/ACM/", "Answer")
            answer(body="Yes")
    assert "no longer open" in answer(body="Yes").text
    assert fresh(issue).status == Status.BLOCKED


def test_notes_and_mentions_are_answered_in_place_by_those_who_may(acme, model):
    tom, vera = acme.person("Tom"), acme.person("Vera", "viewer")
    issue = acme.issue(assignee=acme.engineer, status=Status.BACKLOG)
    note = save_note(with_key(acme.analyst), text="Prices are in euros.", issue=issue)
    add_comment(with_key(acme.analyst), issue=issue, body="@Tom @Vera is that right?")
    assert [len(find_needs(each.member)) for each in (acme.owner, tom, vera)] == [1, 1, 1]

    button(signed_in(acme.owner), "/ACM/", "Accept")()
    reply = button(signed_in(tom), "/ACM/", "Reply")
    reply(body="It is."), reply(body="It is.")
    button(signed_in(vera), "/ACM/", "Dismiss")()

    assert [find_needs(each.member) for each in (acme.owner, tom, vera)] == [[], [], []]
    assert fresh(note).status == "accepted" and issue.comments.filter(body="It is.").count() == 1
    assert acme.analyst.inbox.get().comment.body == "It is."


def test_the_count_is_one_query_that_reads_only_indexes_and_the_api_pages_through_all(acme):
    like = create_issue(acme.person("Tom"), title="Yours", assignee=acme.owner.member)
    add_issues(acme, 900, like=like)
    type(like).objects.filter(number__lte=130).update(
        status=Status.TODO, assignee=acme.owner.member, waits_for="", waits_on=None, ended_at=None
    )
    assert acme.owner.member.company
    with CaptureQueriesContext(connection) as queries:
        assert len(find_needs(acme.owner.member)) == 100
    [query] = queries
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            plan = [row[-1] for row in cursor.execute(f"EXPLAIN QUERY PLAN {query['sql']}")]
        assert not [step for step in plan if re.match(r"SCAN (tasks_|agents_run|[A-Z]\d)", step)]
    assert "Inbox 99+" in words(signed_in(acme.owner).get("/ACM/board"))
    api, path = Api.of(acme.owner), f"companies/{acme.company.id}/needs?limit=500"
    everything = [*api.get(path), *api.get(f"{path}&offset=500")]
    assert len({need["id"] for need in everything}) == len(everything) >= 130


def test_finished_work_is_stuck_only_for_those_who_cannot_review_it(acme):
    tom, since = acme.person("Tom"), timezone.now()
    acme.issue(status="in_review", reviewer=acme.owner.member)
    counts = [
        (each.needs_count, each.stuck_count)
        for each in (digest_for(acme.owner, since), digest_for(tom, since))
    ]
    assert counts == [(1, 0), (0, 1)]
