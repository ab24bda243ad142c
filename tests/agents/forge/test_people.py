"""What people do to a pull request while its author is at work, or against Pulseboard's plans."""

import pytest

from agents.actions.runs import retry
from agents.workspace.branch import Branch
from company.actions.companies import set_paused
from tasks.models import InboxItem, Reason, Status, Wait
from tasks.rules import limits
from tests.support.cast import fresh
from tests.support.faults import Killed, kill_at
from tests.support.forges.standin import Answer
from tests.support.promises import check_promises
from tests.support.repositories import git
from tests.support.workspaces import Hands, accept_and_merge

pytestmark = pytest.mark.forge


@pytest.fixture
def issue(board):
    issue = board.finish(board.issue(), {"menu.txt": "tea\n"})
    board.poll()
    return issue


def send_back(board, issue):
    board.api.patch(f"issues/{issue}", {"status": "todo"})


def test_rounds_end_with_a_person_and_a_cancel_closes_the_pull_request(acme, team, board, issue):
    team.shows_checks = False
    team.report_ci(team.check_out(f"pulseboard/{issue}"), "failed", "It broke\n##[error]Exit 1\nCleaning up")
    board.poll()
    assert fresh(issue).status == Status.TODO and board.comments(issue)[-2].endswith("Exit 1")
    board.finish(issue, {})
    board.poll()
    assert board.words(issue).endswith("has failed CI")
    board.accept(issue)
    board.poll()
    assert "its CI has failed" in fresh(issue).wait_reason
    retry(acme.owner, issue=issue)
    assert board.words(issue).startswith("Accepted; ")
    board.poll()
    assert board.words(issue) == "Accepted, but its pull request needs Maria"
    assert [need["kind"] for need in board.api.get(f"companies/{acme.company.id}/needs")] == ["stopped"]
    check_promises(acme.company)

    for _ in range(limits.REVIEW_ROUNDS):
        team.say(1, "wanda", "Again")
        board.poll()
        board.finish(issue, {})
    team.say(1, "wanda", "And again")
    board.poll()
    assert board.words(issue) == "Stopped: needs Maria"
    board.api.patch(f"issues/{issue}", {"status": "cancelled"})
    board.poll()
    assert team.pulls()[0]["state"] == "closed" and "was cancelled" in team.said(1)[-1][0]


@pytest.mark.parametrize("team", ["github", "gitlab"], indirect=True)
def test_a_cancelled_ci_job_has_not_passed(team, board, issue):
    head = team.check_out(f"pulseboard/{issue}")
    team.report_ci(head, "cancelled")
    board.accept(issue)
    board.poll()
    assert board.words(issue) == "Accepted; pull request #1 waits for CI"
    team.report_ci(head, "passed")
    board.reach(issue, Status.DONE)


def test_commits_that_people_add_are_kept_checked_and_reviewed(acme, team, board, issue):
    branch = f"pulseboard/{issue}"
    send_back(board, issue)
    hands = Hands(acme.engineer, issue)
    hands.write_file("menu.txt", "green tea\n")
    team.commit(branch, {"notes.txt": "By Wanda\n"})
    team.say(1, "wanda", "One more thing")
    board.poll()
    hands.finish("Done.")
    board.poll()
    assert (team.read(branch, "menu.txt"), team.read(branch, "notes.txt")) == ("green tea\n", "By Wanda\n")
    assert fresh(issue).status == Status.TODO and "Reviewers have written" in board.comments(issue)[-1]

    board.finish(issue, {"menu.txt": "black tea\n"})
    theirs = team.commit(branch, {"menu.txt": "white tea\n"})
    board.poll()
    assert team.check_out(branch) == theirs and "conflict with yours" in board.comments(issue)[-1]
    board.finish(issue, {"menu.txt": "black and white tea\n"})
    board.poll()

    team.check_out(branch)
    git(team.folder, "reset", "--soft", "main")
    git(team.folder, "rm", "--force", "notes.txt")
    git(team.folder, "commit", "--message", "Squashed by Wanda")
    squashed = team.push(branch)
    board.accept(issue)
    board.poll()
    workspace = board.api.get(f"issues/{issue}/workspace")
    assert workspace["commit"] == workspace["check"]["commit"] == squashed == team.check_out(branch)
    assert (fresh(issue).status, fresh(issue).waits_for) == (Status.IN_REVIEW, Wait.NOTHING)

    team.commit("main", {"check.sh": "test ! -e menu.txt\n"})
    board.accept(issue)
    board.poll()
    assert "fails once this is merged" in board.comments(issue)[-1] and team.pulls()[0]["state"] == "open"


