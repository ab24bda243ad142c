"""Saving a forge's settings, and polling one that is slow to agree."""

from contextlib import closing
from datetime import timedelta

import pytest
from django.utils import timezone

from agents.core import process
from agents.forge.clients import api
from agents.forge.clients.api import Api as ForgeApi
from agents.forge.clients.errors import Refused, Unavailable
from agents.forge.connection import open_forge
from agents.models import ForgeLink
from agents.scheduler.notices import clear_outdated
from agents.workspace.git import GitFailed
from agents.workspace.source import Source, credentials_for
from company.models import Secret
from tasks.actions.forges import ForgeAccess, access_to, webhook_url
from tasks.models import InboxItem, Issue, Project, Reason
from tests.support.api import Api
from tests.support.cast import fresh
from tests.support.forges.standin import Answer, serving
from tests.support.forges.team import Board
from tests.support.repositories import git
from tests.support.visiting import FormValues, signed_in, words

on_both = pytest.mark.parametrize("team", ["github", "gitlab"], indirect=True)


@pytest.mark.parametrize(
    ("kind", "repo_url", "api_url", "root"),
    [
        ("github", "https://github.com/a/b", "", "https://api.github.com/repos/a/b"),
        ("github", "git@github.com:a/b.git", "", "https://api.github.com/repos/a/b"),
        ("github", "https://git.corp/a/b.git/", "", "https://git.corp/api/v3/repos/a/b"),
        ("gitlab", "ssh://git@lab.corp:22/a/b/c.git", "", "https://lab.corp/api/v4/projects/a%2Fb%2Fc"),
        (
            "gitlab",
            "https://x.corp/lab/a/b",
            "https://x.corp/lab/api/v4",
            "https://x.corp/lab/api/v4/projects/a%2Fb",
        ),
        ("gitea", "http://x.corp:3000/tea/a/b.git", "", "http://x.corp:3000/tea/api/v1/repos/a/b"),
    ],
)
def test_the_api_follows_from_the_repository(kind, repo_url, api_url, root):
    forge = open_forge(ForgeAccess(kind, repo_url, api_url, False, "token"))
    assert f"{forge.api.base}{forge.root}" == root


@on_both
def test_settings_are_tried_when_they_are_saved(acme, team, monkeypatch):
    owner, path = Api.of(acme.owner), f"companies/{acme.company.id}/projects"

    def refusal(caller=owner, status=400, **changes):
        return caller.post(path, {"name": "Shop", **team.settings, **changes}, status=status)["error"]

    wrong = refusal(forgeToken="a-wrong-token")
    assert "forgeToken cannot be used" in wrong and "401" in wrong and "a-wrong-token" not in wrong
    assert "forgeToken is needed" in refusal(forgeToken=None)
    assert "plain characters" in refusal(forgeToken="two words\r\nX: y")
    assert "forge must say" in refusal(forge=None)
    assert "repoUrl is needed" in refusal(repoUrl=None)
    assert "cannot see that repository" in refusal(repoUrl=f"{team.url}/team/other.git")
    assert "Only the owner of this Pulseboard" in refusal(Api.of(acme.person("Olga", "owner")), 403)
    team.may_push = False
    assert "may not write" in refusal()
    assert not (Project.objects.exists() or Secret.objects.exists())

    team.may_push, commands, run = True, [], process.run
    monkeypatch.setattr(process, "run", lambda argv, **options: commands.append(argv) or run(argv, **options))
    made = owner.post(path, {"name": "Shop", **team.settings}, status=201)
    assert (made["delivery"], made["forge"], made["hasForgeToken"]) == ("pull_request", team.kind, True)
    assert team.token not in str(made) and commands and "Authorization" not in str(commands)

    path, member = f"projects/{made['id']}", Api.of(acme.person("Max"))
    member.patch(path, {"description": "Tea", "delivery": "pull_request"})
    member.patch(path, {"delivery": "merge"}, status=403)
    with serving(lambda *request: pytest.fail("The token went to another host.")) as other:
        assert "given again" in owner.patch(path, {"forgeApiUrl": other.url}, status=400)["error"]
    assert owner.patch(path, {"delivery": "merge", "forge": None})["forge"] is None
    assert not Secret.objects.exists()


def test_the_page_and_the_admin_take_a_forge_and_never_show_its_token(acme, team):
    client, prefix = signed_in(acme.owner), acme.company.issue_prefix
    form = {"name": "Shop", "repo_url": team.repo_url, "forge": "github", "delivery": "pull_request"}
    page = client.post(f"/{prefix}/projects", form | {"forge_token": team.token}, follow=True)
    project = Project.objects.get()
    assert project.uses_pull_requests and webhook_url(project) in page.text and team.token not in page.text

    client.post(page.request["PATH_INFO"], form | {"forge_token": "", "follows_issues": "on"})
    assert fresh(project).follows_issues and access_to(fresh(project)).token == team.token

    address = f"/admin/tasks/project/{project.id}/change/"
    values = FormValues(client.get(address).text).values
    team.token = "a-new-token-0123456789"
    refused = client.post(address, values | {"forge_token": "a-wrong-token"})
    assert "New token cannot be used" in words(refused) and "a-wrong-token" not in refused.text
    assert client.post(address, values | {"forge_token": team.token}).status_code == 302
    assert access_to(fresh(project)).token == team.token


