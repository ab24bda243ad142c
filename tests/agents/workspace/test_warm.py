"""Workspaces and checks start from a copy of the project's set-up."""

import pytest

from agents.demo.model_server import call, in_turn
from agents.workspace import jobs
from agents.workspace.lifecycle import workspace_of
from agents.workspace.setup import Setup
from agents.workspace.warm import inputs, store
from agents.workspace.warm.building import SNAPSHOT_JOB
from company.core.errors import Refusal
from tasks.actions.projects import update_project
from tasks.models import Issue
from tests.support.cast import fresh
from tests.support.faults import Killed, kill_at
from tests.support.jobs import run_jobs
from tests.support.repositories import commit_files
from tests.support.waiting import wait_until
from tests.support.workspaces import deliver

#: Each install has an id of its own, and each download too.
INSTALL = """
test -d ~/.cache || { mkdir ~/.cache; mktemp -u XXXXXXXX > ~/.cache/download; }
test -d build || { mkdir build; mktemp -u XXXXXXXX > build/id; }
for name in $(cat requirements.txt); do touch build/$name; done
echo ran >> build/log
"""


@pytest.fixture
def set_up_with(acme, project, source):
    commit_files(source, {"install.sh": INSTALL, "requirements.txt": "tea\nmilk\n"})

    def set_up_with(setup_command="sh install.sh", **fields):
        update_project(acme.owner, project=project, setup_command=setup_command, **fields)

    return set_up_with


def output(hands, command):
    return hands.run_command(command).rpartition("[Exit")[0].split()


def test_issues_and_checks_share_one_install_and_nothing_that_an_issue_wrote(set_up_with, take):
    set_up_with(check_command="cat build/id ~/.cache/*; ls build")
    first = take()
    install, download, *runs = output(first, "cat build/id ~/.cache/download build/log")
    assert runs == ["ran", "ran"]
    first.run_command("echo mine | tee -a build/id ~/.cache/download build/mine; touch new")

    assert output(take(), "cat build/id ~/.cache/download; ls build | grep -c mine") == [
        install,
        download,
        "0",
    ]
    first.finish("Done.")
    check = workspace_of(first.issue).check_output
    assert install in check and download in check and "mine" not in check


def test_a_virtual_environment_runs_the_code_of_its_own_copy(set_up_with, source, take):
    commit_files(source, {"src/shop.py": "print('accepted')"})
    set_up_with(
        """test -d .venv || { python3 -m venv --without-pip .venv; ln -s "$PWD/src" .venv/link
        echo "$PWD/src" > "$(echo .venv/lib/*/site-packages)/shop.pth"
        printf '#!%s\\nimport shop' "$PWD/.venv/bin/python" > .venv/bin/shop; chmod 555 .venv/bin/shop; }""",
        check_command=". .venv/bin/activate && shop && cat .venv/link/shop.py",
    )
    hands = take()
    hands.write_file("src/shop.py", "print('changed')")
    assert output(hands, ".venv/bin/shop") == ["changed"]
    hands.finish("Done.")
    assert workspace_of(hands.issue).check_output.split()[:2] == ["changed", "print('changed')"]


def test_a_check_lacks_a_package_that_is_no_longer_asked_for_but_has_the_downloads(set_up_with, take):
    set_up_with(check_command="cat ~/.cache/download build/milk")
    hands = take()
    [download] = output(hands, "cat ~/.cache/download")
    hands.write_file("requirements.txt", "tea\n")
    with pytest.raises(Refusal, match=f"(?s){download}.*milk: No such file"):
        hands.finish("Done.")


#: As make does, it builds what is older than its source.
BUILD = "mkdir -p build; for f in src/*; do test build/${f#src/} -nt $f || cp $f build; done"


@pytest.mark.parametrize("first_step", ["check", "command"])
def test_a_snapshot_that_is_newer_than_a_change_does_not_hide_it(set_up_with, source, take, first_step):
    commit_files(source, {"src/menu": "tea\n"})
    set_up_with(BUILD, check_command="grep tea build/menu")
    hands = take()
    hands.write_file("src/menu", "BROKEN\n")
    if first_step == "command":
        assert output(hands, "cat build/menu") == ["BROKEN"]
    with pytest.raises(Refusal, match="is not finished"):
        hands.finish("Done.")


PACKAGES = "test -d node_modules || { mkdir node_modules; mktemp -u XXXXXXXX > node_modules/id; }; "


