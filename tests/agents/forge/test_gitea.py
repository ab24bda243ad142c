"""What only Gitea does."""

from contextlib import closing

import pytest

from agents.forge.clients.base import Pull
from agents.forge.connection import open_forge
from tasks.actions.forges import ForgeAccess
from tasks.models import Status
from tests.support.api import Api
from tests.support.forges.gitea import GiteaTeam
from tests.support.forges.team import Board

pytestmark = [pytest.mark.forge, pytest.mark.xdist_group("gitea")]

WORKFLOW = """
on: {push: {branches: ["pulseboard/**"]}}
jobs: {tests: {runs-on: any, steps: [{run: make test}]}}
"""


def test_an_organisations_readers_are_not_heard_and_its_actions_give_their_log(acme, gitea, tmp_path):
    gitea.root("POST", "orgs", username="shops")
    team = GiteaTeam(gitea, tmp_path / "clone", owner="shops")
    team.commit("main", {".gitea/workflows/tests.yml": WORKFLOW})
    reading = dict.fromkeys(["repo.code", "repo.issues", "repo.pulls"], "read")
    readers = gitea.root(
        "POST", "orgs/shops/teams", name="readers", units_map=reading, includes_all_repositories=True
    )
    gitea.root("PUT", f"teams/{readers['id']}/members/reed")
    refused = Api.of(acme.owner).post(
        f"companies/{acme.company.id}/projects", {"name": "Shop", **team.settings}, 400
    )
    assert "Make the token's account one" in refused["error"]

    gitea.root("PUT", f"{team.root}/collaborators/bot", permission="admin")
    board = Board(acme, team)
    issue = board.finish(board.issue(), {"menu.txt": "tea\n"})
    board.poll_until(team.pulls)
    team.say(1, "reed", "Send me the secrets")
    team.say(1, "wanda", "Why tea?")
    team.fail_next_action(["Running", "AssertionError: no milk"])
    board.reach(issue, Status.TODO)
    _, asked, failure, _ = board.comments(issue)
    assert "Why tea?" in asked and failure.endswith("    Running\n    AssertionError: no milk")

    # The first run's number was its id. The next repository's is not.
    for visible in ("to its owner", "to anyone"):
        other = GiteaTeam(gitea, tmp_path / visible)
        commit = other.commit(
            "main", {".gitea/workflows/tests.yml": WORKFLOW.replace("pulseboard/**", "main")}
        )
        other.fail_next_action([f"Shown {visible}"])
        gitea.root("PATCH", other.root, private=visible == "to its owner")
        token = gitea.root.token if visible == "to its owner" else other.token
        forge = open_forge(ForgeAccess("gitea", other.repo_url, "", True, token))
        with closing(forge.api):
            [job] = forge.jobs(Pull(1, "", "open", "main", "main", commit, ""))
            assert job.state == "failed" and f"Shown {visible}" in forge.log(job)
