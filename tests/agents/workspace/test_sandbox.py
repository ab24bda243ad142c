import os
import shutil
import socket
import sys
from pathlib import Path
from uuid import uuid4

import psutil
import pytest
from django.conf import settings

from agents.core import process, streams
from agents.demo.model_server import call, in_turn
from agents.workspace import sandbox
from agents.workspace.lifecycle import workspace_of
from agents.workspace.repository import Repository
from agents.workspace.sandbox import Sandbox, bubblewrap, srt
from agents.workspace.toolchains import toolchains
from company.actions.secrets import save_secret
from company.core.errors import Refusal
from company.models import Company
from tasks.actions.approvals import decide
from tasks.actions.projects import update_project
from tasks.models import Approval, Status
from tests.agents.network.sites import certificate_for
from tests.support.cast import fresh, work_until_quiet
from tests.support.repositories import git
from tests.support.workspaces import accept_and_merge


@pytest.fixture
def home(tmp_path, monkeypatch):
    """The home folder of the server's user, with a version manager in it."""
    folder = tmp_path / "home"
    tool = folder / ".nvm/versions/node/bin/frobnicate"
    tool.parent.mkdir(parents=True)
    tool.write_text("#!/bin/sh\necho frobnicated\n")
    tool.chmod(0o755)
    (folder / "bin").mkdir()
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.delenv("NVM_DIR", raising=False)
    monkeypatch.setenv("PATH", f"{tool.parent}:{folder}:{folder}/bin", prepend=":")
    toolchains.cache_clear()
    yield folder
    toolchains.cache_clear()


def test_canaries_never_reach_a_commands_output_or_a_prompt(acme, model, project, take, home, monkeypatch):
    other = take()
    other.write_file("committed.txt", "CANARY-committed")
    other.commit("Keep it")
    other.write_file("unsaved.txt", "CANARY-unsaved")
    monkeypatch.setenv("SERVER_TOKEN", "CANARY-environment")
    files = [home / "diary", home / "bin/script", settings.HOME / "canary"]
    for file in files:
        file.write_text("CANARY-file")
    files.append(workspace_of(other.issue).folder / "unsaved.txt")
    looks = [
        "env; cat /proc/self/environ /proc/1/environ /proc/1/cmdline",
        f"cat {' '.join(map(str, files))}; grep -rs 'CANAR[Y]' {home} {settings.HOME}",
        "git log --all --patch; git cat-file --batch-all-objects --batch",
        f"ln -s {files[0]} link; ln -s {home} folder; ln -s {files[0]} AGENTS.md; frobnicate",
    ]
    calls = [call("run_command", command=command) for command in looks]
    calls += [call("read_file", path=str(path)) for path in [*files, "link", "folder/diary"]]
    calls += [call("search_files", pattern="CANAR[Y]"), call("finish", summary="Looked.")]
    review = in_turn(call("read_file", path="link"), call("accept", note="Fine."))
    model.script = lambda prompt: (
        review(prompt) if prompt.is_reply else in_turn(calls[:-1], calls[-1])(prompt)
    )
    acme.issue(project=project, assignee=acme.engineer)
    work_until_quiet()
    results = model.prompts[1].results
    assert "PATH=" in results[0] and "tea 1" in results[2] and results[3].startswith("frobnicated")
    assert model.prompts[-1].is_reply
    assert [prompt.text for prompt in model.prompts if "CANARY-" in prompt.text] == []


def test_only_the_workspace_is_writable(project, take, home):
    hands = take()
    places = [
        home / ".nvm",
        Path(sys.base_prefix),
        "/",
        "..",
        ".git",
        "../git",
        Repository(project).path / "objects",
    ]
    tries = "; ".join(f"test -e {place} -a ! -w {place} || echo {place}" for place in places)
    assert hands.run_command(f"{tries}; test -w .") == "[Exit status 0.]"


def test_there_is_no_network_until_the_project_turns_it_on(acme, project, take):
    hands = take()
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = f"echo > /dev/tcp/127.0.0.1/{server.getsockname()[1]} && echo reached"
        assert "Connection refused" in hands.run_command(connect)
        update_project(acme.owner, project=project, allows_network=True)
        assert hands.run_command(connect).startswith("reached")


def test_a_project_hands_over_only_its_named_secrets(acme, project, take):
    given = save_secret(acme.owner, name="SHOP_KEY", value="given-value-1")
    save_secret(acme.owner, name="OTHER_KEY", value="withheld-value-2")
    update_project(acme.owner, project=project, secrets=[given], check_command="echo $SHOP_KEY")
    hands = take()
    assert hands.run_command('echo "${#SHOP_KEY} ${#OTHER_KEY}"').startswith("13 0")
    hands.finish("Done.")
    assert workspace_of(hands.issue).check_output.startswith("[secret]")


def test_hooks_and_configuration_that_an_agent_writes_never_run(acme, project, take, tmp_path, no_sandbox):
    update_project(acme.owner, project=project, is_trusted=True)
    hands, trace = take(), tmp_path / "ran"
    hands.run_command(
        "git init -q inner && cd inner && git -c user.name=a -c user.email=a@b commit --allow-empty -m a"
    )
    hands.run_command(f"git add inner; git -C inner config core.fsmonitor 'touch {trace}'")
    hands.run_command(
        f"cd inner; echo a > f; git -c core.fsmonitor= add f; git config filter.x.clean 'touch {trace}'"
    )
    hands.write_file("inner/.gitattributes", "* filter=x")
    hands.write_file("inner/f", "b")
    hands.write_file(".gitattributes", "* filter=x -diff")
    hands.write_file(".gitconfig", f'[filter "x"]\nclean = touch {trace}')
    hands.write_file("prices.txt", "hidden from the reviewer")
    hands.list_files()
    hands.search_files("a")
    with pytest.raises(Refusal, match="submodule"):
        hands.finish("Done.")
    assert not trace.exists()
    git(workspace_of(hands.issue).folder, "status")
    assert trace.exists(), "the trap works on ordinary git commands"

    trace.unlink()
    hands.run_command("rm -rf inner")
    hands.finish("Done.")
    assert "+hidden from the reviewer" in workspace_of(hands.issue).diff
    assert accept_and_merge(acme, hands.issue).status == Status.DONE
    assert not trace.exists()


