import time

import pytest

from agents.demo.model_server import call, in_turn
from agents.models import Workspace
from agents.workspace.completion import CheckFailed
from agents.workspace.lifecycle import workspace_of
from agents.workspace.merging import merge_accepted
from agents.workspace.repository import INTEGRATION, Repository
from agents.workspace.sandbox import Sandbox
from company.core.errors import Refusal
from company.models import Company
from tasks.actions.editing import update_issue
from tasks.actions.projects import create_project, update_project
from tasks.models import Status, Wait
from tasks.rules.next_move import next_move
from tests.support.cast import fresh, work_until_quiet
from tests.support.repositories import commit_files, git
from tests.support.waiting import wait_until
from tests.support.workspaces import Hands, accepted_file, deliver


def test_an_engineer_fails_the_check_mends_it_and_is_reviewed_and_merged(acme, model, project, source):
    commit_files(source, {"AGENTS.md": "Prices are whole numbers."})
    (source / "prices.txt").write_text("the person's unsaved edit")
    before = git(source, "for-each-ref"), git(source, "status", "--porcelain")
    author = in_turn(
        call("edit_file", path="prices.txt", old="tea 1", new="tea BROKEN"),
        call("finish", summary="Done."),
        call("edit_file", path="prices.txt", old="BROKEN", new="9"),
        call("commit", message="Raise the price of tea"),
        call("finish", summary="Fixed."),
    )
    reviewer = in_turn(
        [call("read_file", path="prices.txt"), call("read_diff")], call("accept", note="Good.")
    )
    model.script = lambda prompt: (reviewer if prompt.is_reply else author)(prompt)
    issue = acme.issue("Raise prices", project=project, assignee=acme.engineer)
    work_until_quiet()

    assert "Prices are whole numbers." in model.prompts[0].text
    assert "prices.txt:1:tea BROKEN" in model.prompts[2].results[-1]
    review = model.prompts[-1]
    assert review.agent == "CEO" and "-tea 1\n+tea 9" in review.text and "passed:\nall good" in review.text
    assert review.results[0].startswith("1\ttea 9") and "+tea 9" in review.results[1]
    assert (fresh(issue).status, fresh(issue).waits_for) == (Status.IN_REVIEW, Wait.MERGE)
    assert next_move(fresh(issue), Company(name="Acme", paused=True)).words.endswith("once Acme is resumed")

    merge_accepted(issue.id)
    assert fresh(issue).status == Status.DONE
    assert accepted_file(project, "prices.txt").startswith("tea 9")
    log = git(Repository(project).path, "log", "--format=%B%x00", f"refs/upstream..{INTEGRATION}")
    messages = [message.strip() for message in log.split("\0") if message]
    assert len(messages) == 3
    assert all(each.startswith(f"{issue}: ") and "\nCo-Authored-By: Engineer <" in each for each in messages)
    assert (git(source, "for-each-ref"), git(source, "status", "--porcelain")) == before


def test_an_agent_that_claims_done_while_the_check_fails_does_not_get_done(acme, model, project):
    update_project(acme.owner, project=project, check_command="echo 3 tests failed; exit 1")
    model.script = lambda prompt: call("finish", summary="All tests pass.")
    issue = acme.issue(project=project, assignee=acme.engineer)
    work_until_quiet()
    assert "3 tests failed" in model.prompts[1].results[0]
    assert (fresh(issue).status, fresh(issue).assignee) == (Status.TODO, acme.owner.member)
    assert not issue.comments.filter(is_result=True).exists()


def test_a_person_who_says_done_twice_still_gets_the_merge(acme, project, take):
    hands = take()
    hands.write_file("extra.txt", "x")
    hands.finish("Done.")
    for _ in range(2):
        update_issue(acme.owner, issue=hands.issue, status=Status.DONE)
    merge_accepted(hands.issue.id)
    assert (fresh(hands.issue).status, accepted_file(project, "extra.txt")) == (Status.DONE, "x")


def test_a_file_that_is_not_committed_cannot_make_the_check_pass(acme, project, take):
    update_project(acme.owner, project=project, check_command="test -e build/ok || test -e ~/ok")
    hands = take()
    assert "status 0" in hands.run_command("mkdir build && touch build/ok ~/ok")
    with pytest.raises(CheckFailed):
        hands.finish("Done.")


