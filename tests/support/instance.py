"""Pulseboard as users run it: real processes, with a home, a database and a queue of their own."""

import os
import signal
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from uuid import uuid4

import httpx

from tests.support.databases import SQLITE_FILE, copy_migrated_sqlite, postgres_database
from tests.support.programs import MANAGE
from tests.support.servers import ON_POSTGRES, RedisServer, free_port
from tests.support.waiting import wait_until


class Part(subprocess.Popen):
    """One running command. `kill()` is a crash, and `stop()` an orderly end."""

    def __init__(self, command, env, log):
        self.log = log
        with log.open("w") as output:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            super().__init__(command, env=env, cwd=log.parent, start_new_session=True, **streams)

    @property
    def output(self):
        return self.log.read_text()

    def wait_for_output(self, text):
        wait_until(lambda: text in self.output or self.poll() is not None, 120, lambda: self.output)
        assert text in self.output, self.output
        return self

    def stop(self):
        self.terminate()
        return self.wait(timeout=60)

    def kill(self):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
        self.wait()


class Instance(ExitStack):
    """Other keyword arguments are environment variables. Leaving the `with` block ends and removes it all."""

    def __init__(self, *, migrated=True, **env):
        super().__init__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="pulseboard-instance-")))
        self.home, self.port, self.parts = self.folder / "home", free_port(), []
        #: The program to run, which a test may replace with an older release.
        self.manage = MANAGE
        self.url = f"http://127.0.0.1:{self.port}"
        self.env = os.environ | {"PULSEBOARD_HOME": str(self.home), "PULSEBOARD_QUEUE": uuid4().hex}
        if ON_POSTGRES and "DATABASE_URL" not in env:
            self.env["DATABASE_URL"] = self.enter_context(postgres_database(migrated=migrated))
        self.env |= {name: str(value) for name, value in env.items()}
        if migrated and not self.env.get("DATABASE_URL"):
            self.home.mkdir(mode=0o700)
            copy_migrated_sqlite(self.home / SQLITE_FILE)

    def run(self, *arguments, check=True):
        """Run a short command to its end."""
        command = [*self.manage, *map(str, arguments)]
        done = subprocess.run(
            command, env=self.env, cwd=self.folder, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        assert not (check and done.returncode), done.stdout + done.stderr
        return done

    def refusal(self, *arguments):
        """The one line with which a command fails."""
        done = self.run(*arguments, check=False)
        assert done.returncode == 1 and len(done.stderr.splitlines()) == 1, done.stdout + done.stderr
        return done.stderr

    def spawn(self, *arguments):
        """Start a long command, without waiting for it."""
        part = Part([*self.manage, *map(str, arguments)], self.env, self.folder / f"{len(self.parts)}.log")
        self.parts.append(part)
        self.callback(part.kill)
        return part

    def up(self):
        """Start `up`, or start it again, and wait until work can be done."""
        part = self.spawn("up", "--port", self.port).wait_for_output("is running")
        self.wait_until_healthy()
        return part

    def scale_out(self, workers=1):
        """Start web, Beat and workers apart, and give them in that order. Starts a Redis if there is none."""
        if not self.env.get("REDIS_URL"):
            self.env["REDIS_URL"] = self.enter_context(RedisServer()).url
        self.run("migrate")
        commands = [("web", "--port", self.port), ("beat",), *[("worker",)] * workers]
        parts = [self.spawn(*command) for command in commands]
        for part in parts:
            part.wait_for_output("is running")
        self.wait_until_healthy()
        return parts

    def wait_until_healthy(self):
        with httpx.Client(base_url=self.url, timeout=60) as client:
            wait_until(lambda: client.get("/api/health").status_code < 500, explain=lambda: self.output)

    @property
    def output(self):
        return "\n".join(part.output for part in self.parts)

    @cached_property
    def token(self):
        return self.run("token").stdout.strip()

    @cached_property
    def api(self):
        """A client under /api, as the instance's owner."""
        return self.client(self.token)

    def client(self, token):
        headers = {"Authorization": f"Bearer {token}"}
        return self.enter_context(httpx.Client(base_url=f"{self.url}/api", headers=headers, timeout=60))

    def post(self, path, **body):
        return self.api.post(path, json=body).raise_for_status().json()

    def get(self, path):
        return self.api.get(path).raise_for_status().json()

    def hire_analyst(self, model_url):
        """Found a company with one agent, on the scripted model."""
        company = f"/companies/{self.post('/companies', name='Acme')['id']}"
        prices = {"inputUsdPerMtok": 1, "outputUsdPerMtok": 2}
        model = self.post(f"{company}/models", name="M", model="openai/scripted", apiBase=model_url, **prices)
        return self.post(
            f"{company}/agents", name="Ann", role="analyst", adapterType="llm", modelId=model["id"]
        )

    def assign(self, agent, title="Do the thing"):
        """Returns the new issue's path."""
        issue = self.post(f"/companies/{agent['companyId']}/issues", title=title, assigneeAgentId=agent["id"])
        return f"/issues/{issue['id']}"

    def wait_until_done(self, issue):
        wait_until(lambda: self.get(issue)["status"] == "done", explain=lambda: self.output)
