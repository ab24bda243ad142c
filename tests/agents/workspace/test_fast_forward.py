"""Bringing accepted work into the person's own repository."""

import pytest

from agents.workspace.fast_forward import fast_forward
from agents.workspace.repository import Repository
from company.core.errors import Refusal
from company.models import Activity
from tasks.actions.projects import create_project
from tests.support.api import Api
from tests.support.cast import fresh
from tests.support.repositories import commit_files, git
from tests.support.visiting import signed_in, words
from tests.support.workspaces import Hands, deliver


@pytest.fixture
def issue(acme, take):
    hands = take()
    hands.edit_file("prices.txt", "tea 1", "tea 7")
    hands.write_file("new.txt", "new\n")
    return deliver(acme, hands)


def refusal_of(acme, project, source):
    before = git(source, "rev-parse", "main"), git(source, "status", "--porcelain")
    with pytest.raises(Refusal) as refused:
        fast_forward(acme.owner, project=fresh(project))
    assert (git(source, "rev-parse", "main"), git(source, "status", "--porcelain")) == before
    return refused.value.message


def test_one_button_of_the_instances_owner_moves_the_branch_and_its_files(acme, project, source, issue):
    owner, olga = signed_in(acme.owner), signed_in(acme.person("Olga", "owner"))
    address = f"/ACM/projects/{project.id}/fast-forward"
    for page in (issue.get_absolute_url(), f"/ACM/projects/{project.id}"):
        assert (
            "Bring accepted work into main" in words(owner.get(page)) and address not in olga.get(page).text
        )
    assert olga.post(address).status_code == 403
    Api.of(acme.ceo).post(f"projects/{project.id}/fast-forward", status=403)
    (source / "notes.txt").write_text("Not tracked")
    git(source, "config", "branch.main.mergeOptions", "--squash")
    assert "main is now at" in words(owner.post(address, follow=True, HTTP_REFERER=issue.get_absolute_url()))
    assert git(source, "rev-parse", "HEAD") == Repository(project).tip()
    assert (
        "tea 7" in (source / "prices.txt").read_text()
        and git(source, "status", "--porcelain") == "?? notes.txt"
    )
    assert "already" in Api.of(acme.owner).post(f"projects/{project.id}/fast-forward")["message"]
    assert Activity.objects.filter(summary__startswith="brought accepted work").count() == 1


def test_it_says_why_not_and_changes_nothing(acme, project, source, issue, tmp_path):
    (source / "check.sh").write_text("mine")
    assert "not committed, in check.sh" in refusal_of(acme, project, source)
    git(source, "checkout", ".")

    (source / "new.txt").write_text("mine")
    assert "would be overwritten" in refusal_of(acme, project, source)
    (source / ".git/info/exclude").write_text("new.txt\n")
    assert "would be overwritten" in refusal_of(acme, project, source)
    assert (source / "new.txt").read_text() == "mine"
    (source / "new.txt").unlink()

    git(source, "switch", "--create", "side")
    git(source, "worktree", "add", str(tmp_path / "second"), "main")
    assert f"checked out elsewhere, in {tmp_path / 'second'}" in refusal_of(acme, project, source)
    git(source, "worktree", "remove", str(tmp_path / "second"))
    git(source, "switch", "main")

    commit_files(source, {"prices.txt": "tea 9\n"})
    assert "have diverged" in refusal_of(acme, project, source)


def test_a_branch_that_is_not_checked_out_moves_without_touching_a_file(acme, project, source, issue):
    commit_files(source, {"mine.txt": "Made meanwhile"})
    git(source, "switch", "--create", "side")
    (source / "prices.txt").write_text("Being edited")
    fast_forward(acme.owner, project=project)
    assert {"mine.txt", "new.txt"} <= set(git(source, "ls-tree", "--name-only", "main").split())
    assert (source / "prices.txt").read_text() == "Being edited" and not (source / "new.txt").exists()


def test_a_commit_that_the_person_has_dropped_does_not_come_back(acme, source, take, project):
    commit_files(source, {"leak.txt": "Oops"})
    hands = take()
    hands.write_file("new.txt", "new\n")
    deliver(acme, hands)
    git(source, "reset", "--hard", "HEAD~")
    assert "was rewritten" in refusal_of(acme, project, source)


def test_nothing_that_an_agent_wrote_is_run(acme, project, source, take, tmp_path):
    hands, mark = take(), tmp_path / "ran"
    hooks = "post-merge post-checkout reference-transaction post-index-change"
    hands.run_command(
        f"mkdir hooks; cd $_; for h in {hooks}; do printf '#!/bin/sh\\ntouch {mark}' > $h; done; chmod +x *"
    )
    deliver(acme, hands)
    git(source, "config", "core.hooksPath", "hooks")
    git(source, "config", "filter.mine.smudge", "hooks/post-merge")
    fast_forward(acme.owner, project=project)
    assert (source / "hooks/post-merge").exists() and not mark.exists()

    hands = take()
    hands.write_file(".gitattributes", "*.dat filter=mine\n")
    hands.write_file("a.dat", "x")
    deliver(acme, hands)
    with pytest.raises(Refusal, match=r"a filter, such as Git LFS, on a\.dat"):
        fast_forward(acme.owner, project=project)
    assert not mark.exists()


def test_a_repository_with_no_commit_gets_its_first(acme, tmp_path):
    (folder := tmp_path / "new").mkdir()
    project = create_project(acme.owner, name="New", cwd=str(folder))
    hands = Hands(acme.engineer, acme.issue(project=project))
    hands.write_file("app.py", "pass\n")
    deliver(acme, hands)
    with pytest.raises(Refusal, match="not a git repository"):
        fast_forward(acme.owner, project=project)
    git(folder, "init", "--initial-branch=trunk")
    assert fast_forward(acme.owner, project=project).startswith("The branch trunk is now at")
    assert (folder / "app.py").read_text() == "pass\n"