def test_set_up_runs_once_in_a_workspace_and_before_each_check(acme, project, take):
    setup = "mkdir -p build && echo ran >> build/log"
    update_project(acme.owner, project=project, setup_command=setup, check_command="cat build/log")
    hands = take()
    hands.run_command("true")
    # The first line is the snapshot's.
    assert hands.run_command("cat build/log") == "ran\nran\n[Exit status 0.]"
    hands.finish("Nothing needed changing.")
    assert (fresh(hands.issue).status, Workspace.objects.get().check_output.count("ran")) == (Status.DONE, 2)


def test_a_failed_set_up_is_named_tried_again_and_never_left_out_silently(acme, project, take):
    setup = "echo try >>~/tries; cat packages.txt"
    update_project(acme.owner, project=project, setup_command=setup)
    hands = take()
    first = hands.run_command("echo mine")
    assert f"`{setup}`, failed" in first and "packages.txt: No such file" in first and "mine" not in first
    for _ in range(2):
        warning, tries, _ = hands.run_command("grep -c . ~/tries").splitlines()
        assert f"without the set-up, `{setup}`" in warning and tries == "2"
    hands.write_file("packages.txt", "tea")
    assert hands.run_command(setup) == "tea\n[Exit status 0.]"
    assert hands.run_command("echo mine") == "mine\n[Exit status 0.]"


def test_a_planner_is_spared_the_check_that_the_accepted_work_has_just_passed(
    acme, project, take, monkeypatch
):
    hands = take()
    hands.write_file("new.txt", "x")
    deliver(acme, hands)
    commands, shell = [], Sandbox.shell
    monkeypatch.setattr(
        Sandbox, "shell", lambda box, line, **more: commands.append(line) or shell(box, line, **more)
    )
    planner = Hands(acme.ceo, acme.issue(project=project))
    planner.finish("All is merged.")
    assert commands == [] and workspace_of(planner.issue).check_output.startswith("all good")
    update_project(acme.owner, project=project, check_command="false")
    with pytest.raises(Refusal, match="`false` fails"):
        Hands(acme.ceo, acme.issue(project=project)).finish("All is merged.")


def test_changes_that_were_undone_need_no_review(take):
    hands = take()
    hands.write_file("extra.txt", "x")
    hands.commit("Add it")
    assert fresh(hands.issue).has_changes
    hands.run_command("rm extra.txt")
    hands.finish("Not needed after all.")
    assert fresh(hands.issue).status == Status.DONE


def test_open_sub_issues_refuse_finishing_before_any_check_runs(acme, take):
    hands = take()
    acme.issue("Part", parent=hands.issue)
    with pytest.raises(Refusal, match="open sub-issues"):
        hands.finish("Done.")
    assert not Workspace.objects.exists()


def test_an_agent_that_never_touched_a_workspace_costs_no_git_or_disk_work(acme):
    project = create_project(acme.owner, name="Talk")
    hands = Hands(acme.engineer, acme.issue(project=project))

    hands.finish("Talked.")
    assert not Workspace.objects.exists() and not Repository(project).path.exists()


def test_a_source_that_cannot_be_read_is_named_as_the_cause(acme, tmp_path):
    gone = commit_files(tmp_path / "missing", {"old.txt": ""})
    project = create_project(acme.owner, name="Gone", repo_url=f"file://{gone}")
    gone.rename(tmp_path / "elsewhere")
    hands = Hands(acme.engineer, acme.issue(project=project))
    with pytest.raises(Refusal, match="The repository of Gone cannot be read"):
        hands.list_files()
    commit_files(tmp_path / "missing", {"here.txt": ""})
    assert hands.list_files() == "here.txt"


def test_a_model_that_is_slower_than_the_lease_cannot_finish_unchecked(
    short_lease, worker, acme, model, project
):
    update_project(acme.owner, project=project, check_command="false")
    work = [call("write_file", path="a.txt", content="a"), call("finish", summary="Done.")]

    def script(prompt):
        if prompt.turn:
            return call("block", reason="The check fails.", needs="Maria")
        time.sleep(short_lease + 0.5)
        return work

    model.script = script
    issue = acme.issue(project=project, assignee=acme.engineer)

    wait_until(lambda: fresh(issue).status not in (Status.TODO, Status.IN_PROGRESS))
    assert fresh(issue).status == Status.BLOCKED
    assert "`false` fails" in model.prompts[1].results[-1]
