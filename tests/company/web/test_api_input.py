"""Bad input gets a 4xx that names the field, and changes nothing."""

import codecs
import json

import pytest
import time_machine
from django.utils import timezone

from company.models import Revision
from tests.support.api import Api


def nested(depth):
    return b'{"title": "T", "extra": ' + b"[" * depth + b"]" * depth + b"}"


BAD_ISSUES = [
    ({"title": "a\0b"}, 400, "title"),
    ({"title": "T", "description": "\0"}, 400, "description"),
    ({"title": "T", "labels": ["\0"]}, 400, "labels"),
    ({"title": "x" * 200_000}, 413, "title"),
    ({"title": "T", "description": "x" * 100_001}, 413, "description"),
    ({"title": " "}, 400, "title"),
    ({"title": None}, 400, "title"),
    ({"title": 5}, 400, "title"),
    ({}, 400, "title"),
    ({"title": "T", "priority": "urgent"}, 400, "priority"),
    ({"title": "T", "status": "open"}, 400, "status"),
    ({"title": "T", "assigneeAgentId": "7"}, 400, "assigneeAgentId"),
    ({"title": "T", "assigneeRole": "wizard"}, 404, "assigneeRole"),
    ({"title": "T", "parentId": "ACM-99"}, 404, "parentId"),
    ({"title": "T", "blockedByIssueIds": ["ACM-1"] * 101}, 413, "blockedByIssueIds"),
    ({"title": "T", "extra": [0] * 50_001}, 413, "extra"),
    (nested(40), 413, "extra"),
    (nested(100_000), 400, "body"),
    (b'{"title": ', 400, "body"),
    (b'{"title": "\xff"}', 400, "body"),
    (b'{"title": "\\ud800"}', 400, "body"),
    (b'{"title": "T", "extra": NaN}', 400, "body"),
    (b'["title"]', 400, "body"),
    (b" " * (8 * 2**20 + 1), 413, "body"),
]


def test_a_bad_issue_is_refused_by_field(acme):
    api, before = Api.of(acme.owner), Revision.objects.get().number
    for body, status, field in BAD_ISSUES:
        error = api.post(f"companies/{acme.company.id}/issues", body, status=status)
        assert error["details"]["field"] == field, error
        assert field in error["error"] and len(error["error"]) < 300, error
    assert Revision.objects.get().number == before


def test_a_bad_query_is_refused_by_field(acme):
    api = Api.of(acme.owner)
    for query in (
        "limit=0",
        "limit=many",
        "offset=-1",
        f"offset={10**30}",
        "status=open",
        "q=%00",
        "goalId=7",
    ):
        error = api.get(f"companies/{acme.company.id}/issues?{query}", status=400)
        assert error["details"]["field"] == query.partition("=")[0]


def test_an_actions_field_names_are_given_in_camel_case(acme):
    error = Api.of(acme.owner).patch(f"agents/{acme.ceo.id}", {"heartbeatSeconds": 0}, status=400)
    assert error["details"] == {"field": "heartbeatSeconds"}
    assert error["error"].startswith("heartbeatSeconds must be")


def test_unknown_fields_and_a_byte_order_mark_change_nothing(acme):
    body = codecs.BOM_UTF8 + json.dumps({"title": "Привет", "workMode": "standard"}).encode() + b"\r\n"
    assert Api.of(acme.owner).post(f"companies/{acme.company.id}/issues", body)["title"] == "Привет"


@pytest.mark.parametrize(
    "path", ["nothing", "", "companies/", "issues/ACM-1/nothing", "issues/%00", "goals/7", "issues//comments"]
)
def test_an_unknown_path_or_id_gets_404_in_json(outsider, path):
    assert set(Api.of(outsider).get(path, status=404)) == {"error", "code", "details"}


def test_a_wrong_method_gets_405_with_the_right_ones(outsider):
    for method in ("DELETE", "TRACE"):
        response = Api.of(outsider).send(method, "companies")
        assert (response.status_code, response.json()["code"]) == (405, "wrong_method")
        assert response["Allow"] == "GET, POST"


def test_the_rate_limit_is_for_one_key_and_one_second(outsider, settings):
    assert settings.API_REQUESTS_PER_SECOND >= 1000
    settings.API_REQUESTS_PER_SECOND = 3
    hasty, calm = Api.of(outsider), Api.of(outsider)
    with time_machine.travel(timezone.now(), tick=False) as clock:
        responses = [hasty.send("GET", "companies") for _ in range(4)]
        assert [response.status_code for response in responses] == [200, 200, 200, 429]
        assert responses[-1]["Retry-After"] == "1"
        calm.get("companies", status=200)
        clock.shift(1)
        hasty.get("companies", status=200)