def test_a_crash_while_a_rewritten_branch_is_taken_in_loses_no_work(team, board, issue, monkeypatch):
    branch = f"pulseboard/{issue}"
    send_back(board, issue)
    board.finish(issue, {"more.txt": "milk\n"})
    team.check_out(branch)
    git(team.folder, "commit", "--amend", "--message", "Reworded by Wanda")
    team.push(branch)
    kill_at(monkeypatch, Branch, "take_in", after=True)
    with pytest.raises(Killed):
        board.poll()
    board.poll()
    assert team.read(branch, "more.txt") == "milk\n"


def test_a_merge_by_hand_ends_the_issue_and_later_work_is_not_lost(acme, team, board, issue):
    send_back(board, issue)
    Hands(acme.engineer, issue).write_file("more.txt", "Too late\n")
    team.check_out(f"pulseboard/{issue}")
    team.push("main")
    board.poll()
    assert (fresh(issue).status, team.pulls()[0]["state"]) == (Status.DONE, "closed")
    assert "never merged" in InboxItem.objects.get(reason=Reason.ALERT).text

    board.api.patch(f"issues/{issue}", {"status": "in_review"})
    board.poll()
    assert board.api.get(f"issues/{issue}/workspace")["pullRequestUrl"] == team.pulls()[1]["url"]
    board.accept(issue)
    board.poll()
    assert (fresh(issue).status, team.read("main", "more.txt")) == (Status.DONE, "Too late\n")
    [ended] = board.api.get(f"companies/{acme.company.id}/digest?since=2020-01-01T00:00:00Z")["ended"]
    assert ended["pullRequestUrl"] == team.pulls()[1]["url"]


def test_only_checked_work_is_pushed_and_never_over_other_work(acme, team, board):
    issue = board.issue()
    branch, hands = f"pulseboard/{issue}", Hands(acme.engineer, issue)
    hands.write_file("menu.txt", "BROKEN\n")
    board.api.patch(f"issues/{issue}", {"status": "in_review"})
    board.poll()
    assert fresh(issue).status == Status.TODO and branch not in git(team.bare, "branch")

    team.commit("main", {"other.txt": "Another board's\n"})
    git(team.bare, "branch", branch, "main")
    theirs = team.commit(branch, {"more.txt": "Another board's\n"})
    board.finish(issue, {"menu.txt": "tea\n"})
    board.poll()
    assert "other work on that branch" in fresh(issue).wait_reason and team.check_out(branch) == theirs

    git(team.bare, "branch", "--delete", "--force", branch)
    board.api.patch(f"issues/{issue}", {"status": "in_review"})
    set_paused(acme.owner, paused=True)
    board.poll()
    assert branch not in git(team.bare, "branch")
    set_paused(acme.owner, paused=False)
    team.mishaps = [Answer(503)]
    board.poll()
    assert board.words(issue).endswith("waits for GitHub to answer")
    board.poll()
    assert board.words(issue).endswith("pull request #1 is open")


def test_a_project_that_goes_back_to_merging_closes_its_pull_requests(acme, team, board, issue):
    board.api.patch(f"projects/{board.project.id}", {"delivery": "merge"})
    assert board.words(issue) == "Needs a review from Maria"
    board.poll()
    assert accept_and_merge(acme, issue).status == Status.DONE
    assert team.pulls()[0]["state"] == "closed" and "menu.txt" not in git(team.bare, "ls-tree", "main")