@pytest.mark.parametrize(
    ("command", "limit", "value", "why"),
    [
        ("sleep 300", "SECONDS", 0.2, "ran for more than"),
        ("yes", "OUTPUT_BYTES", 2**20, "MB of output"),
        ("for n in $(seq 30); do sleep 300 & done; wait", "PROCESSES", 20, "more than 20 processes"),
        (
            "for n in 1 2 3 4; do (x=$(head -c 9000000 /dev/zero | tr '\\0' a); sleep 300; :) & done; wait",
            "MEMORY_BYTES",
            32 * 2**20,
            "32 MB of memory",
        ),
    ],
)
def test_limits_end_a_command(tmp_path, monkeypatch, command, limit, value, why):
    monkeypatch.setattr(process, limit, value)
    outcome = Sandbox(tmp_path).shell(command)
    assert why in outcome.stopped and len(outcome.output) < 3 * streams.KEPT_BYTES


def test_a_command_is_stopped_before_it_fills_the_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(process, "_free_bytes", lambda: 10**6 if (tmp_path / "big").exists() else 10**12)
    outcome = Sandbox(tmp_path).shell("touch big; sleep 300")
    assert outcome.stopped == "the server's disk is nearly full"
    assert Sandbox(tmp_path).shell("sleep 0.7; rm big").ok


def test_the_whole_tree_ends_with_the_command(tmp_path):
    name = uuid4().hex
    daemon = f"setsid bash -c 'touch up; exec -a {name} sleep 300' & until test -e up; do sleep 0.01; done"
    assert Sandbox(tmp_path).shell(daemon).ok
    assert not [each for each in psutil.process_iter(["cmdline"]) if name in str(each.info["cmdline"])]


def test_the_stop_switch_ends_a_command(acme, plain):
    Company.objects.update(paused=True)
    result = plain.run_command("sleep 200; echo Slept.")
    assert "Stopped because the work was paused" in result and "Slept." not in result


def test_input_is_given_and_output_is_streamed(tmp_path):
    chunks = []
    options = {"stdin": b"hello", "on_output": chunks.append, "should_stop": lambda: bool(chunks)}
    outcome = Sandbox(tmp_path).shell("echo oops >&2; cat; sleep 300", **options)
    assert (chunks, outcome.output, outcome.stopped) == ([b"hello"], "oops\n", process.ON_REQUEST)


@pytest.mark.parametrize("by_host", [True, False])
def test_with_no_sandbox_a_command_waits_for_the_host(acme, model, no_sandbox, tmp_path, by_host):
    trace = tmp_path / "ran"
    model.script = in_turn(call("run_command", command=f"touch {trace}"), call("finish", summary="Done."))
    acme.issue(assignee=acme.engineer)
    work_until_quiet()
    assert "No sandbox" in Approval.objects.get().payload["why"] and not trace.exists()
    decide(
        acme.owner if by_host else acme.person("Ivan", "owner"),
        approval=Approval.objects.get(),
        approved=True,
    )
    work_until_quiet()
    assert trace.exists() == by_host


def test_with_no_sandbox_a_check_runs_only_in_a_trusted_project(acme, project, take, no_sandbox):
    hands = take()
    hands.write_file("new.txt", "x")
    with pytest.raises(Refusal) as refusal:
        hands.finish("Done.")
    assert (refusal.value.status, refusal.value.code) == (403, "no_sandbox")
    update_project(acme.owner, project=project, is_trusted=True)
    hands.finish("Done.")
    assert fresh(hands.issue).status == Status.IN_REVIEW


def test_commands_trust_the_certificates_that_the_server_does(plain, tmp_path, monkeypatch, request):
    bundle = certificate_for("proxy.example", tmp_path)[0]
    monkeypatch.setenv("PIP_CERT", str(bundle))
    toolchains.cache_clear()
    request.addfinalizer(toolchains.cache_clear)
    line = bundle.read_text().splitlines()[1]
    assert plain.run_command(f"grep -cF {line} $PIP_CERT").startswith("1\n")


@pytest.mark.parametrize("in_container", [False, True])
def test_where_apparmor_restricts_namespaces_the_advice_is_a_named_profile(
    tmp_path, monkeypatch, in_container
):
    (switch := tmp_path / "switch").write_text("1\n")
    monkeypatch.setattr(bubblewrap, "_USERNS_RESTRICTION", switch)
    monkeypatch.setattr(bubblewrap, "_CONTAINER_MARKS", [switch] * in_container)
    failure = process.Outcome(1, "bwrap: setting up uid map: Permission denied")
    monkeypatch.setattr(bubblewrap, "run", lambda *_, **__: failure)
    monkeypatch.setattr(srt, "program", lambda: None)
    advice = sandbox.isolation.__wrapped__().fault
    subject = "pulseboard" if in_container else f"bwrap {os.path.realpath(shutil.which('bwrap'))}"
    assert f"profile {subject} flags=(unconfined) {{ userns, }}" in advice
    assert ("apparmor=pulseboard" in advice) == in_container
