"""docker-compose.yml, with its very commands run as local processes. No container is started."""

import json
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import psutil
import pytest
import redis
import yaml

from company import wsgi
from tests.support.instance import Instance
from tests.support.programs import require_program
from tests.support.servers import ON_POSTGRES, PostgresServer, RedisServer
from tests.support.waiting import wait_until

COMPOSE = Path(__file__).parents[3] / "docker-compose.yml"
SERVICES = yaml.safe_load(COMPOSE.read_text())["services"]
PASSWORDS = {"POSTGRES_PASSWORD": "first-password", "REDIS_PASSWORD": "second-password"}

scaled_out = pytest.mark.skipif(not ON_POSTGRES, reason="belongs to the run on PostgreSQL")


def compose_config(folder, settings):
    shutil.copy(COMPOSE, folder)
    (folder / ".env").write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
    command = [require_program("docker-compose"), "config"]
    return subprocess.run(command, cwd=folder, env={"PATH": "/usr/bin"}, capture_output=True, text=True)


def test_compose_accepts_the_file_and_publishes_only_the_web_on_loopback(tmp_path):
    done = compose_config(tmp_path, PASSWORDS)
    assert done.returncode == 0, done.stderr
    services = yaml.safe_load(done.stdout)["services"]
    assert [name for name, service in services.items() if "ports" in service] == ["web"]
    assert "127.0.0.1" in json.dumps(services["web"]["ports"])
    assert [name for name, service in services.items() if "healthcheck" not in service] == ["migrate"]


def test_compose_has_no_default_password(tmp_path):
    done = compose_config(tmp_path, {})
    assert done.returncode and "put it in .env" in done.stderr


def test_behind_a_proxy_a_client_cannot_choose_its_own_address(monkeypatch):
    monkeypatch.setattr(wsgi, "_django", lambda environ, start: environ["REMOTE_ADDR"])
    forwarded = {"REMOTE_ADDR": "127.0.0.1", "HTTP_X_FORWARDED_FOR": "192.0.2.1, 192.0.2.9"}
    assert wsgi._behind_proxy(forwarded, None) == "192.0.2.9"


class Stack(Instance):
    def __init__(self):
        super().__init__(DATABASE_URL="", PULSEBOARD_URL="https://board.example.com")
        self.postgres = self.enter_context(PostgresServer(PASSWORDS["POSTGRES_PASSWORD"]))
        self.redis = self.enter_context(RedisServer(*self.on_loopback(SERVICES["redis"]["command"][1:])))
        settings = SERVICES["web"]["environment"]
        self.env |= dict(zip(settings, self.on_loopback(settings.values()), strict=True))
        self.env["DATABASE_URL"] = self.env["DATABASE_URL"].replace("postgres:5432", self.at(self.postgres))
        self.env["REDIS_URL"] = self.env["REDIS_URL"].replace("redis:6379", self.at(self.redis))

    def at(self, server):
        return f"127.0.0.1:{server.port}"

    def on_loopback(self, words):
        filled = (re.sub(r"\$\{(\w+):.*?\}", lambda match: PASSWORDS[match[1]], word) for word in words)
        return [word.replace("0.0.0.0", "127.0.0.1").replace("8700", str(self.port)) for word in filled]

    def command_of(self, service):
        program, *arguments = self.on_loopback(SERVICES[service]["command"])
        assert program == "pulseboard"
        return arguments

    def passes_health_check(self, service):
        _, program, *arguments = self.on_loopback(SERVICES[service]["healthcheck"]["test"])
        if program == "pulseboard":
            return not self.run(*arguments, check=False).returncode
        return not subprocess.run([sys.executable, *arguments], capture_output=True).returncode

    def client(self, token):
        client = super().client(token)
        client.headers["X-Forwarded-Proto"] = "https"
        return client


@pytest.fixture(scope="module")
def stack(_model_server):
    with Stack() as stack:
        stack.run(*stack.command_of("migrate"))
        for part in [stack.spawn(*stack.command_of(service)) for service in ("web", "worker", "beat")]:
            part.wait_for_output("is running")
        stack.wait_until_healthy()
        stack.agent = stack.hire_analyst(_model_server.url)
        yield stack
        for part in stack.parts:
            part.terminate()
        assert [part.wait(60) for part in stack.parts] == [0, 0, 0], stack.output


@scaled_out
def test_the_services_do_work_and_pass_their_health_checks(stack, model):
    stack.wait_until_done(stack.assign(stack.agent))
    assert all(map(stack.passes_health_check, ["web", "worker", "beat"]))


@scaled_out
def test_behind_a_tls_proxy_nothing_travels_in_the_clear(stack):
    link = stack.run("login").stdout.split()[-1]
    assert link.startswith("https://board.example.com/")
    local = link.replace("https://board.example.com", stack.url)
    assert httpx.get(local).headers["Location"] == link
    proxied = httpx.get(local, headers={"Host": "board.example.com", "X-Forwarded-Proto": "https"})
    assert all("Secure" in cookie for cookie in proxied.headers.get_list("Set-Cookie") or [""])
    assert "Strict-Transport-Security" in proxied.headers
    assert httpx.get(f"{stack.url}/api/health", headers={"Host": "other.example.com"}).status_code == 400


@scaled_out
def test_work_goes_on_after_redis_is_emptied_and_after_it_is_restarted(stack, model):
    with redis.from_url(stack.env["REDIS_URL"]) as client:
        client.flushall()
    stack.wait_until_done(stack.assign(stack.agent))
    stack.redis.stop()
    # Its nudge is lost, so only Beat's tick can start it.
    issue = stack.assign(stack.agent)
    stack.redis.start()
    stack.wait_until_done(issue)


@scaled_out
def test_work_goes_on_after_postgres_is_restarted(stack, model):
    issues = f"/companies/{stack.agent['companyId']}/issues"
    with ThreadPoolExecutor(16) as crowd:
        # Fills the pool with connections that are about to die.
        list(crowd.map(stack.get, [issues] * 64))
    stack.postgres.stop()
    stack.postgres.start()
    stack.wait_until_done(stack.assign(stack.agent))
    wait_until(lambda: stack.api.get("/health").is_success)


@scaled_out
def test_health_says_soon_that_postgres_is_down_and_that_it_is_back(stack):
    stack.postgres.stop()
    try:
        # Left to the pool, the answer takes 30 seconds.
        answer = stack.api.get("/health", timeout=20)
    finally:
        stack.postgres.start()
    assert answer.status_code == 503 and "database does not answer" in answer.json()["error"]
    wait_until(lambda: stack.api.get("/health").is_success)


@scaled_out
def test_health_says_soon_that_postgres_is_frozen(stack):
    server = psutil.Process(stack.postgres.process.pid)
    server.suspend()
    backends = server.children()
    try:
        for backend in backends:
            backend.suspend()
        answer = stack.api.get("/health", timeout=15)
    finally:
        for process in [*backends, server]:
            process.resume()
    assert answer.status_code == 503 and "database does not answer" in answer.json()["error"]
    wait_until(lambda: stack.api.get("/health").is_success)


@scaled_out
def test_a_worker_that_is_stopped_does_not_wait_minutes_for_postgres(stack):
    """Last, because it leaves the stack without a worker."""
    _, worker, _ = stack.parts
    failures = worker.output.count("error connecting")
    stack.postgres.stop()
    try:
        wait_until(lambda: worker.output.count("error connecting") > failures)
        worker.terminate()
        assert worker.wait(45) == 0
    finally:
        stack.postgres.start()
