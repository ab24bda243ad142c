"""`pulseboard up`, as a real process."""

import re
import socket
import threading
import time

import httpx
import psutil
import pytest

from agents.demo.model_server import call
from company.server.process import OPEN_FILES
from tests.support.cast import fresh
from tests.support.instance import Instance
from tests.support.waiting import wait_until

LEASE = 6


@pytest.fixture(scope="module")
def running():
    with Instance(PULSEBOARD_LEASE_SECONDS=LEASE) as instance:
        # As people make it: beforehand, and open to all.
        instance.home.mkdir(mode=0o755)
        instance.up()
        yield instance


def test_a_worker_inside_the_test_does_assigned_work(worker, acme):
    issue = acme.issue(assignee=acme.analyst)
    wait_until(lambda: fresh(issue).status == "done")


def test_up_is_one_process_with_room_for_its_threads(running):
    process = psutil.Process(running.parts[-1].pid)
    assert process.children() == []
    if psutil.LINUX:
        soft, hard = process.rlimit(psutil.RLIMIT_NOFILE)
        assert soft >= min(hard, OPEN_FILES)


def test_the_printed_link_signs_the_owner_in(running):
    link = re.search(r"http\S+/login/\S+", running.parts[-1].output)[0]
    assert link.startswith(running.url)
    with httpx.Client(base_url=running.url, timeout=60) as browser:
        assert browser.get("/account").is_redirect
        browser.get(link)
        assert browser.get("/account").is_success


def test_only_its_owner_can_read_the_home(running):
    assert [path for path in [running.home, *running.home.rglob("*")] if path.stat().st_mode & 0o077] == []


def test_a_second_up_names_the_first(running):
    assert f"already running on {running.home}, at {running.url}" in running.refusal("up", "--port", 0)


def test_a_taken_port_is_named(running):
    with Instance(DATABASE_URL="") as other:
        assert f"Port {running.port} is taken" in other.refusal("up", "--port", running.port)


def test_a_stop_keeps_the_lease_until_the_step_ends_and_a_start_goes_on_from_there(running, model):
    asked, may_answer = threading.Event(), threading.Event()

    def script(prompt):
        if prompt.turn:
            return call("finish", summary="Done.")
        asked.set()
        may_answer.wait(120)
        return call("comment", body="Half way.")

    model.script = script
    agent = running.hire_analyst(model.url)
    issue, up = running.assign(agent), running.parts[-1]
    assert asked.wait(60)
    up.terminate()
    time.sleep(LEASE + 0.5)
    assert running.get(issue)["status"] == "in_progress"
    may_answer.set()
    assert up.wait(60) == 0, up.output
    assert len(model.prompts) == 1
    with socket.socket() as probe:
        assert probe.connect_ex(("127.0.0.1", running.port))

    running.up()
    running.wait_until_done(issue)
    assert [comment["body"] for comment in running.get(f"{issue}/comments")] == ["Half way.", "Done."]
    assert [prompt.turn for prompt in model.prompts] == [0, 1]
