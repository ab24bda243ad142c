"""A real Gitea on loopback, and people who use it."""

import os
import shutil
import subprocess
import tempfile
from base64 import b64encode
from itertools import count, takewhile
from pathlib import Path
from uuid import uuid4

import httpx

from tests.support.forges.team import Team
from tests.support.programs import require_program
from tests.support.servers import free_port, is_listening
from tests.support.waiting import wait_until

PASSWORD = "correct-horse-1"
_SETTINGS = """
RUN_MODE = prod
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[api]
; Small pages, so that every list has several.
MAX_RESPONSE_ITEMS = 3
[queue]
TYPE = channel
[indexer]
ISSUE_INDEXER_TYPE = db
[oauth2]
ENABLED = false
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[webhook]
ALLOWED_HOST_LIST = loopback
[log]
LEVEL = Error
"""


class Gitea:
    """It refuses to run as root. Its administrator is root all the same."""

    def __init__(self):
        program = require_program("gitea", str(Path(__file__).parents[3] / ".ci/gitea/bin/gitea"))
        self.folder, self.port = Path(tempfile.mkdtemp()), free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        # The checkout may lie where another user cannot read it.
        self.program = shutil.copy(program, self.folder / "gitea")
        (self.folder / "custom/conf").mkdir(parents=True)
        (self.folder / "custom/conf/app.ini").write_text(_SETTINGS.format(port=self.port))
        self.options = {"cwd": self.folder, "env": {"HOME": str(self.folder), "PATH": os.defpath}}
        if os.geteuid() == 0:
            self.options["user"] = "nobody"
            for path in [self.folder, *self.folder.rglob("*")]:
                shutil.chown(path, "nobody")

    def __enter__(self):
        self.process = subprocess.Popen([self.program, "web"], stdout=subprocess.DEVNULL, **self.options)
        try:
            wait_until(lambda: is_listening(self.port), 120)
            account = ["--username", "root", "--password", PASSWORD, "--email", "root@example.com"]
            command = [self.program, "admin", "user", "create", "--admin", *account]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **self.options)
            self.root = Account(self.url, "root")
            self.people = {name: self.account(name) for name in ("bot", "wanda", "reed")}
            # The rights that the manual asks for.
            self.bot_token = self.people["bot"].new_token("write:repository", "write:issue")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error):
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self.folder, ignore_errors=True)

    def account(self, name):
        facts = {"username": name, "email": f"{name}@example.com", "password": PASSWORD}
        self.root("POST", "admin/users", **facts, must_change_password=False)
        return Account(self.url, name)


class Account:
    def __init__(self, url, name):
        self.name, self.client = name, httpx.Client(base_url=f"{url}/api/v1/", timeout=60, trust_env=False)
        self.token = self.new_token("all")
        self.client.headers["Authorization"] = f"token {self.token}"

    def new_token(self, *scopes):
        wanted = {"name": " ".join(scopes), "scopes": scopes}
        made = self.client.post(f"users/{self.name}/tokens", json=wanted, auth=(self.name, PASSWORD))
        return made.raise_for_status().json()["sha1"]

    def __call__(self, method, path, /, **body):
        response = self.client.request(method, path, json=body or None)
        assert response.is_success, f"{method} {path}: {response.status_code} {response.text}"
        return response.json() if response.content else None


