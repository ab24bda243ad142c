"""What a released version has stored opens in this one, and the work in it goes on."""

import subprocess
import sys
import time
from pathlib import Path

import pytest
from django.conf import settings

from agents.demo.model_server import ModelServer, call, in_turn
from tests.support.instance import Instance
from tests.support.programs import MANAGE
from tests.support.repositories import commit_files, git
from tests.support.waiting import wait_until
from tests.support.workspaces import require_sandbox

#: The commit of each released format.
RELEASES = {1: "8782cad"}
LEASE_SECONDS = 4
FINISH = call("finish", summary="Done.")
END_LONG_AGO = (
    "from datetime import timedelta; from django.db.models import F; from tasks.models import Issue;"
    "Issue.objects.update(ended_at=F('ended_at') - timedelta(hours=1))"
)
UNKNOWN_JOBS = (
    "from company.celery import app; from django_celery_beat.models import PeriodicTask;"
    "app.loader.import_default_modules(); names = {each.task for each in PeriodicTask.objects.all()};"
    "print(len(names), sorted(names - set(app.tasks)))"
)


def program_of(commit, folder):
    archive = subprocess.run(["git", "archive", commit], cwd=Path(__file__).parents[2], capture_output=True)
    if archive.returncode:
        pytest.skip("It needs the project's git history.")
    folder.mkdir()
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
    start = f"import sys; sys.path.insert(0, {str(folder)!r}); import company.cli as cli;"
    return [sys.executable, "-c", start + f"assert cli.__file__.startswith({str(folder)!r}); cli.main()"]


class Scene:
    """A company with one issue in each state that must survive."""

    def __init__(self, instance, source):
        self.instance, self.source = instance, source

    def answer(self, prompt):
        write = call("write_file", path=f"{prompt.title}.txt", content=prompt.title)
        if prompt.title == "unmerged":
            # Format 1 ended such an issue with no check and no merge.
            time.sleep(LEASE_SECONDS + 0.5)
        if prompt.title == "parked" and not prompt.turn:
            self.instance.post(f"/agents/{self.agents['parked']}/pause")
        if prompt.title in ("parked", "gated"):
            return in_turn(call("comment", body="Half way."), FINISH)(prompt)
        return [write, FINISH]

    def populate(self, model_url):
        instance = self.instance
        first = instance.hire_analyst(model_url)
        self.company = company = f"/companies/{first['companyId']}"
        project = instance.post(f"{company}/projects", name="Shop", cwd=str(self.source), checkCommand="true")
        instance.post(f"{company}/routines", title="Weekly", cron="0 9 1 1 *", assigneeId=first["id"])
        instance.post(f"{company}/issues", title="Café 数据库迁移", status="backlog")
        instance.post(f"{company}/notes", text="The cafe opens at nine.")
        self.agents, self.issues, self.project = {}, {}, f"/projects/{project['id']}"
        for name in ("reviewed", "unmerged", "gated", "parked"):
            gates = ["comment"] * (name == "gated")
            self.agents[name] = instance.post(
                f"{company}/agents", name=name, role="engineer", gatedTools=gates
            )["id"]
            fields = {"title": name, "assigneeAgentId": self.agents[name], "projectId": project["id"]}
            self.issues[name] = f"/issues/{instance.post(f'{company}/issues', **fields)['id']}"
        wait_until(
            lambda: self.statuses("reviewed", "unmerged") == ["in_review", "done"],
            explain=lambda: instance.output,
        )
        runs = f"{company}/heartbeat-runs"
        wait_until(lambda: [run["status"] for run in instance.get(runs)].count("parked") == 2)

    def statuses(self, *names):
        return [self.instance.get(self.issues[name])["status"] for name in names]

    def go_on(self, instance):
        self.instance = instance
        assert instance.get(f"/agents/{self.agents['gated']}")["gatedTools"] == ["comment"]
        kept = [instance.get(self.company), *instance.get(f"{self.company}/projects")]
        assert [each["installsPackages"] for each in kept] == [False, False]
        [approval] = instance.get(f"{self.company}/approvals?status=pending")
        instance.post(f"/approvals/{approval['id']}/approve")
        instance.post(f"/agents/{self.agents['parked']}/resume")
        instance.post(f"{self.issues['reviewed']}/accept")

        wait_until(
            lambda: "never merged" in str(instance.get(f"{self.company}/inbox")),
            explain=lambda: instance.output,
        )
        instance.api.patch(self.issues["unmerged"], json={"status": "in_review"}).raise_for_status()
        instance.post(f"{self.issues['unmerged']}/accept")
        for issue in self.issues.values():
            instance.wait_until_done(issue)

        for name in ("gated", "parked"):
            assert [each["body"] for each in instance.get(f"{self.issues[name]}/comments")] == [
                "Half way.",
                "Done.",
            ]
        [repository] = (instance.home / "repositories").glob("*.git")
        assert git(repository, "ls-tree", "--name-only", "pulseboard/main").split() == [
            "a.txt",
            "reviewed.txt",
            "unmerged.txt",
        ]
        assert instance.get(self.project)["branch"] == "main"
        new = instance.post(f"{self.company}/issues", title="Zebra crossing", status="backlog")
        assert [each["id"] for each in instance.get(f"{self.company}/issues?q=zebra")] == [new["id"]]
        for q, kinds in (("cafe", ["issue", "note"]), ("迁移", ["issue"])):
            assert [hit["kind"] for hit in instance.get(f"{self.company}/search?q={q}")] == kinds
        assert (
            instance.run("shell", "--no-imports", "--command", UNKNOWN_JOBS).stdout
            == f"{len(settings.CELERY_BEAT_SCHEDULE) + 1} []\n"
        )


@pytest.mark.long
@pytest.mark.both_engines
@pytest.mark.parametrize("commit", RELEASES.values())
def test_a_released_home_and_its_backup_open_and_their_work_goes_on(commit, tmp_path):
    require_sandbox()
    source, backup = commit_files(tmp_path / "shop", {"a.txt": "a"}), tmp_path / "backup.tar.gz"
    with (
        Instance(migrated=False, PULSEBOARD_LEASE_SECONDS=LEASE_SECONDS) as home,
        Instance(migrated=False) as restored,
    ):
        scene = Scene(home, source)
        model = home.enter_context(ModelServer(scene.answer))
        home.manage = program_of(commit, tmp_path / "released")
        server = home.up()
        scene.populate(model.url)
        server.stop()
        home.run("shell", "--no-imports", "--command", END_LONG_AGO)
        home.run("backup", backup)

        home.manage, home.env["PULSEBOARD_LEASE_SECONDS"] = MANAGE, "20"
        restored.run("restore", backup)
        for instance in (home, restored):
            instance.up()
        for instance in (home, restored):
            scene.go_on(instance)
