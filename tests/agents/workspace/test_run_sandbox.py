"""The sandbox as a built-in agent meets it: it lasts for the run, and a reviewer's is on a copy."""

import re
from contextlib import closing
from pathlib import Path
from uuid import uuid4

import pytest
from django.db import connection

from agents.core import turns
from agents.demo.model_server import call, in_turn
from agents.models import Run
from agents.workspace import run_sandbox
from agents.workspace.lifecycle import workspace_of
from company.core.errors import Refusal
from company.models import Company
from tasks.actions.projects import update_project
from tasks.models import Status
from tests.support.cast import fresh, work_until_quiet
from tests.support.processes import daemon, processes_named
from tests.support.workspaces import accept_and_merge, accepted_file

FINISH = call("finish", summary="Done.")


@pytest.fixture(autouse=True)
def quick_look(monkeypatch):
    monkeypatch.setattr(run_sandbox, "FIRST_LOOK_SECONDS", 0.01)


def run(command, **options):
    return call("run_command", command=command, **options)


def watch(prompt, nth, **options):
    return call("watch_command", id=re.findall(r"Background command (\d+)", prompt.text)[nth], **options)


def steps(*answers):
    """A script whose answers may be functions of the prompt."""

    def script(prompt):
        # The model's thread ends with its answer.
        with closing(connection):
            return answer(prompt) if callable(answer := in_turn(*answers)(prompt)) else answer

    return script


def test_background_commands_are_read_stopped_and_end_with_the_run(acme, model):
    server, kept = uuid4().hex, uuid4().hex
    alive = []
    model.script = steps(
        run(f"mkfifo /tmp/a /tmp/b /tmp/c; {daemon(kept)}"),
        run(f"(cat /tmp/a >&2; echo >/tmp/b; exec -a {server} sleep 300) &", background=True),
        run("cat /tmp/b /tmp/c; exit 4", background=True),
        run("echo serving >/tmp/a; echo tested >/tmp/c"),
        lambda prompt: watch(prompt, 1, wait=60),
        lambda prompt: watch(prompt, 0),
        lambda prompt: watch(prompt, 0, stop=True),
        call("watch_command", id=999),
        lambda prompt: alive.extend(bool(processes_named(name)) for name in (server, kept)) or FINISH,
    )
    acme.issue(assignee=acme.engineer)
    work_until_quiet()
    _, started, _, _, ended, running, stopped, unknown = model.prompts[-1].results
    assert "Still running" in started and ended == "tested\n[Exit status 4.]"
    assert running.startswith("serving\n[Still running after") and stopped == "[Stopped.]"
    assert "no background command 999" in unknown
    assert alive == [False, True] and not processes_named(kept)


def test_a_parked_run_holds_no_process_and_is_told_once_what_is_gone(transactional_db, acme, model):
    name = uuid4().hex

    def pause(prompt):
        Company.objects.update(paused=True)
        return run("ls /tmp/note ~/note 2>/dev/null | wc -l")

    model.script = steps(
        run(f"touch /tmp/note ~/note; {daemon(name)}"),
        run("sleep 301", background=True),
        pause,
        run(":"),
        FINISH,
    )
    acme.issue(assignee=acme.engineer)
    work_until_quiet()
    assert not Run.objects.get().finished_at and not processes_named(name)
    model.script = steps(None, None, run("ls /tmp/note ~/note 2>/dev/null | wc -l"), run(":"), FINISH)
    Company.objects.update(paused=False)
    work_until_quiet()
    last = model.prompts[-1]
    assert last.results[2].startswith("1\n") and last.text.count("sandbox that it had is gone") == 1
    assert re.search(r"no longer run.*\n- \d+: sleep 301", last.text)


def test_nothing_writes_during_the_check_and_all_goes_on_after_it_fails(acme, model, project):
    update_project(acme.owner, project=project, check_command="sleep 0.2; test -e fixed")
    model.script = steps(
        run("echo 0 >count; (while sleep 0.02; do echo 1 >>count; done) >/dev/null 2>&1 &"),
        FINISH,
        run("cp count /tmp; while cmp -s count /tmp/count; do sleep 0.02; done; touch fixed"),
        FINISH,
    )
    issue = acme.issue(project=project, assignee=acme.engineer, reviewer=acme.owner.member)
    work_until_quiet()
    assert "fails in a clean checkout" in model.prompts[-1].results[1]
    assert accept_and_merge(acme, issue).status == Status.DONE
    assert accepted_file(project, "count") == (workspace_of(issue).folder / "count").read_text().strip()


