"""Accepted issues merge together under one check, and no tree that has passed is checked again."""

import pytest

from agents.workspace import checks
from agents.workspace.lifecycle import workspace_of
from agents.workspace.merging import merge_accepted
from agents.workspace.repository import INTEGRATION, Repository
from company.core.errors import Refusal
from tasks.actions.finishing import accept, cancel
from tasks.actions.projects import update_project
from tasks.models import Status
from tasks.rules import limits
from tests.support.cast import fresh
from tests.support.repositories import git
from tests.support.workspaces import Hands, accept_and_merge, accepted_names, deliver


@pytest.fixture
def checked(monkeypatch):
    """For each check that really ran, the files that it named."""
    runs, check_commit = [], checks.check_commit

    def watch(*arguments):
        check = check_commit(*arguments)
        runs.append("".join(word for word in check.output.split() if len(word) == 1 and word.isalpha()))
        return check

    monkeypatch.setattr(checks, "check_commit", watch)
    return runs


@pytest.fixture
def queue(acme, project, take, checked):
    """Accepts an issue for each file, in order. The files `a` and `f` pass only apart."""
    update_project(acme.owner, project=project, check_command="ls; ! test -e a -a -e f")

    def accept_each(*files):
        issues = []
        for name, content in (file.partition("=")[::2] for file in files):
            hands = take(f"Add {name}")
            hands.write_file(name, content)
            hands.finish("Done.")
            issues.append(hands.issue)
        for issue in issues:
            accept(acme.owner, issue=fresh(issue))
        checked.clear()
        return issues

    return accept_each


def merged(issues):
    merge_accepted(issues[-1].id)
    return "".join("+" if fresh(issue).status == Status.DONE else "-" for issue in issues)


def test_a_batch_has_one_check_and_a_merge_commit_for_each_issue(project, queue, checked):
    issues = queue(*"abcd")
    assert (merged(issues), checked) == ("++++", ["abcd"])
    log = git(Repository(project).path, "log", "--first-parent", "--merges", "--format=%H %s", INTEGRATION)
    assert log.splitlines()[::-1] == [
        f"{workspace_of(each).merged_as} {each}: {each.title}" for each in issues
    ]


def test_the_one_at_fault_goes_back_and_leaves_no_trace_in_the_repository(project, queue, checked):
    issues = queue(*"abcfgh")
    assert merged(issues) == "+++-++"
    assert checked == ["abcfgh", "abc", "abcf", "abcgh"]
    assert "The check fails once this is merged" in issues[3].comments.latest("number").body
    assert "f" not in accepted_names(project)
    assert not Repository(project).git.find(f"{workspace_of(issues[3]).head}^{{commit}}")


def test_a_conflict_within_a_batch_counts_only_if_the_other_is_merged(queue):
    assert merged(queue("a", "f=one", "x=one", "x=two")) == "+-+-"


def test_conflicts_use_up_review_rounds_only_past_a_bound_of_their_own(acme, take, monkeypatch):
    monkeypatch.setattr(limits, "CONFLICTS", 1)
    hands, rounds = take(), []
    for number in range(2):
        hands.write_file("x", f"mine {number}")
        hands.finish("Done.")
        (other := take()).write_file("x", f"theirs {number}")
        deliver(acme, other)
        rounds.append(accept_and_merge(acme, hands.issue).review_rounds)
        hands = Hands(acme.engineer, hands.issue)
    assert rounds == [0, 1]


def test_an_issue_that_is_cancelled_during_the_check_is_left_out(acme, project, queue, monkeypatch):
    issues, check_commit = queue(*"abc"), checks.check_commit

    def cancel_meanwhile(*arguments):
        check = check_commit(*arguments)
        if fresh(issues[1]).status != Status.CANCELLED:
            cancel(acme.owner, issue=issues[1])
        return check

    monkeypatch.setattr(checks, "check_commit", cancel_meanwhile)
    assert merged(issues) == "+-+"
    assert "b" not in accepted_names(project)


def test_one_that_cannot_be_merged_goes_to_a_person_and_holds_no_other_up(acme, queue):
    issues = queue(*"abc")
    (workspace_of(issues[1]).git_dir / "HEAD").unlink()
    assert merged(issues) == "+-+"
    assert fresh(issues[1]).waits_on == acme.owner.member


def test_a_tree_is_checked_again_only_if_it_failed_or_the_commands_changed(acme, project, take, checked):
    update_project(acme.owner, project=project, check_command="ls; test ! -e z")
    hands = take()
    hands.write_file("a", "")
    deliver(acme, hands)
    take("Nothing to change").finish("Done.")
    assert checked == ["a"]

    update_project(acme.owner, project=project, check_command="ls; test ! -e a")
    hands = take("Nothing to change")
    for _ in range(2):
        with pytest.raises(Refusal, match="fails in a clean checkout"):
            hands.finish("Done.")
    assert checked == ["a"] * 3
