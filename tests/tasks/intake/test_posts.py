from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from tasks.intake import posts
from tests.support.chats import (
    TOKENS,
    alerts,
    in_slack,
    in_telegram,
    run_intake,
    work,
)
from tests.support.faults import Killed, kill_at


@pytest.mark.parametrize(
    ("kind", "fault", "seconds"),
    [
        ("slack", (429, {"ok": False, "error": "ratelimited"}, {"Retry-After": "200"}), 200),
        ("slack", (200, {"ok": False, "error": "service_unavailable"}, {}), 60),
        ("telegram", (429, {"ok": False, "parameters": {"retry_after": 200}}, {}), 200),
    ],
)
def test_a_post_that_was_turned_away_is_sent_later(request, chat, model, kind, fault, seconds):
    (in_slack if kind == "slack" else in_telegram)(request.getfixturevalue(kind), "Do it")
    chat.faults = [fault]
    with time_machine.travel(timezone.now(), tick=False) as clock:
        work(model)
        for shift, sent in [(seconds - 1, 0), (2, 1), (3600, 1)]:
            clock.shift(shift)
            run_intake()
            assert len(chat.posts) == sent
    assert not alerts()


@pytest.mark.parametrize(
    ("kind", "faults", "words"),
    [
        ("slack", [(200, {"ok": False, "error": "not_in_channel"}, {})], "was not posted to Slack"),
        ("slack", [(200, {"ok": False, "error": "fatal_error"}, {})], "may not have reached"),
        ("telegram", [(0, None, {})], "may not have reached"),
        (
            "telegram",
            [(403, {"ok": False, "description": f"Kicked {TOKENS['telegram']}"}, {})],
            "Kicked [secret]",
        ),
        ("telegram", [(503, "<html>", {})] * 4, "was not posted to Telegram"),
    ],
)
def test_a_post_that_cannot_be_sent_safely_goes_to_a_person(request, chat, model, clock, kind, faults, words):
    (in_slack if kind == "slack" else in_telegram)(request.getfixturevalue(kind), "Do it")
    chat.faults = list(faults)
    work(model)
    for _ in range(4):
        clock.shift(timedelta(minutes=16))
        run_intake()
    [text] = alerts()
    assert words in text and chat.calls == len(faults)


def test_a_crash_after_posting_does_not_post_again(telegram, chat, model, clock, monkeypatch):
    in_telegram(telegram, "Do it")
    kill_at(monkeypatch, posts.SERVICES["telegram"], "post", after=True)
    with pytest.raises(Killed):
        work(model)
    clock.shift(posts.SENDING)
    run_intake()
    assert len(chat.posts) == len(alerts()) == 1