@pytest.mark.parametrize(
    ("build", "changed", "keeps_packages"),
    [
        ("test -d build || cp -r src build", "src/menu", True),
        ("test -d build || cp -r src build", "src/new/menu", True),
        ("test -d node_modules/own || cp -r src node_modules/own", "src/menu", False),
        ("test -d ~/own || cp -r src ~/own", "src/new/menu", False),
        ("test -d ~/own || { mkdir ~/own build; touch build/tool; }; cp -r src ~/own", "src/menu", False),
    ],
    ids=["output", "a new source", "among the packages", "in the home folder", "not made again"],
)
def test_a_set_up_that_skips_its_build_does_not_have_accepted_code_checked(
    set_up_with, source, take, build, changed, keeps_packages
):
    commit_files(source, {"src/menu": "tea\n", ".gitignore": "build\nnode_modules\n"})
    set_up_with(
        PACKAGES + build, check_command="cat node_modules/id; grep -rh BROKEN build node_modules ~; false"
    )
    hands = take()
    [install] = output(hands, "cat node_modules/id")
    hands.write_file(changed, "BROKEN\n")
    with pytest.raises(Refusal, match="\nBROKEN\n") as refusal:
        hands.finish("Done.")
    assert (install in str(refusal.value)) == keeps_packages


def test_where_the_disk_notes_no_reads_changed_code_gets_only_the_downloads(set_up_with, take, monkeypatch):
    monkeypatch.setattr(inputs, "notes_reads", lambda folder: False)
    set_up_with(check_command="cat build/id ~/.cache/download")
    hands = take()
    install, download = output(hands, "touch new; cat build/id ~/.cache/download")
    hands.finish("Done.")
    check = workspace_of(hands.issue).check_output
    assert install not in check and download in check


def test_a_check_lacks_what_was_built_from_a_file_that_the_change_deletes(set_up_with, source, take):
    commit_files(source, {"src/menu": "tea\n", "src/prices": "1\n"})
    set_up_with(BUILD, check_command="cat build/menu")
    hands = take()
    hands.run_command("rm src/menu")
    with pytest.raises(Refusal, match="menu: No such file"):
        hands.finish("Done.")


def test_new_accepted_code_is_set_up_afresh_behind_the_work_with_the_same_downloads(acme, set_up_with, take):
    set_up_with()
    hands, show = take(), "cat build/id ~/.cache/download"
    before = output(hands, f"touch new; {show}")
    deliver(acme, hands)
    with run_jobs(SNAPSHOT_JOB):
        assert output(take(), show) == before
    install, download = output(take(), show)
    assert install != before[0] and download == before[1]


@pytest.mark.parametrize(
    "command",
    [
        "mkdir build && echo set up > build/state",
        "test -e ~/done || { echo set up > prices.txt; touch ~/done; }",
    ],
    ids=["cannot run twice", "changes a tracked file"],
)
def test_a_set_up_that_a_copy_would_break_runs_from_nothing(project, set_up_with, take, command):
    set_up_with(command)
    for _ in range(2):
        assert "set up" in take().run_command("cat build/state prices.txt")
    assert not store.current(project.id).name


def test_a_link_in_an_issues_commit_leads_no_copy_out_of_its_folder(set_up_with, take, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    set_up_with("mkdir -p .venv; touch .venv/made; true")
    hands = take()
    hands.run_command(f"rm -r .venv; ln -s {outside} .venv")
    hands.finish("Done.")
    assert not any(outside.iterdir())
    assert [each["path"] for each in workspace_of(hands.issue).files] == [".venv"]


def test_snapshots_keep_within_their_bound(project, set_up_with, take, settings, monkeypatch):
    set_up_with()
    kill_at(monkeypatch, store, "publish")
    with pytest.raises(Killed):
        take().run_command("true")
    take().run_command("true")
    snapshot = store.current(project.id)
    assert [each for each in snapshot.root.parent.iterdir() if each.is_dir()] == [snapshot.root]
    settings.WARM_BYTES = snapshot.size - 1
    jobs.sweep()
    assert not snapshot.root.exists()
    assert output(take(), "cat build/log") == ["ran"] and not store.current(project.id).name


@pytest.mark.long
def test_the_workspace_is_set_up_while_the_model_first_thinks(worker, acme, model, project, set_up_with):
    set_up_with()
    steps = in_turn(call("run_command", command="cat build/log"), call("finish", summary="Done."))

    def script(prompt):
        wait_until(
            lambda: (found := workspace_of(Issue.objects.get(project=project))) and Setup(found).is_done
        )
        return steps(prompt)

    model.script = script
    issue = acme.issue(project=project, assignee=acme.engineer)
    wait_until(lambda: fresh(issue).status == "done")
    assert model.prompts[-1].text.count("ran\n") == 2
