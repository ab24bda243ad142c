"""The same work, through the API, the pages and the admin."""

import subprocess

from agents.workspace.lifecycle import open_workspace
from tasks.models import Status
from tests.support.api import Api
from tests.support.cast import fresh
from tests.support.repositories import git
from tests.support.workspaces import accept_and_merge


def finished(take):
    hands = take()
    hands.edit_file("prices.txt", "tea 1", "<b>tea</b> 7")
    hands.finish("Done.")
    return hands.issue


def test_an_agents_patch_to_done_is_checked(acme, project):
    issue, api = acme.issue(project=project, assignee=acme.engineer), Api.of(acme.engineer)
    api.post(f"issues/{issue}/checkout", {}, status=200)
    file = open_workspace(acme.owner, issue).folder / "new.txt"
    file.write_text("BROKEN")
    for status in ("done", "in_review"):
        refusal = api.patch(f"issues/{issue}", {"status": status}, status=422)
        assert refusal["code"] == "check_failed" and "new.txt:1:BROKEN" in refusal["details"]["output"]
    assert fresh(issue).status == Status.IN_PROGRESS
    file.write_text("fine\n")
    assert api.patch(f"issues/{issue}", {"status": "done"})["status"] == "in_review"
    shown = api.get(f"issues/{issue}/workspace")
    assert shown["files"] == [{"path": "new.txt", "added": 1, "removed": 0}] and "+fine" in shown["diff"]
    assert shown["check"]["passed"] and shown["check"]["commit"] == shown["commit"]


def test_the_pull_commands_work_as_shown(acme, take, source):
    issue, api = finished(take), Api.of(acme.owner)
    subprocess.run(api.get(f"issues/{issue}/workspace")["pullCommand"], shell=True, cwd=source, check=True)
    assert "tea</b> 7" in git(source, "show", f"pulseboard/{issue}:prices.txt")

    accept_and_merge(acme, issue)
    member = Api.of(acme.person("Ivan"))
    download = member.send("GET", f"issues/{issue}/workspace/bundle", None)
    (source / f"{issue}.bundle").write_bytes(b"".join(download.streaming_content))
    subprocess.run(member.get(f"issues/{issue}/workspace")["pullCommand"], shell=True, cwd=source, check=True)
    assert "tea</b> 7" in (source / "prices.txt").read_text()


def test_the_issue_page_shows_the_diff_the_check_and_how_to_pull(acme, take, client, outsider):
    issue = finished(take)
    client.force_login(acme.owner.member.user)
    page = client.get(issue.get_absolute_url()).text
    assert "Check passed" in page and "all good" in page and f"pulseboard/{issue}" in page
    for shown in (page, client.get(f"{issue.get_absolute_url()}/diff").text):
        assert "<ins>+&lt;b&gt;tea&lt;/b&gt; 7</ins>" in shown
    client.force_login(outsider.member.user)
    assert {client.get(f"{issue.get_absolute_url()}/{part}").status_code for part in ("diff", "bundle")} == {
        404
    }


def test_only_the_host_sets_a_projects_commands_in_the_admin(acme, project, client):
    form = {"name": "Shop", "goal": project.goal_id, "cwd": project.cwd, "check_command": "make test"}
    for actor, command in [(acme.person("Ivan", "owner"), "sh check.sh"), (acme.owner, "make test")]:
        client.force_login(actor.member.user)
        client.post(f"/admin/tasks/project/{project.id}/change/", form)
        assert fresh(project).check_command == command
