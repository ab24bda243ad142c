import pytest

from agents.forge.clients.base import Forge
from tests.support.forges.gitea import Gitea, GiteaTeam
from tests.support.forges.github import GitHubTeam
from tests.support.forges.gitlab import GitLabTeam
from tests.support.forges.team import Board
from tests.support.workspaces import require_sandbox


@pytest.fixture(scope="session")
def gitea():
    with Gitea() as server:
        yield server


@pytest.fixture
def team(request, tmp_path, monkeypatch):
    """On GitHub's stand-in, unless the test's parameter names another forge."""
    kind = getattr(request, "param", "github")
    # Small pages, so that every list has several.
    monkeypatch.setattr(Forge, "page_size", {"per_page": 3})
    if kind == "gitea":
        yield GiteaTeam(request.getfixturevalue("gitea"), tmp_path / "clone")
    else:
        with {"github": GitHubTeam, "gitlab": GitLabTeam}[kind](tmp_path) as standin:
            yield standin


@pytest.fixture
def board(acme, team):
    require_sandbox()
    return Board(acme, team)
