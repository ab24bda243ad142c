import socket

import pytest

from agents.core import meter
from agents.demo.model_server import call, in_turn
from agents.models import Run, Step
from agents.workspace import paths
from agents.workspace.lifecycle import workspace_of
from company.core.errors import Conflict, Forbidden, Refusal
from company.db.rows import store
from company.models import Company
from tasks.actions.approvals import decide
from tasks.actions.checkout import release
from tasks.actions.projects import create_project
from tasks.models import Approval
from tests.support.cast import work_until_quiet
from tests.support.repositories import git
from tests.support.workspaces import Hands


def test_listing_and_searching_leave_out_what_is_ignored_or_deleted(take):
    hands = take()
    hands.run_command("mkdir build src; echo tea > build/out; echo 'green tea' > src/new.py; rm check.sh")
    assert hands.list_files().split() == [".gitignore", "prices.txt", "src/new.py"]
    assert hands.search_files(r"tea\b") == "prices.txt:1:tea 1\nsrc/new.py:1:green tea"
    assert hands.search_files("tea", "src") == "src/new.py:1:green tea"
    assert hands.search_files("--version") == "No match."
    with pytest.raises(Refusal, match="missing closing parenthesis"):
        hands.search_files("(")


def test_long_listings_searches_and_files_are_bounded(plain):
    plain.run_command("mkdir -p a/b; for n in $(seq 300); do echo x > a/b/$n; done; seq 50000 > long")
    assert plain.list_files() == "a/b/ (300 files)\nlong"
    assert plain.search_files("x").endswith("Narrow the pattern or the path.]")
    assert plain.read_file("long", 7, 8) == "7\t7\n8\t8\n[Lines 7 to 8 of 50,000.]"
    assert plain.read_file("long").endswith("\n2000\t2000\n[Lines 1 to 2000 of 50,000.]")


def test_a_long_paragraph_is_read_whole(plain):
    plain.write_file("essay.md", "Words. " * 1000)
    assert plain.read_file("essay.md") == "1\t" + "Words. " * 1000


def test_an_edit_keeps_line_ends_byte_order_mark_and_foreign_bytes(plain):
    plain.list_files()
    file = workspace_of(plain.issue).folder / "a.txt"
    file.write_bytes(b"\xef\xbb\xbfone\r\ntwo\r\ncaf\xe9\r\n")
    assert plain.read_file("a.txt", 1, 2).startswith("1\tone\n2\ttwo\n")
    plain.edit_file("a.txt", "one\ntwo", "1\n2")
    assert file.read_bytes() == b"\xef\xbb\xbf1\r\n2\r\ncaf\xe9\r\n"


def test_an_edit_must_name_one_place(plain):
    plain.write_file("a.txt", "aaa")
    for old, why in [("aa", "more than once"), ("b", "is not in"), ("", "is not in")]:
        with pytest.raises(Refusal, match=why):
            plain.edit_file("a.txt", old, "c")
    assert plain.read_file("a.txt") == "1\taaa"


def test_file_tools_cannot_leave_the_workspace(take, tmp_path):
    hands = take()
    hands.run_command(
        f"ln -s {tmp_path} out; ln -s {tmp_path}/new dangling; ln -s prices.txt in; mkfifo pipe"
    )
    for path in ["../x", f"{tmp_path}/x", "out/x", "dangling", ".git", "a/.GIT/config", "../git/config"]:
        with pytest.raises(Forbidden):
            hands.write_file(path, "x")
    for path in ["pipe", ".", "missing", "prices.txt/x", "a\0b", "x" * 5000]:
        with pytest.raises(Refusal):
            hands.read_file(path)
    assert hands.read_file("in").startswith("1\ttea 1")
    assert [each.name for each in tmp_path.iterdir()] == ["shop"]


def test_a_link_planted_after_the_check_is_not_followed(tmp_path, monkeypatch):
    (work := tmp_path / "work").mkdir()
    (tmp_path / "secret").write_text("x")
    checked = paths.inside(work, "up/secret")
    (work / "up").symlink_to(tmp_path)
    monkeypatch.setattr(paths, "inside", lambda folder, path: checked)
    with pytest.raises(Refusal):
        paths.read(work, "up/secret")


