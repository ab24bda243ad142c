"""A team's repository on a forge, and a board that delivers to it."""

from datetime import timedelta

from django.utils import timezone

from agents.forge import jobs
from agents.forge.merged import CHECK_MERGED_JOB
from agents.forge.merging import FORGE_MERGE_JOB
from agents.forge.pushing import PUSH_JOB
from agents.models import ForgeLink, PullRequest
from company.models import JobFailure
from tasks.actions.delivery import SAVE_JOB, WATCH_JOB
from tasks.models import Project
from tests.support.api import Api
from tests.support.cast import fresh
from tests.support.jobs import run_jobs
from tests.support.repositories import commit_files, git
from tests.support.waiting import wait_until
from tests.support.workspaces import Hands

FILES = {
    "prices.txt": "tea 1\nmilk 2\nsugar 3\nlemon 4\nhoney 5\n",
    "check.sh": "if grep -rn BROKEN --include='*.txt' .; then exit 1; fi; echo all good\n",
}


class Team:
    """Wanda may write to the repository, and Reed may only read it. The token is a third account's."""

    api_url = ""

    def start(self, folder, remote):
        self.folder, self.remote = folder, remote
        commit_files(folder, FILES)
        git(folder, "push", remote, "main")

    def check_out(self, branch):
        git(self.folder, "fetch", self.remote, branch)
        git(self.folder, "checkout", "--detach", "FETCH_HEAD")
        return git(self.folder, "rev-parse", "HEAD")

    def commit(self, branch, files):
        self.check_out(branch)
        commit_files(self.folder, files)
        return self.push(branch)

    def push(self, branch):
        git(self.folder, "push", "--force", self.remote, f"HEAD:refs/heads/{branch}")
        return git(self.folder, "rev-parse", "HEAD")

    def read(self, branch, name):
        self.check_out(branch)
        return (self.folder / name).read_text()

    @property
    def settings(self):
        forge = {"forge": self.kind, "forgeToken": self.token, "forgeApiUrl": self.api_url}
        return {"repoUrl": self.repo_url, "delivery": "pull_request", **forge}


class Board:
    def __init__(self, acme, team, **settings):
        self.acme, self.api = acme, Api.of(acme.owner)
        wanted = {"name": "Shop", "checkCommand": "sh check.sh", **team.settings, **settings}
        made = self.api.post(f"companies/{acme.company.id}/projects", wanted, status=201)
        self.project = Project.objects.get(pk=made["id"])

    def issue(self, title="Change prices", **fields):
        acme = self.acme
        return acme.issue(
            title, project=self.project, assignee=acme.engineer, reviewer=acme.owner.member, **fields
        )

    def finish(self, issue, files, summary="Done."):
        hands = Hands(self.acme.engineer, issue)
        for name, content in files.items():
            hands.write_file(name, content)
        hands.finish(summary)
        return issue

    def poll(self):
        """As a minute later, with every job that follows."""
        ForgeLink.objects.update(pulls_due_at=timezone.now(), issues_due_at=timezone.now())
        for row in PullRequest.objects.all():
            times = {name: getattr(row, name) for name in ("pushed_at", "refused_at")}
            earlier = {name: time - timedelta(minutes=1) for name, time in times.items() if time}
            PullRequest.objects.filter(pk=row.pk).update(**earlier)
        with run_jobs(WATCH_JOB, PUSH_JOB, FORGE_MERGE_JOB, CHECK_MERGED_JOB, jobs.FOLLOW_JOB, SAVE_JOB):
            jobs.sweep()
        assert not JobFailure.objects.exists()

    def poll_until(self, condition, explain=lambda: ""):
        """A real forge works some things out in the background."""
        wait_until(lambda: self.poll() or condition(), 40, explain)

    def reach(self, issue, status):
        self.poll_until(
            lambda: fresh(issue).status == status, lambda: (self.words(issue), self.comments(issue))
        )

    def words(self, issue):
        return (self.api.get(f"issues/{issue}")["nextMove"] or {}).get("words")

    def comments(self, issue):
        return [comment.body for comment in issue.comments.order_by("number")]

    def accept(self, issue):
        self.api.patch(f"issues/{issue}", {"status": "done"})
