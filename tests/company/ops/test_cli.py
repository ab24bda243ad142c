import re
import subprocess
from io import StringIO
from pathlib import Path

import pytest
from django.core.management import CommandError, call_command

from company.core.version import VERSION
from company.ops import cli
from company.ops.server.web import free_address
from tests.support.cast import fresh
from tests.support.instance import Instance
from tests.support.programs import MANAGE
from tests.support.servers import free_port
from tests.support.workspaces import require_sandbox

ROOT = Path(__file__).parents[3]
PUBLIC = "up demo web worker beat token login pause resume doctor import export backup restore eval mcp"


@pytest.fixture
def embedded():
    with Instance(migrated=False, DATABASE_URL="", REDIS_URL="") as instance:
        yield instance


def test_help_and_version_load_no_django_and_make_no_home(embedded):
    embedded.env["PYTHONPROFILEIMPORTTIME"] = "1"
    usage, version = embedded.run("--help"), embedded.run("--version")
    assert set(PUBLIC.split()) <= set(re.findall(r"^  (\w+) ", usage.stdout, re.MULTILINE))
    assert version.stdout == f"Pulseboard {VERSION}\n"
    assert "company.ops.cli" in usage.stderr and "django" not in usage.stderr + version.stderr
    assert not embedded.home.exists()


def test_a_web_process_loads_no_slow_library_and_keeps_the_working_folder_off_its_path(embedded):
    probe = (
        "import os, sys; from company import celery, urls, wsgi; "
        "print(os.getcwd() in sys.path, sorted({'litellm', 'mcp', 'apprise'} & set(sys.modules)))"
    )
    assert embedded.run("shell", "--verbosity", 0, "--command", probe).stdout == "False []\n"


def test_the_broker_is_the_one_named_and_its_certificate_is_checked(embedded):
    embedded.env |= {"REDIS_URL": "rediss://localhost:1/0", "CELERY_BROKER_URL": "redis://127.0.0.1:2/0"}
    probe = (
        "from company.celery import app; broker = app.connection_for_write(); "
        "print(broker.port, broker.ssl['ssl_cert_reqs'].name)"
    )
    assert embedded.run("shell", "--verbosity", 0, "--command", probe).stdout == "1 CERT_REQUIRED\n"


def test_an_unreachable_database_is_one_sentence_without_its_password(embedded):
    embedded.env["DATABASE_URL"] = f"postgres://me:hunter2@127.0.0.1:{free_port()}/board"
    said = embedded.refusal("up", "--port", 0)
    assert "Cannot reach the database" in said and "refused" in said and "hunter2" not in said


def test_an_unreachable_broker_is_one_sentence_without_its_password(embedded):
    embedded.env["REDIS_URL"] = f"redis://:hunter2@127.0.0.1:{free_port()}/0"
    said = embedded.refusal("up", "--port", 0)
    assert "Cannot reach the Redis" in said and "hunter2" not in said


@pytest.mark.parametrize(
    "setting",
    [
        "DATABASE_URL=nonsense",
        "DATABASE_URL=postgres://me:hunter2/3@127.0.0.1/board",
        "REDIS_URL=nonsense",
        "REDIS_URL=redis://:hunter2/3@127.0.0.1/0",
        "PULSEBOARD_URL=nonsense",
        "PULSEBOARD_URL=https://board.example.com?next",
        "PULSEBOARD_THREADS=nonsense",
        "PULSEBOARD_THREADS=0",
        "PULSEBOARD_LEASE_SECONDS=0",
        "PULSEBOARD_LOG_LEVEL=loud",
    ],
)
def test_a_senseless_setting_is_named(embedded, setting):
    name, _, embedded.env[name] = setting.partition("=")
    said = embedded.refusal("login")
    assert name in said and "hunter2" not in said


@pytest.mark.parametrize(("host", "port"), [("127.0.0.1", 99_999), ("127.0.0.1", -1), ("no..such", 0)])
def test_a_senseless_address_is_refused(host, port):
    with pytest.raises(CommandError, match="port"):
        free_address(host, port)


def test_a_damaged_database_is_one_sentence(embedded):
    embedded.home.mkdir(mode=0o700)
    (embedded.home / "pulseboard.sqlite3").write_text("Dear Maria,\n" * 100)
    assert "not a database" in embedded.refusal("up", "--port", 0)
    assert "restore a backup" in embedded.run("doctor", "--only", "database", check=False).stdout


def test_a_full_disk_is_one_sentence(embedded):
    require_sandbox()
    embedded.home.mkdir()
    small_disk = ["bwrap", "--dev-bind", "/", "/", "--size", "100000", "--tmpfs", embedded.home]
    command = [*small_disk, *MANAGE, "up", "--port", "0"]
    done = subprocess.run(command, env=embedded.env, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1, "The disk is full; free some space and try again.\n")


def test_a_worker_apart_needs_redis(db, settings):
    settings.REDIS_URL = ""
    with pytest.raises(CommandError, match="needs REDIS_URL"):
        call_command("worker")


def test_the_stop_switch_takes_one_company_or_all(acme, outsider):
    def switch(*arguments):
        call_command(*arguments, stdout=StringIO())
        return fresh(acme.company).paused, fresh(outsider.company).paused

    assert switch("pause", "--company", "acm") == (True, False)
    assert switch("pause") == (True, True)
    assert switch("resume", "--company", str(outsider.company_id)) == (True, False)
    with pytest.raises(CommandError, match="does not name one company"):
        switch("resume", "--company", "")
    assert switch("resume") == (False, False)


def test_the_manual_names_every_command_and_setting():
    manual = (ROOT / "docs" / "deployment.md").read_text()
    sources = [path for app in ("company", "tasks", "agents") for path in (ROOT / app).rglob("*.py")]
    # `env.get` is a dictionary's, and reads what a command is given.
    read = r'env\.(?!get\()\w+\("([A-Z_]+)"|environ\.get\("(PULSEBOARD_\w+)"'
    settings = {"".join(found) for path in sources for found in re.findall(read, path.read_text())}
    assert len(settings) > 10
    assert [name for name in [*settings, *cli.commands()] if f"`{name}" not in manual] == []
