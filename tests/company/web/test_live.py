"""What open tabs cost the server."""

import re
from types import SimpleNamespace

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from company.web.pages import live
from tests.support.visiting import signed_in


def poll(client, page, address="/ACM/board", age=1):
    revision = re.search(r'data-revision="(\d+)"', page.text)[1]
    return client.get(address, headers={"X-Revision": revision, "X-Age": str(age)})


@pytest.mark.parametrize(("tabs", "longest_wait"), [(5, 1), (100, 9)])
def test_redraws_keep_to_their_share_and_no_tab_is_passed_over(monkeypatch, tabs, longest_wait):
    clock = SimpleNamespace(now=1000.0, monotonic=lambda: clock.now, thread_time=lambda: clock.now)
    monkeypatch.setattr(live, "time", clock)
    pacer, drawn_at, draws, waits = live.Pacer(), [999] * tabs, 0, []
    for second in range(1000, 1200):
        for tab in range(tabs):
            clock.now = second + tab / tabs
            with pacer.turn(second - drawn_at[tab]) as is_granted:
                if is_granted:
                    clock.now += 0.008
                    drawn_at[tab], draws = second, draws + 1
            waits.append(second - drawn_at[tab] + 1)
    assert draws * 0.008 <= 200 * live.SHARE_OF_TIME * 1.05
    assert max(waits) <= longest_wait


def test_an_old_page_is_redrawn_without_a_write_and_a_senseless_age_counts_as_none(acme):
    maria = signed_in(acme.owner)
    page = maria.get("/ACM/board")
    answers = [poll(maria, page, age=age).status_code for age in (14, 15, "9" * 5000, "-20", "²")]
    assert answers == [204, 200, 200, 204, 204]


def test_a_poll_leaves_a_message_for_the_tab_that_sent_the_form(acme):
    maria = signed_in(acme.owner)
    other_tab = maria.get("/ACM/board")
    maria.post("/ACM/new-issue", {"title": "Something new"})

    redrawn = poll(maria, other_tab).text
    assert "Something new" in redrawn and "Created ACM-1" not in redrawn
    assert "Created ACM-1" in maria.get("/ACM/issues/ACM-1").text


def test_people_share_one_drawing_of_the_board_but_not_their_rights_or_filters(acme):
    maria, tom = signed_in(acme.owner), signed_in(acme.person("Tom"))
    ann, vera = signed_in(acme.person("Ann")), signed_in(acme.person("Vera", "viewer"))
    page = maria.get("/ACM/board")
    acme.issue("Something new", priority=1)
    assert "Something new" in poll(tom, page).text

    with CaptureQueriesContext(connection) as queries:
        assert "Something new" in poll(ann, page).text
    assert not any("tasks_tally" in each["sql"] for each in queries)
    assert "Select ACM-1" in poll(ann, page).text and "Select ACM-1" not in poll(vera, page).text
    assert "Something new" not in poll(ann, page, "/ACM/board?priority=low").text
    acme.issue("Newer still")
    assert "Newer still" in poll(ann, page).text


def test_a_tab_that_has_waited_takes_a_recent_drawing_and_never_goes_back(acme, monkeypatch):
    monkeypatch.setattr(live, "SHARED_SECONDS", 600)
    maria = signed_in(acme.owner)
    empty = maria.get("/ACM/board")
    acme.issue("First")
    poll(maria, empty)
    acme.issue("Second")
    fresh = maria.get("/ACM/board")
    acme.issue("Third")

    late = poll(maria, empty, age=601)
    assert "First" in late.text and "Second" not in late.text
    assert "Third" in poll(maria, fresh, age=601).text and "Third" in poll(maria, late).text