def test_the_token_follows_no_redirect_and_a_private_address_needs_the_host(tmp_path):
    received = []

    def record(method, url, headers, body):
        received.append(headers["Authorization"])
        return 200, {"Content-Type": "text/plain"}, b"the log"

    def redirect(method, url, headers, body):
        return 302, {"Location": other.url + url.geturl()}, b""

    with serving(record) as other, serving(redirect) as forge:
        token = {"Authorization": "Bearer the-token"}
        with closing(ForgeApi("Forge", forge.url, "the-token", token, may_be_private=True)) as client:
            with pytest.raises(Refused, match="redirects to"):
                client.get("repos/a/b")
            with pytest.raises(Unavailable, match="private address"):
                client.log("logs/1")
            assert (client.linked_log(other.url), received) == ("", [])
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(api, "refuse_private", lambda peer: None)
                assert (client.log("logs/1"), received) == ("the log", [None])
        client = ForgeApi("Forge", other.url, "the-token", token, may_be_private=False)
        with closing(client), pytest.raises(Unavailable, match="private address"):
            client.get("repos/a/b")
        git(tmp_path, "init", "--bare")
        url = f"{forge.url}/a/b.git"
        with pytest.raises(GitFailed, match="302"):
            Source(url, True, tmp_path, credentials=credentials_for(url, "t")).refs("main")
    assert received == [None]


@on_both
def test_polls_are_conditional_and_outlast_limits_and_outages(acme, team, client):
    def alerts():
        clear_outdated()
        return list(
            InboxItem.objects.filter(reason=Reason.ALERT, handled_at=None).values_list("text", flat=True)
        )

    def later():
        ForgeLink.objects.update(quiet_until=timezone.now())
        board.poll()

    for place in range(7):
        team.edit_issue(team.open_issue(f"Bug {place}"))
        team.issues[-1].updated = "2020-01-01T00:00:00Z"
    board = Board(acme, team, followsIssues=True)
    team.left = team.limit // 10
    board.poll()
    assert not Issue.objects.exists()
    team.left = team.limit
    board.poll()
    board.poll()
    left, team.requests[:] = team.left, []
    board.poll()
    assert Issue.objects.count() == 7 and team.left == left
    assert [status for *_, status in team.requests] == [304, 304]

    team.left = 0
    board.poll()
    board.poll()
    assert len(team.requests) == 3 and len(alerts()) == 1
    assert (
        timedelta(minutes=29) < ForgeLink.objects.get().quiet_until - timezone.now() < timedelta(minutes=31)
    )
    team.left = team.limit
    later()
    assert not alerts()

    team.mishaps = [Answer(502, b"<html>Bad gateway</html>"), Answer(429, Retry_After=5)]
    board.poll()
    assert "502" in board.api.get(f"projects/{board.project.id}")["forgeProblem"]
    board.poll()
    assert not alerts()
    team.token = "it-has-been-revoked"
    later()
    [alert] = alerts()
    assert "401" in alert and "token-of-the-bot" not in alert

    hook = webhook_url(board.project).partition("/api")[2]
    ForgeLink.objects.update(issues_due_at=(tomorrow := timezone.now() + timedelta(days=1)))
    assert client.post(f"/api{hook}x").status_code == 404
    assert ForgeLink.objects.get().issues_due_at == tomorrow
    assert client.post(f"/api{hook}").status_code == 200
    assert ForgeLink.objects.get().issues_due_at <= timezone.now()


def test_a_page_that_follows_a_full_one_is_not_hidden_by_its_tag(team):
    number = team.open_issue("Busy")
    forge = open_forge(ForgeAccess("github", team.repo_url, "", True, team.token))
    with closing(forge.api):
        for count in (3, 1):
            for _ in range(count):
                team.say_on_issue(number, "wanda", "More")
            assert len(forge.issue_comments(number)) == len(team.notes)


@pytest.mark.parametrize("team", ["gitlab"], indirect=True)
def test_a_confidential_issue_stays_on_gitlab(acme, team):
    team.edit_issue(team.open_issue("A hole"), confidential=True)
    team.open_issue("A typo")
    Board(acme, team, followsIssues=True).poll()
    assert [issue.title for issue in Issue.objects.all()] == ["A typo"]
