import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from agents.demo.model_server import call, in_turn
from agents.models import Workspace
from agents.workspace import jobs, merge_queue, merging
from agents.workspace.lifecycle import workspace_of
from agents.workspace.merging import merge_accepted
from agents.workspace.repository import INTEGRATION, Repository
from company.core.errors import Refusal
from company.models import Activity
from tasks.actions.finishing import accept, cancel
from tasks.actions.projects import create_project, update_project
from tasks.models import InboxItem, Reason, Status
from tests.support.cast import fresh
from tests.support.repositories import commit_files, git
from tests.support.waiting import wait_until
from tests.support.workspaces import Hands, accept_and_merge, accepted_file, sweep_later, unnumbered


def changed(hands, old, new):
    hands.edit_file("prices.txt", old, new)
    hands.finish("Done.")
    return hands.issue


def test_two_engineers_change_one_file_at_once_and_both_changes_land(transactional_db, acme, project, take):
    second = Hands(acme.hire("Second"), acme.issue(project=project))
    issues = [changed(take(), "tea 1", "tea 7"), changed(second, "honey 5", "honey 8")]
    for issue in issues:
        accept(acme.owner, issue=issue)

    def deliver(issue):
        merge_accepted(issue.id)
        connection.close()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(deliver, issues * 2))
    assert [fresh(issue).status for issue in issues] == [Status.DONE] * 2
    assert accepted_file(project, "prices.txt") == "tea 7\nmilk 2\nsugar 3\nlemon 4\nhoney 8"
    assert git(Repository(project).path, "rev-list", "--merges", "--count", INTEGRATION) == "2"


def test_a_conflict_goes_back_to_its_author_who_resolves_it(acme, project, take):
    first, second = changed(take(), "tea 1", "tea 7"), changed(take(), "tea 1", "green tea 1")
    accept_and_merge(acme, first)
    assert accept_and_merge(acme, second).status == Status.TODO
    assert "Merge conflict in prices.txt" in second.comments.latest("number").body

    hands = Hands(acme.engineer, second)
    conflict = unnumbered(hands.read_file("prices.txt")).partition("\nmilk")[0]
    assert conflict.startswith("<<<<<<<") and "green tea 1\n=======\ntea 7" in conflict
    with pytest.raises(Refusal, match=r"prices\.txt still has conflict markers"):
        hands.finish("Done.")
    changed(hands, conflict, "green tea 7")
    assert "-tea 7\n+green tea 7" in workspace_of(second).diff
    assert accept_and_merge(acme, second).status == Status.DONE
    assert accepted_file(project, "prices.txt").startswith("green tea 7\nmilk")


def test_changes_that_pass_apart_and_fail_together_go_back(acme, project, take):
    update_project(acme.owner, project=project, check_command="! ls a b")
    both = [take(), take()]
    for hands, name in zip(both, "ab", strict=True):
        hands.write_file(name, name)
        hands.finish("Done.")
    assert [accept_and_merge(acme, hands.issue).status for hands in both] == [Status.DONE, Status.TODO]
    assert "b" not in git(Repository(project).path, "ls-tree", "--name-only", INTEGRATION).split()
    assert {"a", "b"} <= set(Hands(acme.engineer, both[1].issue).list_files().split())


def test_what_is_written_after_the_check_is_kept_but_not_merged(acme, project, take):
    issue = changed(take(), "tea 1", "tea 7")
    workspace = workspace_of(issue)
    (workspace.folder / "late.txt").write_text("unreviewed")
    accept_and_merge(acme, issue)
    sweep_later()
    assert "late.txt" not in git(Repository(project).path, "ls-tree", INTEGRATION)
    assert git(workspace.git_dir, "show", f"{workspace.branch}:late.txt") == "unreviewed"
    assert [each["path"] for each in fresh(workspace).files] == ["late.txt"]
    assert "never merged" in InboxItem.objects.get(reason=Reason.ALERT).text


def test_a_merge_that_died_after_moving_the_branch_is_not_made_twice(acme, project, take, monkeypatch):
    issue = changed(take(), "tea 1", "tea 7")

    def die(*arguments, **named):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(merge_queue, "move", die)
        accept_and_merge(acme, issue)
    tip = Repository(project).tip()
    assert fresh(issue).status == Status.IN_REVIEW and "tea 7" in accepted_file(project, "prices.txt")
    merge_accepted(issue.id)
    assert (fresh(issue).status, Repository(project).tip()) == (Status.DONE, tip)