def test_a_commit_takes_every_kind_of_change_and_no_litter(take):
    hands = take()
    hands.run_command(
        "rm prices.txt; mkdir prices.txt d __pycache__; touch prices.txt/a d/e __pycache__/x.pyc"
    )
    hands.commit("File to folder")
    hands.run_command("rm -r d; touch d; chmod +x check.sh")
    hands.commit("Folder to file")
    listing = git(
        workspace_of(hands.issue).git_dir, "ls-tree", "-r", "--format=%(objectmode) %(path)", "HEAD"
    )
    assert listing == "100644 .gitignore\n100755 check.sh\n100644 d\n100644 prices.txt/a"
    assert hands.run_command("git status --short") == "[Exit status 0.]"


def test_a_nested_repository_is_not_silently_left_out(take):
    hands = take()
    hands.run_command("git init -q lib; touch lib/code.py")
    with pytest.raises(Refusal, match=r"Remove lib/\.git"):
        hands.finish("Done.")


def test_only_the_holder_changes_files(acme, take):
    hands = take()
    release(acme.owner, issue=hands.issue)
    with pytest.raises(Conflict):
        hands.write_file("a", "b")


def test_pushing_waits_for_approval_and_sends_only_the_issues_branch(acme, model, source):
    project = create_project(acme.owner, name="Remote", repo_url=f"file://{source}")
    steps = [call("write_file", path="a", content="b"), call("commit", message="Add a"), call("push")]
    model.script = in_turn(steps, call("block", reason="Pushed.", needs="Maria"))
    issue, main = acme.issue(project=project, assignee=acme.engineer), git(source, "rev-parse", "main")
    work_until_quiet()
    assert git(source, "branch", "--format=%(refname:short)") == "main"
    decide(acme.owner, approval=Approval.objects.get(), approved=True)
    work_until_quiet()
    assert (git(source, "show", f"pulseboard/{issue}:a"), git(source, "rev-parse", "main")) == ("b", main)


def test_a_url_that_the_host_did_not_name_must_still_be_public_when_it_is_used(acme):
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/shop.git"
        project = create_project(acme.owner, name="Rebound")
        store(project, repo_url=url, repo_is_hosts=False)
        with pytest.raises(Refusal, match="not at a public address"):
            Hands(acme.engineer, acme.issue(project=project)).list_files()


def test_tools_that_cannot_be_of_use_are_not_offered(acme, model):
    acme.issue(assignee=acme.engineer)
    acme.issue(assignee=acme.analyst)
    work_until_quiet()
    offered = {name for prompt in model.prompts for name in prompt.tools}
    assert "run_command" in offered and not offered & {"commit", "push", "read_diff", "read_attachment"}


def test_a_project_refuses_a_source_that_could_not_work(acme, tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(Refusal, match="git init"):
        create_project(acme.owner, name="P", cwd=str(tmp_path))
    for start in ("https://me:token", "https://token", " https://me:token"):
        with pytest.raises(Refusal, match="password"):
            create_project(acme.owner, name="P", repo_url=f"{start}@127.0.0.1:1/r.git")


def test_a_search_takes_letters_of_any_alphabet_as_letters(plain):
    plain.write_file("towns.txt", "Москва\nZürich\n")
    plain.run_command(r"printf 'caf\351 Zurich\n' > old.txt")
    assert plain.search_files("(?i)москва") == plain.search_files("^[А-Я][а-я]{5}$") == "towns.txt:1:Москва"
    assert plain.search_files("Z.rich") == "old.txt:1:caf\ufffd Zurich\ntowns.txt:2:Zürich"


def test_the_stop_switch_ends_a_push_and_the_run_makes_it_again(acme, model, source, monkeypatch):
    (hook := source / ".git/hooks/pre-receive").parent.mkdir(exist_ok=True)
    hook.write_text("#!/bin/sh\ntouch receiving; sleep 200\n")
    hook.chmod(0o755)
    project = create_project(acme.owner, name="Remote", repo_url=f"file://{source}")
    model.script = in_turn(
        [call("write_file", path="a", content="b"), call("commit", message="Add"), call("push")]
    )
    acme.issue(project=project, assignee=acme.engineer)
    work_until_quiet()
    decide(acme.owner, approval=Approval.objects.get(), approved=True)
    usage_of = meter.usage_of

    def pause_meanwhile(pid):
        Company.objects.update(paused=(source / ".git/receiving").exists())
        return usage_of(pid)

    monkeypatch.setattr(meter, "usage_of", pause_meanwhile)
    work_until_quiet()
    assert Run.objects.get().reason == "A person paused it." and not Step.objects.filter(name="push").exists()
