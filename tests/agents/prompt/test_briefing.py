"""What a briefing says of the workspace, and of the work that was done before."""

import pytest

from agents.demo.model_server import call, in_turn
from agents.models import Run, Step
from tasks.actions.comments import add_comment
from tasks.actions.projects import create_project
from tests.agents.prompt.test_context import tokens_of
from tests.support.cast import work_until_quiet
from tests.support.repositories import commit_files
from tests.support.workspaces import require_sandbox

ASK = call("ask_person", question="Which colour?")


@pytest.fixture
def project(acme, tmp_path):
    require_sandbox()
    source = commit_files(tmp_path / "shop", {"README": "", "src/deep/a.py": "", ".gitignore": ""})
    return create_project(
        acme.owner, name="Shop", cwd=str(source), setup_command="true", check_command="seq 9000"
    )


def test_only_an_agent_that_changes_files_is_told_how(acme, model, project, clock):
    model.script = in_turn(ASK)
    acme.issue(project=project, assignee=acme.engineer), acme.issue(project=project, assignee=acme.ceo)
    work_until_quiet()
    ceo, engineer = sorted(model.prompts, key=lambda prompt: prompt.agent)
    for fact in ("Tuesday, 2100-03-02", "src/, README, .gitignore"):
        assert fact in ceo.text and fact in engineer.text
    for fact in ("commits your files", "`true`", "`seq 9000`", "only package indexes", "600 seconds"):
        assert fact in engineer.text and fact not in ceo.text
    assert "Earlier work" not in engineer.text and tokens_of(engineer) < 2500


@pytest.mark.parametrize("tainted", [False, True])
def test_an_issue_that_is_taken_up_again_says_what_was_changed_and_learnt(acme, model, project, tainted):
    model.script = in_turn([call("run_command", command="touch new.py; echo $((6 * 7)) rows"), ASK])
    issue = acme.issue(project=project, assignee=acme.engineer)
    work_until_quiet()
    Run.objects.update(tainted=tainted)
    Step.objects.create(
        run=Run.objects.get(), number=99, kind="summary", text="Mind the cache.", data={"request": "?"}
    )
    model.script = in_turn(ASK)
    add_comment(acme.owner, issue=issue, body="Green.")
    work_until_quiet()
    briefing = model.prompts[1].text
    assert "ended with: ask_person" in briefing and "in your files: new.py" in briefing
    assert ("42 rows" in briefing, "Mind the cache." in briefing) == (not tainted, not tainted)


def test_a_reviewer_gets_the_end_of_a_passing_check(acme, model, project):
    work = [call("write_file", path="b", content="b"), call("finish", summary="Done.")]
    model.script = lambda prompt: call("accept", note="Good.") if prompt.is_reply else work
    acme.issue(project=project, assignee=acme.engineer)
    work_until_quiet()
    review = model.prompts[1].text
    assert "8999\n9000\n" in review and "\n8800\n" not in review


def test_a_new_project_is_said_to_be_empty(acme, model):
    model.script = in_turn(ASK)
    acme.issue(project=create_project(acme.owner, name="New"), assignee=acme.engineer)
    work_until_quiet()
    assert "No files are merged yet." in model.prompts[0].text
