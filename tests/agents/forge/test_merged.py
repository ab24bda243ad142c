"""What is on the base after a merge has passed the check, or a person knows that it has not."""

import pytest

from agents.actions.runs import retry
from agents.forge import merged, merging
from agents.forge.review import Review
from agents.workspace import checks
from agents.workspace.report import delivery_of
from company.actions.companies import set_paused
from tasks.models import InboxItem, Reason, Status
from tests.agents.forge.test_round import GITEA
from tests.support.cast import fresh
from tests.support.faults import Killed, kill_at
from tests.support.promises import check_promises
from tests.support.repositories import git

pytestmark = pytest.mark.forge
every_forge = pytest.mark.parametrize("team", [GITEA, "github", "gitlab"], indirect=True)

NO_MENU = {"check.sh": "test ! -e menu.txt || { echo No menu is wanted; exit 1; }\n"}


@pytest.fixture
def issue(team, board):
    issue = board.finish(board.issue(), {"menu.txt": "tea\n"})
    board.poll_until(team.pulls)
    return issue


@pytest.fixture
def checks_run(monkeypatch):
    run, check_commit = [], checks.check_commit
    monkeypatch.setattr(checks, "check_commit", lambda *given: run.append(1) or check_commit(*given))
    return run


def alerts():
    return [item.text for item in InboxItem.objects.filter(reason=Reason.ALERT)]


def commit_during_checks(monkeypatch, team, commits):
    passes_check = Review.passes_check

    def check(*given):
        if commits:
            team.commit("main", commits.pop(0))
        return passes_check(*given)

    monkeypatch.setattr(Review, "passes_check", check)


@every_forge
def test_a_base_that_moves_during_the_check_is_checked_again(team, board, issue, monkeypatch):
    team.commit("main", {"notes.txt": "Harmless\n"})
    commit_during_checks(monkeypatch, team, [NO_MENU])
    board.accept(issue)
    board.reach(issue, Status.TODO)
    assert "No menu is wanted" in board.comments(issue)[-1] and team.pulls()[0]["state"] == "open"


def test_a_base_that_outruns_the_check_comes_to_a_person(acme, team, board, issue, monkeypatch, checks_run):
    team.commit("main", {"notes.txt": "Harmless\n"})
    commit_during_checks(monkeypatch, team, commits := [{"notes.txt": f"{n}\n"} for n in range(50)])
    board.accept(issue)
    board.poll()
    assert "faster than the check runs" in fresh(issue).wait_reason and team.pulls()[0]["state"] == "open"
    assert fresh(issue).waits_on == acme.owner.member
    before, commits[:] = len(checks_run), []
    board.poll()
    assert fresh(issue).status == Status.DONE and not alerts()
    # The forge merged the tree of the last one, so that is not checked twice.
    assert len(checks_run) == before + 1


@every_forge
def test_a_commit_in_the_last_moment_is_found_out(acme, team, board, issue, monkeypatch):
    request_merge, commits = merging._request_merge, [NO_MENU]

    def late(*given):
        if commits:
            team.commit("main", commits.pop())
            # A real forge may refuse for a moment after a push, and this is about one that does not.
            return team.merge(1, "merge")
        return request_merge(*given)

    monkeypatch.setattr(merging, "_request_merge", late)
    board.accept(issue)
    waiting = acme.issue("Print the menu", blockers=[issue])
    board.reach(issue, Status.BLOCKED)
    assert board.words(issue) == "Stopped: needs Maria" and fresh(waiting).open_blockers == 1
    assert f"merged as {team.check_out('main')[:8]}, and the check fails" in fresh(issue).wait_reason
    assert any("No menu is wanted" in comment for comment in board.comments(issue))
    assert delivery_of(fresh(issue)).check == "failed"
    check_promises(acme.company)

    retry(acme.owner, issue=issue)
    board.finish(issue, {"check.sh": "test -e menu.txt\n"})
    board.poll_until(lambda: len(team.pulls()) == 2)
    board.accept(issue)
    board.reach(issue, Status.DONE)
    check_promises(acme.company)


@every_forge
def test_a_persons_merge_is_checked_even_after_a_crash_and_a_pause(acme, team, board, issue, monkeypatch):
    team.commit(f"pulseboard/{issue}", {"notes.txt": "BROKEN\n"})
    team.merge(1, "squash")
    with monkeypatch.context() as patch, pytest.raises(Killed):
        kill_at(patch, merged, "check_once", after=True)
        board.poll_until(lambda: False)
    set_paused(acme.owner, paused=True)
    board.poll()
    assert fresh(issue).status == Status.IN_REVIEW
    set_paused(acme.owner, paused=False)
    assert board.words(issue).endswith("was merged, and the result is being checked")
    board.poll()
    board.poll()
    assert board.words(issue) == "Stopped: needs Maria"
    assert sum("BROKEN" in comment for comment in board.comments(issue)) == 1


def test_the_owners_hear_of_a_bad_merge_of_an_issue_that_has_ended(team, board, issue):
    team.commit("main", NO_MENU)
    team.merge(1, "merge")
    board.api.patch(f"issues/{issue}", {"status": "cancelled"})
    board.poll()
    [told] = alerts()
    assert told.endswith("and the check fails on that commit.")


def test_a_persons_merge_that_passes_troubles_nobody(team, board, issue, checks_run):
    team.commit("main", {"notes.txt": "Harmless\n"})
    team.merge(1, "merge")
    board.poll()
    assert (fresh(issue).status, len(checks_run), alerts()) == (Status.DONE, 1, [])
    assert delivery_of(fresh(issue)).check == "passed"


def test_a_merge_into_another_branch_is_not_taken_for_checked(team, board, issue):
    git(team.bare, "branch", "release", "main")
    team.numbered(1).base = "release"
    team.merge(1, "squash")
    board.poll()
    assert "which cannot be checked. That commit is not on main." in fresh(issue).wait_reason
