from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier

import pytest
import time_machine
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connections
from django.utils import timezone

from agents.packages.files import zip_of
from company.models import ApiKey, Company, Replay
from company.web.api import idempotency
from tests.support.api import Api
from tests.support.packages import BAKERY

KEY = {"Idempotency-Key": "attempt 1"}


@pytest.fixture
def issues(outsider):
    return f"companies/{outsider.company_id}/issues"


def test_a_repeat_gets_the_first_reply_and_does_nothing(outsider, issues):
    api = Api.of(outsider)
    first, second = (api.send("POST", issues, {"title": "Once"}, **KEY) for _ in range(2))
    assert (first.status_code, second.status_code, second.content) == (201, 201, first.content)
    assert ("Idempotent-Replayed" in first, "Idempotent-Replayed" in second) == (False, True)
    assert len(api.get(issues)) == 1


def test_a_key_belongs_to_one_request_and_one_token(outsider, issues):
    api = Api.of(outsider, **KEY)
    api.post(issues, {"title": "One"})
    assert api.post(issues, {"title": "Another"}, status=422)["code"] == "key_reused"
    api.post(f"companies/{outsider.company_id}/goals", {"title": "One"}, status=422)
    assert Api.of(outsider, **KEY).post(issues, {"title": "One"})["identifier"] == "OTH-2"


def test_a_refused_request_leaves_its_key_unused(outsider, issues):
    api = Api.of(outsider, **KEY)
    api.post(issues, {"title": " "}, status=400)
    api.post(issues, {"title": "Fixed"}, status=201)


def test_the_effect_is_undone_if_its_reply_cannot_be_kept(outsider, issues, monkeypatch):
    api = Api.of(outsider, **KEY)
    monkeypatch.setattr(idempotency, "store", lambda *_, **__: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        api.post(issues, {"title": "Lost"})
    assert api.get(issues) == []


def test_a_key_is_forgotten_after_a_day(outsider, issues):
    api = Api.of(outsider, **KEY)
    api.post(issues, {"title": "Daily"})
    with time_machine.travel(timezone.now() + timedelta(hours=25)):
        assert api.post(issues, {"title": "Daily"})["identifier"] == "OTH-2"
    assert Replay.objects.count() == 1


def test_a_minted_token_is_replayed_but_not_stored_in_the_clear(acme):
    api = Api.of(acme.owner, **KEY)
    first, second = (api.post(f"agents/{acme.ceo.id}/keys", {"name": "K"})["token"] for _ in range(2))
    assert first == second and ApiKey.objects.filter(member=acme.ceo).count() == 1
    assert first not in str([*Replay.objects.values(), *ApiKey.objects.values()])


def test_an_upload_is_told_apart_by_its_bytes(acme):
    api, path = Api.of(acme.owner, **KEY), f"issues/{acme.issue()}/attachments"

    def upload(content):
        return api.client.post(f"/api/{path}", {"file": SimpleUploadedFile("a.txt", content)}).status_code

    assert [upload(b"one"), upload(b"one"), upload(b"two")] == [201, 201, 422]
    (attachment,) = api.get(path)
    assert api.send("GET", f"attachments/{attachment['id']}/content").getvalue() == b"one"


def test_twins_at_the_same_moment_have_one_effect(transactional_db, outsider, issues):
    token, gate = Api.of(outsider).token, Barrier(6)

    def send(path, key):
        try:
            gate.wait()
            return Api(token, **{"Idempotency-Key": key}).post(path, {"title": "T", "name": "N"}, 201)["id"]
        finally:
            connections.close_all()

    with ThreadPoolExecutor(6) as pool:
        for path in (issues, "companies"):
            assert len(set(pool.map(send, [path] * 6, [path] * 6))) == 1
    assert (outsider.company.issues.count(), Company.objects.count()) == (1, 2)


def test_twins_that_work_outside_the_transaction_have_one_effect_too(transactional_db, outsider):
    token, gate, zipped = Api.of(outsider).token, Barrier(3), zip_of(BAKERY)

    def send(_):
        try:
            upload = {"file": SimpleUploadedFile("bakery.zip", zipped)}
            gate.wait()
            return Api(token).client.post("/api/packages?new=true", upload, headers=KEY).json()["companyId"]
        finally:
            connections.close_all()

    with ThreadPoolExecutor(3) as pool:
        assert len(set(pool.map(send, range(3)))) == 1
    assert Company.objects.count() == 2