def test_work_that_is_cancelled_during_its_merge_is_not_merged(acme, project, take, monkeypatch):
    issue, run_check = changed(take(), "tea 1", "tea 7"), merging.check_once

    def check_then_cancel(*arguments, **named):
        check = run_check(*arguments, **named)
        cancel(acme.owner, issue=issue)
        return check

    monkeypatch.setattr(merging, "check_once", check_then_cancel)
    assert accept_and_merge(acme, issue).status == Status.CANCELLED
    assert "tea 1" in accepted_file(project, "prices.txt")


def test_a_new_issue_sees_accepted_work_and_the_persons_new_commits(acme, source, take):
    accept_and_merge(acme, changed(take(), "tea 1", "tea 7"))
    commit_files(source, {"hours.txt": "9 to 5"})
    git(source, "switch", "--create", "private")
    commit_files(source, {"diary.txt": "mine"})
    hands = take()
    assert hands.read_file("prices.txt").startswith("1\ttea 7")
    assert "hours.txt" in hands.list_files() and "diary.txt" not in hands.list_files()


def test_the_owner_is_told_once_when_their_commits_conflict_with_accepted_work(acme, source, take):
    accept_and_merge(acme, changed(take(), "tea 1", "tea 7"))
    commit_files(source, {"prices.txt": "tea 2\n"})
    assert [take().read_file("prices.txt")[:7] for _ in range(2)] == ["1\ttea 7"] * 2
    assert "conflict in prices.txt" in InboxItem.objects.get(reason=Reason.ALERT).text


def test_two_agents_on_a_real_worker_change_one_line_and_neither_change_is_lost(worker, acme, model, project):
    both_have_written = threading.Barrier(2)

    def script(prompt):
        if prompt.is_reply:
            return call("accept", note="Good.")
        if "Resolve these first" in prompt.text:
            keep_both = call("run_command", command="sed -i '/^[<=>]/d' prices.txt")
            return in_turn(keep_both, call("finish", summary="Kept both."))(prompt)
        if not prompt.turn:
            return call("edit_file", path="prices.txt", old="tea 1", new=f"tea by {prompt.agent}")
        both_have_written.wait(120)
        return call("finish", summary="Done.")

    model.script = script
    issues = [acme.issue(project=project, assignee=each) for each in (acme.engineer, acme.hire("Second"))]
    wait_until(lambda: all(fresh(issue).status == Status.DONE for issue in issues))
    assert set(accepted_file(project, "prices.txt").split("\n")[:2]) == {"tea by Engineer", "tea by Second"}
    assert Activity.objects.filter(verb="issue.conflicted").count() == 1
    assert [fresh(issue).review_rounds for issue in issues] == [0, 0]


@pytest.mark.parametrize("kind", ["new", "empty folder", "no commits", "shallow"])
def test_work_lands_in_any_kind_of_repository(acme, source, tmp_path, kind):
    (folder := tmp_path / "other").mkdir()
    if kind == "no commits":
        git(folder, "init")
    if kind == "shallow":
        git(folder, "clone", "--depth=1", f"file://{commit_files(source, {'more': ''})}", ".")
    project = create_project(acme.owner, name="P", check_command="git log", cwd=str(folder) * (kind != "new"))
    hands = Hands(acme.engineer, acme.issue(project=project))
    hands.write_file("docs/привет мир.md", "hello")
    hands.finish("Done.")
    assert accept_and_merge(acme, hands.issue).status == Status.DONE
    assert accepted_file(project, "docs/привет мир.md") == "hello"


def test_a_finished_checkout_is_removed_and_its_unsaved_work_comes_back(acme, take):
    hands, other = take(), take()
    hands.write_file("draft.txt", "half done")
    other.list_files()
    cancel(acme.owner, issue=hands.issue)
    sweep_later()
    workspace = Workspace.objects.get(issue=hands.issue)
    assert not workspace.folder.exists() and workspace_of(other.issue).folder.exists()
    assert "+half done" in workspace.diff
    assert hands.read_file("draft.txt") == "1\thalf done"


def test_a_plain_folder_is_made_when_needed_and_its_files_stay(acme, plain):
    assert not Workspace.objects.exists()
    plain.write_file("notes.txt", "kept")
    plain.finish("Done.")
    sweep_later()
    assert fresh(plain.issue).status == Status.DONE
    assert [file.name for file in Workspace.objects.get().folder.iterdir()] == ["notes.txt"]


def test_the_sweep_makes_up_for_a_lost_nudge(acme, take, monkeypatch):
    issue = changed(take(), "tea 1", "tea 7")
    accept(acme.owner, issue=issue)
    monkeypatch.setattr(jobs, "enqueue", lambda job, issue_id: jobs.app.tasks[job](issue_id))
    jobs.sweep()
    assert fresh(issue).status == Status.DONE
