"""`pulseboard up`, as a real process."""

import re

import httpx
import psutil
import pytest

from company.ops.server.process import OPEN_FILES
from tests.support.cast import fresh
from tests.support.instance import Instance
from tests.support.waiting import wait_until

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def running():
    with Instance(migrated=False) as instance:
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


def test_a_first_start_says_what_it_is_doing(running):
    first_words = [line.split()[0] for line in running.parts[0].output.splitlines()]
    assert first_words[:3] == ["Setting", "Starting", "Pulseboard"]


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