class GiteaTeam(Team):
    kind = "gitea"

    def __init__(self, gitea, folder, owner="root"):
        self.gitea, self.people, self.name = gitea, gitea.people, f"shop-{uuid4().hex[:8]}"
        self.owner, self.root = gitea.root, f"repos/{owner}/{self.name}"
        self.repo_url, self.token = f"{gitea.url}/{owner}/{self.name}.git", gitea.bot_token
        self.owner(
            "POST",
            "user/repos" if owner == "root" else f"orgs/{owner}/repos",
            name=self.name,
            private=True,
            default_branch="main",
        )
        for name, permission in {"bot": "write", "wanda": "write", "reed": "read"}.items():
            self.owner("PUT", f"{self.root}/collaborators/{name}", permission=permission)
        self.start(folder, self.repo_url.replace("//", f"//root:{self.owner.token}@"))
        wait_until(lambda: not self.owner("GET", self.root)["empty"])

    def _all(self, path):
        pages = (self.owner("GET", f"{self.root}/{path}&page={page}") for page in count(1))
        return [item for page in takewhile(bool, pages) for item in page]

    def pulls(self):
        return [
            {**each, "url": each["html_url"], "state": "merged" if each["merged"] else each["state"]}
            for each in reversed(self._all("pulls?state=all"))
        ]

    def say(self, number, who, body, line=None):
        if line:
            comments = [{"path": "prices.txt", "new_position": line, "body": body}]
            self.people[who](
                "POST", f"{self.root}/pulls/{number}/reviews", event="COMMENT", comments=comments
            )
        else:
            self.people[who]("POST", f"{self.root}/issues/{number}/comments", body=body)

    say_on_issue = say

    def edit(self, number, old, new):
        comments = self.owner("GET", f"{self.root}/issues/{number}/comments")
        [found] = [each for each in comments if each["body"] == old]
        self.people[found["user"]["login"]]("PATCH", f"{self.root}/issues/comments/{found['id']}", body=new)

    def said(self, number):
        """Each text with its line, if it is on one."""
        reviews = (
            f"{self.root}/pulls/{number}/reviews/{each['id']}"
            for each in self._all(f"pulls/{number}/reviews?")
        )
        on_lines = [
            (each["body"], each["position"])
            for path in reviews
            for each in self.owner("GET", f"{path}/comments")
        ]
        return on_lines + [(body, None) for body in self.said_on_issue(number)]

    def said_on_issue(self, number):
        return [each["body"] for each in self.owner("GET", f"{self.root}/issues/{number}/comments")]

    def report_ci(self, commit, state, log=""):
        """As an outside service does, with a link to its log."""
        url = ""
        if log:
            logs = f"logs-{uuid4().hex[:8]}"
            self.owner("POST", "user/repos", name=logs)
            self.owner(
                "POST", f"repos/root/{logs}/contents/log.txt", content=b64encode(log.encode()).decode()
            )
            url = f"{self.gitea.url}/root/{logs}/raw/log.txt"
        state = {"failed": "failure", "passed": "success"}.get(state, state)
        self.owner("POST", f"{self.root}/statuses/{commit}", state=state, context="tests", target_url=url)

    def fail_next_action(self, lines):
        """As a runner of Gitea Actions does."""

        def call(method, **body):
            address = f"{self.gitea.url}/api/actions/runner.v1.RunnerService/{method}"
            return httpx.post(address, json=body, headers=headers, trust_env=False).raise_for_status().json()

        headers, invitation = {}, self.owner("POST", f"{self.root}/actions/runners/registration-token")
        runner = call("Register", name="runner", token=invitation["token"], labels=["any"])["runner"]
        headers = {"x-runner-uuid": runner["uuid"], "x-runner-token": runner["token"]}
        task = wait_until(lambda: call("FetchTask").get("task"))["id"]
        rows = [{"time": "2026-01-01T00:00:00Z", "content": line} for line in lines]
        call("UpdateLog", taskId=task, rows=rows, noMore=True)
        call("UpdateTask", state={"id": task, "result": "RESULT_FAILURE"})

    def require_approval(self):
        self.owner("POST", f"{self.root}/branch_protections", rule_name="main", required_approvals=1)

    def approve(self, number):
        self.people["wanda"]("POST", f"{self.root}/pulls/{number}/reviews", event="APPROVED", body="Good")

    def merge(self, number, style):
        # It refuses while it is working out whether it can.
        wait_until(
            lambda: self.owner.client.post(f"{self.root}/pulls/{number}/merge", json={"Do": style}).is_success
        )

    def set_state(self, number, state):
        self.owner("PATCH", f"{self.root}/pulls/{number}", state=state)

    def open_issue(self, title, labels=()):
        known = {each["name"]: each["id"] for each in self._all("labels?")}
        ids = [
            known.get(name) or self.owner("POST", f"{self.root}/labels", name=name, color="#000000")["id"]
            for name in labels
        ]
        return self.owner("POST", f"{self.root}/issues", title=title, body=f"About {title}", labels=ids)[
            "number"
        ]

    def edit_issue(self, number, **changes):
        self.owner("PATCH", f"{self.root}/issues/{number}", **changes)

    def issue_state(self, number):
        return self.owner("GET", f"{self.root}/issues/{number}")["state"]
