"""Accepting a pull request merges it, so no agent does that unless a person has chosen it."""

import pytest

from tasks.actions.creating import create_issue
from tasks.actions.editing import update_issue
from tasks.actions.finishing import accept
from tasks.actions.handover import escalate
from tasks.models import Status, Wait
from tests.support.api import Api
from tests.support.cast import fresh, with_key
from tests.support.promises import check_promises

pytestmark = pytest.mark.forge


@pytest.fixture
def lead(acme):
    """Between the engineer and the CEO."""
    lead = acme.hire("Lead", "manager", manager=acme.ceo)
    Api.of(acme.owner).patch(f"agents/{acme.engineer.id}", {"reportsTo": str(lead.id)})
    acme.engineer.refresh_from_db()
    return lead


def test_only_a_person_makes_an_agent_the_reviewer(acme, team, board, lead):
    ceo, maria = with_key(acme.ceo), acme.owner.member
    work = {"title": "Menu", "project": board.project, "assignee": acme.engineer}
    plain, named, edited = (create_issue(ceo, **work, reviewer=each) for each in (None, acme.ceo, None))
    update_issue(ceo, issue=edited, reviewer=lead)
    chosen = acme.issue(**work, reviewer=lead)
    for issue in (plain, named, edited, chosen):
        board.finish(issue, {f"{issue}.txt": "tea\n"})
    assert [fresh(each).reviewer for each in (plain, named, edited, chosen)] == [maria, maria, maria, lead]
    Api.of(ceo).patch(f"issues/{named}", {"status": "done"}, status=403)

    refused = Api.of(ceo).patch(f"issues/{chosen}", {"reviewerId": str(acme.ceo.id)}, status=422)
    assert "only a person can make an agent its reviewer" in refused["error"]
    escalate(with_key(lead), issue=fresh(chosen), reason="I cannot tell.")
    assert fresh(chosen).reviewer == maria

    board.api.patch(f"issues/{plain}", {"reviewerId": str(acme.ceo.id)})
    accept(ceo, issue=fresh(plain))
    board.reach(plain, Status.DONE)
    assert [pull["state"] for pull in team.pulls()] == ["merged", "open", "open", "open"]
    check_promises(acme.company)


def test_what_an_agent_accepted_for_a_merge_here_is_not_merged_on_the_forge(acme, team, board, lead):
    board.api.patch(f"projects/{board.project.id}", {"delivery": "merge"})
    issue = board.finish(
        acme.issue(project=fresh(board.project), assignee=acme.engineer), {"menu.txt": "tea\n"}
    )
    accept(with_key(lead), issue=fresh(issue))
    board.api.patch(f"projects/{board.project.id}", {"delivery": "pull_request"})
    board.poll()
    board.poll()
    assert (fresh(issue).reviewer, fresh(issue).waits_for) == (acme.owner.member, Wait.NOTHING)
    assert [pull["state"] for pull in team.pulls()] == ["open"]
