import json
from urllib.parse import urlencode

import pytest
import time_machine
from django.utils import timezone

from agents.routing.rules import configure_routing
from tasks.intake.services import SERVICES
from tasks.intake.sources import update_source
from tasks.models import Issue
from tasks.models.intake import Event
from tests.support.chats import add_source, deliver, run_intake


@pytest.fixture
def source(acme):
    configure_routing(acme.owner, asks_model=False)
    return add_source(acme.owner, "github")


def opened(association="MEMBER", **issue):
    issue = {"id": 5, "title": "It crashes", "body": None, "labels": [{"name": "bug"}]} | issue
    return {
        "action": "opened",
        "issue": issue | {"author_association": association, "html_url": "https://example.com/5"},
        "repository": {"full_name": "acme/shop"},
        "sender": {"login": "tom", "type": "User"},
    }


def commented(id=1, **issue):
    comment = {"id": id, "body": "Also on Linux.", "author_association": "OWNER"}
    return opened(**issue) | {"action": "created", "comment": comment}


def send(source, payload, event="issues"):
    return deliver(source, payload, headers={"X-GitHub-Event": event}).json()["status"]


def test_the_signature_in_githubs_documentation_passes():
    header = {
        "X-Hub-Signature-256": "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    }
    assert SERVICES["github"].is_authentic("It's a Secret to Everybody", header, b"Hello, World!")
    assert not SERVICES["github"].is_authentic("It's a Secret to Everybody", header, b"Hello, World?")


def test_an_issue_comes_in_once_as_json_or_as_a_form(source):
    payload = opened(body="1 + 1 & é")
    assert send(source, urlencode({"payload": json.dumps(payload)}).encode()) == "stored"
    assert send(source, payload) == "duplicate"
    assert send(source, commented(), "issue_comment") == "stored"
    run_intake()
    issue = Issue.objects.get()
    assert (issue.title, issue.labels.get().name) == ("It crashes", "bug")
    assert issue.description == "1 + 1 & é\n\n— tom, through Github https://example.com/5"
    assert issue.comments.get().body.startswith("Also on Linux.")


def test_pings_edits_pull_requests_and_bots_comments_are_ignored(source):
    ignored = [
        ({"zen": "Keep it simple.", "hook_id": 1}, "ping"),
        (opened() | {"action": "edited"}, "issues"),
        (commented(pull_request={"url": "x"}), "issue_comment"),
        (commented() | {"sender": {"login": "ci[bot]", "type": "Bot"}}, "issue_comment"),
    ]
    assert [send(source, *each) for each in ignored] == ["ignored"] * 4


def test_a_stranger_is_heard_only_when_allowed(acme, source):
    assert send(source, opened("NONE")) == "not_allowed"
    update_source(acme.owner, source=source, senders=["Tom"], chats=["acme/other"])
    assert send(source, opened("NONE")) == "not_allowed"
    update_source(acme.owner, source=source, chats=["Acme/Shop"])
    assert send(source, opened("NONE")) == "stored"


def test_whoever_can_write_in_a_private_repository_is_heard(source):
    private = {"repository": {"full_name": "acme/shop", "private": True}}
    assert send(source, opened("CONTRIBUTOR") | private) == "stored"


def test_a_comment_waits_for_an_issue_that_it_overtook(source):
    send(source, commented(), "issue_comment")
    send(source, commented(2) | {"issue": opened(id=6)["issue"]}, "issue_comment")
    run_intake()
    send(source, opened())
    with time_machine.travel(timezone.now()) as clock:
        clock.shift(61)
        run_intake()
    assert Issue.objects.get().comments.count() == 1
    assert Event.objects.get(key="comment:2").state == "discarded"