def test_a_change_of_the_projects_settings_reaches_the_next_command(transactional_db, acme, model, project):
    update_project(acme.owner, project=project, allows_network=True)
    model.script = steps(
        run("touch /tmp/note"),
        lambda _: update_project(acme.owner, project=project, allows_network=False) and run("ls /tmp/note"),
        FINISH,
    )
    acme.issue(project=project, assignee=acme.engineer)
    work_until_quiet()
    assert re.match(r"(?s)\[This is a new sandbox.*No such file", model.prompts[-1].results[1])


def test_what_a_command_leaves_in_tmp_can_be_read_and_delivered(acme, model, tmp_path):
    (hosts := tmp_path / "diary").write_text("CANARY")
    model.script = steps(
        run(f"echo total 7 >/tmp/sum.txt; ln -s {hosts} /tmp/link"),
        [call("read_file", path=path) for path in ("/tmp/sum.txt", "/tmp/link", str(hosts))],
        call("attach_file", path="/tmp/sum.txt"),
        FINISH,
    )
    issue = acme.issue(assignee=acme.engineer)
    work_until_quiet()
    assert model.prompts[-1].results[1] == "1\ttotal 7\n" and "CANARY" not in model.prompts[-1].text
    assert issue.attachments.get().read() == b"total 7\n"


def test_file_tools_write_to_the_sandboxs_tmp_and_never_to_the_hosts(acme, model, tmp_path):
    (hosts := tmp_path / "diary").write_text("CANARY")
    script = f"/tmp/{uuid4()}/try it.sh"
    model.script = steps(
        call("write_file", path=script, content="printf '\\033[31;1mold\\033[0m'"),
        call("edit_file", path=script, old="old", new="new"),
        run(f"sh '{script}'; ln -s {hosts} /tmp/link; ls"),
        [call("write_file", path=path, content="x") for path in (str(hosts), "/tmp/link", "/tmp/../usr/x")],
        FINISH,
    )
    acme.issue(assignee=acme.engineer)
    work_until_quiet()
    results = model.prompts[-1].results
    assert results[2] == "new\n[Exit status 0.]" and "outside the workspace" in results[5]
    assert hosts.read_text() == "CANARY" and not Path(script).exists()


def test_busy_background_commands_hold_no_turn_but_are_limited_in_number(acme, model, monkeypatch):
    monkeypatch.setattr(turns, "CAPACITY", 1)
    monkeypatch.setattr(run_sandbox, "BACKGROUND_COMMANDS", 1)
    busy = [run(f"yes {word} >/dev/null", background=True) for word in "ab"]
    model.script = steps([*busy, run("echo ran")], FINISH)
    acme.issue(assignee=acme.engineer)
    work_until_quiet()
    _, refused, ran = model.prompts[1].results
    assert "Stop one first" in refused and ran.startswith("ran")


def test_through_mcp_a_background_command_is_refused(plain):
    with pytest.raises(Refusal, match="sandbox of its own"):
        plain.run_command("sleep 300", background=True)


@pytest.mark.parametrize("in_project", [True, False])
def test_a_reviewer_runs_commands_on_a_copy_that_is_thrown_away(acme, model, project, in_project):
    update_project(acme.owner, project=project, setup_command="touch ~/installed")
    issue = acme.issue(project=project if in_project else None, assignee=acme.engineer, reviewer=acme.ceo)
    author = steps(run("echo mine | tee new.txt ~/private; ln -s /etc/hostname link"), FINISH)
    reviewer = steps(
        run("cat new.txt; readlink link; ls ~; git diff --name-only pulseboard/main 2>/dev/null"),
        run("echo spoilt | tee new.txt extra.txt ~/private ../../../work/new.txt"),
        run("cat new.txt"),
        call("accept", note="It runs."),
    )
    model.script = lambda prompt: (reviewer if prompt.is_reply else author)(prompt)
    work_until_quiet()
    review, workspace = model.prompts[-1], workspace_of(issue)
    extra = ["installed", "link", "new.txt"] * in_project
    assert review.results[0].splitlines()[:-1] == ["mine", "/etc/hostname", *extra]
    assert review.results[2].startswith("spoilt") and "throw-away copy" in review.text
    assert [(workspace.folder / "new.txt").read_text(), (workspace.home / "private").read_text()] == [
        "mine\n"
    ] * 2
    assert not any((workspace.root / "copies").iterdir()) and str(acme.ceo.id) not in fresh(issue).authors
    assert not (workspace.folder / "extra.txt").exists()
