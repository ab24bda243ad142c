"""The real sandbox-runtime, which takes over where Pulseboard's use of bubblewrap fails."""

import os
import shutil
import socket
from pathlib import Path
from uuid import uuid4

import pytest
from django.conf import settings

from agents.demo.model_server import call, in_turn
from agents.management import doctor
from agents.workspace import sandbox
from agents.workspace.browser import chromium
from agents.workspace.lifecycle import workspace_of
from agents.workspace.network.policy import Policy
from agents.workspace.sandbox import Bridge, Sandbox, masks, srt
from agents.workspace.toolchains import toolchains
from tasks.models import Approval, Status
from tests.support.cast import fresh, work_until_quiet
from tests.support.processes import daemon, processes_named

pytestmark = pytest.mark.long


@pytest.fixture(scope="module", autouse=True)
def old_bubblewrap(tmp_path_factory):
    """As on Ubuntu 22.04, whose bubblewrap is new enough only for sandbox-runtime."""
    if not srt.program():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("sandbox-runtime is not installed.")
    shim = tmp_path_factory.mktemp("programs") / "bwrap"
    refuse = 'if [ "$1" = --args ]; then echo "bwrap: Unknown option --size" >&2; exit 1; fi'
    shim.write_text(f'#!/bin/sh\n{refuse}\nexec {shutil.which("bwrap")} "$@"\n')
    shim.chmod(0o755)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(shim.parent), prepend=os.pathsep)
        sandbox.isolation.cache_clear()
        yield
    sandbox.isolation.cache_clear()


def test_it_keeps_the_promises_on_files_network_and_processes(tmp_path, monkeypatch):
    async def greet(reader, writer):
        writer.write(b"hello\n")

    assert "sandbox-runtime works" in doctor.isolation()
    monkeypatch.setenv("SERVER_TOKEN", "CANARY")
    folder, shown, name = tmp_path / "work", tmp_path / "shown", uuid4().hex
    for each in (folder, shown):
        each.mkdir()
    hidden = [tmp_path / "beside", settings.HOME / "canary"]
    for file in hidden:
        file.write_text("CANARY")
    for file in (shown / "note", folder / ".git"):
        file.write_text("shown\n")
    bridge = Bridge(greet, lambda port: {"PORT": str(port)})
    box = Sandbox(folder, readable=[shown, folder / ".git"], env={"KEY": "given"}, bridges=[bridge])
    with box.open() as session, socket.create_server(("127.0.0.1", 0)) as hosts:
        assert "CANARY" not in session.shell(f"cat {hidden[0]} {hidden[1]} /proc/*/environ; env").output
        session.shell(f"for to in {shown}/note .git {hidden[0]} .mcp.json /tmp/note; do echo $KEY >$to; done")
        assert session.shell(f"cat {shown}/note .git /tmp/note").output == "shown\nshown\ngiven\n"
        assert session.shell("cat </dev/tcp/127.0.0.1/$PORT").output == "hello\n"
        assert "refused" in session.shell(f"echo >/dev/tcp/127.0.0.1/{hosts.getsockname()[1]}").output
        assert session.shell(daemon(name)).ok and processes_named(name)
        assert session.shell("sleep 300", seconds=0.1).stopped and session.shell("true").ok
        assert sorted(each.name for each in folder.iterdir()) == [".git", ".mcp.json"]
    assert not processes_named(name) and hidden[0].read_text() == "CANARY"


def test_a_password_in_a_programs_installation_cannot_be_read(tmp_path, monkeypatch):
    (prefix := tmp_path / "node").mkdir()
    (prefix / "note").write_text("shown")
    (npmrc := prefix / "npmrc").write_text("//a/:_authToken=CANARY")
    monkeypatch.setattr(masks, "installed_settings", lambda: {"npmrc": npmrc})
    monkeypatch.setitem(vars(toolchains()), "readable", [*toolchains().readable, prefix])
    (folder := tmp_path / "work").mkdir()
    said = Sandbox(folder).shell(f"cat {prefix}/*").output
    assert "shown" in said and "CANARY" not in said


def test_a_project_with_the_whole_network_has_it_through_the_proxy(transactional_db, project):
    project.allows_network = True
    project.save()
    box = Policy(project).apply(Sandbox(Path(project.cwd), network=True), Path(project.cwd))
    with socket.create_server(("127.0.0.1", 0)) as hosts:
        address = f"127.0.0.1:{hosts.getsockname()[1]}"
        connect = f"printf 'CONNECT {address} HTTP/1.1\\r\\nHost: {address}\\r\\n\\r\\n' >&3"
        said = box.shell(f"exec 3<>/dev/tcp/127.0.0.1/${{http_proxy##*:}}; {connect}; head -1 <&3").output
    assert said.startswith("HTTP/1.1 200")


def test_an_issue_is_worked_on_and_checked_with_no_approval(acme, model, project):
    look = [call("browser", url="page.html")] * bool(chromium.program())
    model.script = in_turn(
        [call("run_command", command="echo '<h1>Prices</h1>' >page.html; git status --short"), *look],
        call("finish", summary="Done."),
    )
    issue = acme.issue(project=project, assignee=acme.engineer, reviewer=acme.owner.member)
    work_until_quiet()
    status, *seen = model.prompts[-1].results
    assert status.startswith("?? page.html\n[") and all("Text: Prices" in each for each in seen)
    assert fresh(issue).status == Status.IN_REVIEW and not Approval.objects.exists()
    assert [each["path"] for each in workspace_of(issue).files] == ["page.html"]
    assert workspace_of(issue).check_passed
