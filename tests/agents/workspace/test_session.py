"""A sandbox that lasts, and the ways into and out of it."""

import asyncio
import os
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from uuid import uuid4

import psutil
import pytest

from agents.core import meter, process
from agents.core.background import on_event_loop
from agents.workspace.sandbox import Bridge, Sandbox
from agents.workspace.sandbox.bridges import splice
from tests.support.bridges import forward_to
from tests.support.processes import daemon, processes_named
from tests.support.waiting import wait_until

FIFTY_AT_ONCE = """
import os, socket
address = ("127.0.0.1", int(os.environ["PORT"]))
clients = [socket.create_connection(address) for _ in range(50)]
for client in clients:
    client.sendall(b"a")
assert [client.recv(1) for client in clients] == [b"A"] * 50
clients[0].sendall(b"last")
clients[0].shutdown(socket.SHUT_WR)
print(clients[0].makefile().read())
"""


async def shout(reader, writer):
    while said := await reader.read(100):
        writer.write(said.upper())
    writer.write(b" word")
    writer.close()


@pytest.fixture(autouse=True)
def quick_samples(monkeypatch):
    monkeypatch.setattr(meter, "SAMPLE_SECONDS", 0.05)


def test_tmp_and_processes_last_until_it_is_closed_whatever_a_command_does(tmp_path):
    kept, stuck = uuid4().hex, uuid4().hex
    with Sandbox(tmp_path).open() as session:
        assert session.shell(f"echo kept >/tmp/note; {daemon(kept)}").ok
        outcome = session.shell(
            f"{daemon(stuck)}; sleep 300", should_stop=lambda: bool(processes_named(stuck))
        )
        assert outcome.stopped == process.ON_REQUEST
        assert processes_named(kept) and not processes_named(stuck)
        assert session.shell("kill -INT 1; kill -STOP 1; kill -KILL 1; kill -KILL $$").status == 137
        assert session.shell("cat /tmp/note; exit 3") == process.Outcome(3, "kept\n")
    assert not processes_named(kept)


def test_with_no_sandbox_its_processes_and_temporary_files_still_end_with_it(tmp_path, no_sandbox):
    name = uuid4().hex
    with Sandbox(tmp_path, trusted=True).open() as session:
        scratch = Path(session.shell(f"{daemon(name)}; mktemp").output.strip())
        assert scratch.exists() and processes_named(name)
    wait_until(lambda: not processes_named(name))
    assert not scratch.exists()


def test_a_command_holds_nothing_of_the_supervisors(tmp_path):
    with Sandbox(tmp_path, bridges=[Bridge(shout)]).open() as session:
        assert session.shell("ls /proc/$$/fd; true").output.split() == ["0", "1", "2"]
        assert session.shell("readlink /proc/1/fd/0 || head -c1 /proc/1/environ").report.endswith(
            "Permission denied\n[Exit status 1.]"
        )


def test_a_process_that_is_left_running_can_go_on_writing(tmp_path):
    with Sandbox(tmp_path).open() as session:
        assert session.shell("mkfifo go; (cat go; seq 100000 && touch wrote) & echo left").output == "left\n"
        assert session.shell("echo >go; until test -e wrote; do sleep 0.01; done", seconds=30).ok


def test_one_greedy_command_is_stopped_alone_and_many_end_the_sandbox(tmp_path, monkeypatch):
    monkeypatch.setattr(process, "PROCESSES", 20)
    with Sandbox(tmp_path).open() as session:
        greedy = session.shell("for n in $(seq 25); do sleep 300 & done; wait")
        assert greedy.stopped == "it had more than 20 processes" and session.shell("true").ok
        hidden = session.shell("for n in $(seq 50); do (setsid sleep 300 &); done; sleep 300")
        assert hidden.stopped == "the sandbox ended: it had more than 40 processes" and session.has_ended


@pytest.mark.parametrize("is_isolated", [True, False])
def test_a_bridge_streams_many_connections_to_a_unix_socket(tmp_path, request, is_isolated):
    if not is_isolated:
        request.getfixturevalue("no_sandbox")
    (folder := tmp_path / "w").mkdir()
    server = on_event_loop(asyncio.start_unix_server(shout, tmp_path / "s")).result()
    request.addfinalizer(lambda: server.get_loop().call_soon_threadsafe(server.close))
    bridge = Bridge(forward_to(tmp_path / "s"), lambda port: {"PORT": str(port)})
    outcome = Sandbox(folder, bridges=[bridge], trusted=True).run(["python3", "-Sc", FIFTY_AT_ONCE])
    assert outcome.report == "LAST word\n[Exit status 0.]"


def test_a_bridge_can_name_its_port_and_reach_a_server_inside_but_not_the_hosts(tmp_path):
    sessions = []

    async def to_inner_port(reader, writer):
        await splice((reader, writer), await sessions[0].connect("localhost", 5432))

    bridges = [Bridge(to_inner_port, port=80, opened=sessions.append), Bridge(shout, port=5432)]
    with (
        Sandbox(tmp_path, bridges=bridges).open() as session,
        socket.create_server(("127.0.0.1", 0)) as hosts,
    ):
        assert session.shell("exec 3<>/dev/tcp/127.0.0.1/80; echo hi >&3; head -1 <&3").output == "HI\n"
        with pytest.raises(ConnectionRefusedError):
            on_event_loop(session.connect(*hosts.getsockname())).result()


def test_closing_ends_the_connections_and_leaves_no_descriptor(tmp_path):
    began, ended = threading.Event(), threading.Event()

    async def hold(reader, writer):
        began.set()
        try:
            await asyncio.Event().wait()
        finally:
            ended.set()

    on_event_loop(asyncio.sleep(0)).result()
    before, bridge = psutil.Process().num_fds(), Bridge(hold)
    with Sandbox(tmp_path, bridges=[bridge]).open() as session:
        session.shell(f"cat </dev/tcp/127.0.0.1/{session.port_of(bridge)} &")
        assert began.wait(30)
    assert ended.wait(30)
    wait_until(lambda: psutil.Process().num_fds() <= before)


def test_a_program_can_be_talked_to(tmp_path):
    ours, theirs = socket.socketpair()
    with Sandbox(tmp_path).open() as session, ThreadPoolExecutor() as pool, ours:
        ended = pool.submit(session.shell, "while read x; do echo $x$x; done; echo bye >&2", stdio=theirs)
        for word in (b"a", b"b"):
            ours.sendall(word + b"\n")
            assert ours.recv(9) == word * 2 + b"\n"
        ours.shutdown(socket.SHUT_WR)
        assert ended.result() == process.Outcome(0, "bye\n") and ours.recv(1) == b""


@pytest.mark.long
def test_all_ends_with_a_killed_worker(tmp_path):
    name = uuid4().hex
    worker = (
        "import django, os, pathlib, sys; django.setup(); from agents.workspace.sandbox import Sandbox;"
        "session = Sandbox(pathlib.Path(sys.argv[1])).open(); session.shell(sys.argv[2]);"
        "os.kill(os.getpid(), 9)"
    )
    env = os.environ | {
        "DJANGO_SETTINGS_MODULE": "company.settings",
        "PULSEBOARD_HOME": str(tmp_path / "home"),
    }
    (folder := tmp_path / "work").mkdir()
    assert (
        subprocess.run(
            [sys.executable, "-c", worker, folder, f"{daemon(name)}; touch up"], env=env
        ).returncode
        == -9
    )
    assert (folder / "up").exists()
    wait_until(lambda: not processes_named(name))
