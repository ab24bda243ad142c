"""A change says what it did, and reaches those whom it concerns."""

import pytest

from agents.demo.model_server import call
from company.core.errors import AgainstRule
from company.models import Activity
from tasks.actions.comments import add_comment
from tasks.actions.editing import update_issue
from tasks.actions.goals import set_goal, update_goal
from tasks.actions.projects import create_project
from tasks.models import Issue, Status
from tests.support.cast import fresh, work_until_quiet
from tests.support.visiting import signed_in, words


def latest_summary():
    return Activity.objects.filter(verb="issue.changed").latest("id").summary


def test_a_new_goal_is_logged_as_one_and_said_when_a_parent_brings_it(acme):
    goal, shop = set_goal(acme.owner, title="Grow"), create_project(acme.owner, name="Shop")
    issue, parent = acme.issue(project=shop), acme.issue()
    update_issue(acme.owner, issue=issue, goal=goal)
    assert latest_summary() == "changed the goal of ACM-2 from “Keep the company running” to “Grow”"
    page = signed_in(acme.owner).post("/ACM/issues/ACM-2/edit", {"parent": str(parent)}, follow=True)
    assert "ACM-2 now has the goal of its parent: “Keep the company running”." in words(page)
    update_issue(acme.owner, issue=issue, project=None)
    assert latest_summary() == "moved ACM-2 out of the project Shop"


@pytest.mark.parametrize("status", [Status.DONE, Status.CANCELLED])
def test_an_issue_that_has_ended_takes_no_open_sub_issue(acme, status):
    parent = acme.issue(status=status)
    with pytest.raises(AgainstRule, match="takes no open sub-issue"):
        acme.issue(parent=parent)
    with pytest.raises(AgainstRule, match="takes no open sub-issue"):
        update_issue(acme.owner, issue=acme.issue(), parent=parent)
    acme.issue(parent=parent, status=Status.DONE)
    assert (fresh(parent).sub_issues, fresh(parent).open_sub_issues) == (1, 0)


def test_a_reworded_goal_reaches_the_ceo_whichever_side_is_edited(acme, model):
    goal = set_goal(acme.owner, title="Launch", description="By March.")
    work_until_quiet()
    update_goal(acme.owner, goal=goal, description="By February.")
    work_until_quiet()
    assert len(model.prompts) == 2 and "By February." in model.prompts[-1].text
    plan = Issue.objects.get()
    assert plan.description == "By February."
    update_issue(acme.owner, issue=plan, title="Launch a shop")
    update_goal(acme.owner, goal=goal, title="Launch a shop")
    work_until_quiet()
    assert len(model.prompts) == 3 and fresh(goal).title == "Launch a shop"


@pytest.mark.parametrize(
    ("body", "unblocks"), [("purple. cc @Mary", True), ("@Mary do you know?", False), ("@Analyst red", True)]
)
def test_the_comment_box_says_whether_an_answer_unblocks(acme, model, body, unblocks):
    acme.person("Mary")
    model.script = lambda prompt: call("block", reason="Which **colour**?", needs="Maria")
    issue, maria = acme.issue(assignee=acme.analyst), signed_in(acme.owner)
    work_until_quiet()
    assert all("Which <strong>colour</strong>?" in maria.get(page).text for page in ("/ACM/inbox", "/ACM/"))
    said = words(maria.post("/ACM/issues/ACM-1/preview", {"body": body}))
    assert ("unblocks the issue" if unblocks else "Leaves the issue blocked") in said
    add_comment(acme.owner, issue=issue, body=body)
    assert fresh(issue).status == (Status.TODO if unblocks else Status.BLOCKED)
