"""Submodules, LFS, tags and rules on line ends."""

import subprocess

import pytest

from agents.workspace import lfs
from agents.workspace.lifecycle import workspace_of
from company.core.errors import Refusal
from tasks.actions.projects import create_project, update_project
from tasks.models import InboxItem, Reason, Status
from tests.support.api import Api
from tests.support.programs import require_program
from tests.support.repositories import commit_files, git
from tests.support.workspaces import Hands, accept_and_merge, accepted_file, accepted_names, deliver


@pytest.fixture
def library(source, tmp_path):
    """A submodule of the source, with one of its own."""
    library = commit_files(tmp_path / "library", {"code.txt": "one\n"})
    git(library, "submodule", "add", str(commit_files(tmp_path / "deep", {"deep.txt": "deep\n"})), "deep")
    commit_files(library, {})
    git(source, "submodule", "add", "../library", "vendor/lib")
    commit_files(source, {})
    return library


@pytest.mark.parametrize("clone", ["the person's own", "bare"])
def test_submodules_are_there_for_the_agent_and_the_check(acme, source, library, tmp_path, clone):
    if clone == "bare":
        git(tmp_path, "clone", "--bare", str(source), "shop.git")
    where = {"repo_url": f"file://{tmp_path}/shop.git"} if clone == "bare" else {"cwd": str(source)}
    project = create_project(acme.owner, name="P", check_command="cat vendor/lib/deep/deep.txt", **where)
    hands = Hands(acme.engineer, acme.issue(project=project))

    assert "vendor/lib/code.txt" in hands.list_files()
    assert hands.search_files("^one") == "vendor/lib/code.txt:1:one"
    hands.write_file("new.txt", "x")
    deliver(acme, hands)
    assert {"new.txt", "vendor/lib"} <= set(accepted_names(project))


@pytest.mark.parametrize("command", ["echo x > vendor/lib/new.txt", "echo x > vendor/lib/code.txt"])
def test_a_change_inside_a_submodule_is_refused_by_name(library, take, command):
    hands = take()
    with pytest.raises(Refusal, match="is in a submodule"):
        hands.write_file("vendor/lib/new.txt", "x")
    hands.run_command(command)
    with pytest.raises(Refusal, match=command.split()[-1]):
        hands.finish("Done.")
    hands.run_command(
        "rm -f vendor/lib/new.txt; git show refs/submodules:vendor/lib/code.txt > vendor/lib/code.txt"
    )
    hands.finish("Nothing to do.")


def test_a_submodule_moves_when_the_person_moves_it(acme, source, library, take):
    first = take()
    first.list_files()
    commit_files(source / "vendor/lib", {"code.txt": "two\n"})
    commit_files(source, {})
    first.block("Later.", "Maria")
    Api.of(acme.owner).post(f"issues/{first.issue}/unblock", {})
    assert Hands(acme.engineer, first.issue).read_file("vendor/lib/code.txt") == "1\ttwo\n"


@pytest.mark.parametrize("url", ["", "https://[no-host/lib.git"])
def test_the_owner_is_told_of_a_submodule_that_cannot_be_read(source, library, take, tmp_path, url):
    git(source, "submodule", "deinit", "--force", "--all")
    if url:
        commit_files(source, {".gitmodules": f'[submodule "lib"]\npath = vendor/lib\nurl = {url}\n'})
    library.rename(tmp_path / "gone")
    assert "prices.txt" in take().list_files()
    assert "The submodule vendor/lib cannot be read" in InboxItem.objects.get(reason=Reason.ALERT).text


@pytest.fixture
def large_files(source):
    require_program("git-lfs")
    commit_files(source, {"early.bin": "from before the rule"})
    git(source, "lfs", "install", "--local")
    (source / ".gitattributes").write_text("*.bin filter=lfs diff=lfs merge=lfs -text\n")
    (source / "old.bin").write_text("old data")
    git(source, "add", ".gitattributes", "old.bin")
    git(source, "commit", "--message", "Use LFS")


def test_lfs_files_are_checked_out_committed_as_pointers_and_pulled(acme, project, source, large_files, take):
    update_project(
        acme.owner, project=project, check_command="grep 'old data' old.bin && grep 'new data' new.bin"
    )
    hands = take()
    assert hands.read_file("old.bin") == "1\told data"
    hands.write_file("new.bin", "new data")
    issue = deliver(acme, hands)

    assert [each["path"] for each in workspace_of(issue).files] == ["new.bin"]
    assert accepted_file(project, "new.bin").startswith("version https://git-lfs")
    assert take().read_file("new.bin") == "1\tnew data"
    command = Api.of(acme.owner).get(f"issues/{issue}/workspace")["pullCommand"]
    subprocess.run(command, shell=True, cwd=source, check=True)
    assert (source / "new.bin").read_text() == "new data"


def test_without_git_lfs_its_rules_are_refused_by_name(acme, source, take, monkeypatch):
    monkeypatch.setattr(lfs, "is_installed", lambda: False)
    hands = take()
    hands.write_file(".gitattributes", "*.bin filter=lfs\n")
    with pytest.raises(Refusal, match="Install git-lfs"):
        hands.finish("Done.")
    commit_files(source, {".gitattributes": "*.bin filter=lfs\n"})
    with pytest.raises(Refusal, match="Install git-lfs"):
        create_project(acme.owner, name="Large", cwd=str(source))


@pytest.mark.parametrize("rule", ["* text eol=lf", "* text eol=crlf"])
def test_a_rule_on_line_ends_puts_no_untouched_file_into_a_commit(acme, source, take, rule):
    commit_files(source, {"windows.md": b"a\r\nb\r\n", "mixed.md": b"a\r\nb\n"})
    (source / ".gitattributes").write_text(rule.replace("*", "*.md") + "\n")
    git(source, "add", ".gitattributes")
    git(source, "commit", "--message", "Add a rule")
    hands = take()
    hands.run_command("touch *.md; echo x > new.txt")
    hands.finish("Done.")
    assert [each["path"] for each in workspace_of(hands.issue).files] == ["new.txt"]


def test_tags_of_the_followed_branch_are_there_for_commands_and_the_check(acme, project, source, take):
    git(source, "tag", "--annotate", "v1.0", "--message", "One")
    update_project(acme.owner, project=project, check_command="git describe")
    assert take().run_command("git describe").startswith("v1.0\n")

    git(source, "tag", "light")
    git(source, "switch", "--create", "private")
    git(commit_files(source, {"diary.txt": "mine"}), "tag", "unpublished")
    hands = take()
    assert hands.run_command("git tag") == "light\nv1.0\n[Exit status 0.]"
    hands.write_file("new.txt", "x")
    deliver(acme, hands)


@pytest.mark.parametrize(("decision", "is_kept"), [("touch prices.txt", True), ("rm prices.txt", False)])
def test_a_file_that_one_changed_and_another_deleted_must_be_decided(acme, project, take, decision, is_kept):
    deleter, changer = take(), take()
    deleter.run_command("rm prices.txt")
    changer.edit_file("prices.txt", "tea 1", "tea 7")
    changer.write_file("other.txt", "x")
    changer.finish("Done.")
    deliver(acme, deleter)
    assert accept_and_merge(acme, changer.issue).status == Status.TODO

    hands = Hands(acme.engineer, changer.issue)
    for attempt in (hands.finish, hands.commit):
        with pytest.raises(Refusal, match=r"(?s)prices\.txt has a conflict.*modify/delete"):
            attempt("Done.")
    hands.run_command(decision)
    deliver(acme, hands)
    assert ("prices.txt" in accepted_names(project)) == is_kept
