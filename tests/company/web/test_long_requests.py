"""Calls that wait for a check leave the pages, and the stop switch, their threads."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from company.core import web_threads
from tasks.actions.projects import create_project
from tests.support.mcp_caller import Mcp
from tests.support.repositories import commit_files
from tests.support.waiting import wait_until
from tests.support.workspaces import require_sandbox


@pytest.fixture
def in_request():
    with web_threads.web_request():
        yield


def test_few_requests_run_at_once_unless_those_wait_for_something(monkeypatch):
    monkeypatch.setattr(web_threads, "RUNNING_AT_ONCE", 1)
    monkeypatch.setattr(web_threads, "STALL_SECONDS", 60)
    with ThreadPoolExecutor(1) as pool, web_threads.web_request():
        answer = pool.submit(web_threads.web_request()(lambda: "answered"))
        wait_until(lambda: web_threads._requests._waiting)
        with web_threads.long_work(None):
            assert answer.result(30) == "answered"
    monkeypatch.setattr(web_threads, "STALL_SECONDS", 0.01)
    with ThreadPoolExecutor(1) as pool, web_threads.web_request():
        assert pool.submit(web_threads.web_request()(lambda: "answered")).result(30) == "answered"


def test_a_request_waits_for_the_one_before_it_only_during_its_head_start(monkeypatch):
    monkeypatch.setattr(web_threads, "HEAD_START_SECONDS", 60)
    head_start = web_threads.HeadStart()
    with ThreadPoolExecutor(1) as pool:
        with head_start():
            answer = pool.submit(head_start()(lambda: "answered"))
            wait_until(head_start._next_in_line.locked)
            assert not answer.done()
        assert answer.result(30) == "answered"
        monkeypatch.setattr(web_threads, "HEAD_START_SECONDS", 0.01)
        with head_start():
            assert pool.submit(head_start()(lambda: "answered")).result(30) == "answered"


def test_a_company_at_its_share_is_refused_long_work_and_nothing_else(acme, outsider, tmp_path, in_request):
    require_sandbox()
    source = commit_files(tmp_path / "shop", {"a.txt": "a"})
    issue = acme.issue(project=create_project(acme.owner, name="Shop", cwd=str(source), check_command="true"))
    mcp = Mcp(acme.engineer)
    mcp.api.post(f"issues/{issue}/checkout", status=200)
    with ExitStack() as waiting:
        while waiting.enter_context(web_threads._long_requests.take(acme.company.id)):
            pass
        assert mcp.api.patch(f"issues/{issue}", {"status": "done"}, status=429)["code"] == "too_many_waiting"
        for tool, arguments in [("finish", {"summary": "Done."}), ("run_command", {"command": "true"})]:
            assert "Too many calls" in mcp.call(tool, fails=True, issue=str(issue), **arguments)
        mcp.call("comment", issue=str(issue), body="Still here.")
        with web_threads.long_work(outsider.company_id):
            pass
    assert mcp.api.patch(f"issues/{issue}", {"status": "done"})["status"] == "done"


@pytest.mark.long
def test_forty_agents_wait_for_their_checks_and_the_stop_switch_ends_them(instance):
    require_sandbox()
    instance.up()
    company = f"/companies/{instance.post('/companies', name='Acme')['id']}"
    source = commit_files(instance.folder / "shop", {"a.txt": "a"})
    project = instance.post(
        f"{company}/projects", name="Shop", cwd=str(source), checkCommand="touch began; sleep 600"
    )
    agent = instance.post(f"{company}/agents", name="Ann", role="engineer", adapterType="external")
    key = instance.client(instance.post(f"/agents/{agent['id']}/keys", name="Key")["token"])
    key.timeout = 200

    def finish(number):
        issue = instance.post(f"{company}/issues", title="Work", projectId=project["id"])["id"]
        key.post(f"/issues/{issue}/checkout").raise_for_status()
        if number % 2:
            return key.patch(f"/issues/{issue}", json={"status": "done"}).text
        params = {"name": "finish", "arguments": {"issue": issue, "summary": "Done."}}
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        return key.post("/mcp", json=call, headers={"Accept": "application/json, text/event-stream"}).text

    with ThreadPoolExecutor(40) as crowd:
        answers = crowd.map(finish, range(40))
        try:
            wait_until(lambda: len(list(instance.home.glob("workspaces/**/began"))) == 40, 120)
            assert instance.get("/health")["status"] == "ok"
        finally:
            instance.post(f"{company}/pause")
        assert [answer for answer in answers if "paused" not in answer] == []
