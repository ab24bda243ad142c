import io
import json
import os
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from django.core.management import CommandError, call_command
from django.db import connection

from agents.core.pictures import Picture
from agents.models import Run
from agents.runs.images import store_images
from company.access.actor import Actor
from company.actions.secrets import save_secret
from company.ops.backup.archive import MANIFEST
from company.ops.backup.scratch import scratch_folder
from tests.support.demo import play_demo
from tests.support.instance import Instance
from tests.support.programs import MANAGE
from tests.support.repositories import git
from tests.support.servers import ON_POSTGRES
from tests.support.waiting import wait_until

pytestmark = pytest.mark.long

DUMP = """
import json; from django.core.management import CommandError, call_command
from company.access.vault import reveal; from company.models import Activity, Member, Secret
from company.actions.activity import record; from company.access.actor import Actor
call_command("dumpdata", all=True); print()
print(reveal(Secret.objects.get(name="token")))
record(Actor(Member.objects.first()), "test", "needs an id that is not taken")
"""


def embedded(**env):
    return Instance(migrated=False, **{"DATABASE_URL": "", "REDIS_URL": ""} | env)


def rows(dump):
    return sorted(json.dumps(row, sort_keys=True) for row in json.loads(dump))


def url_of_test_database():
    name = connection.settings_dict["NAME"]
    if ON_POSTGRES:
        return urlsplit(os.environ["DATABASE_URL"])._replace(path=f"/{name}").geturl()
    return f"sqlite:///{name}"


@pytest.mark.both_engines
def test_every_row_file_and_secret_comes_back_on_either_engine(transactional_db, model, settings, tmp_path):
    """On PostgreSQL this goes down to SQLite, and from there up to PostgreSQL again."""
    settings.HOME, file = tmp_path / "home", tmp_path / "backup.tar.gz"
    settings.MEDIA_ROOT = settings.HOME / "attachments"
    settings.HOME.mkdir()
    plan = play_demo(model)
    store_images(Run.objects.first(), [Picture("all bytes", bytes(range(256)), "image/png", (1, 1))])
    save_secret(Actor(plan.reviewer), name="token", value="пароль-1234")
    workspace = plan.children.get(assignee__name="Ravi").workspaces.get()
    (workspace.folder / "python").symlink_to("/usr/bin/python3")
    (workspace.folder / "run.sh").touch(mode=0o755)
    (workspace.home / "cache").write_text("made again")
    os.mkfifo(workspace.folder / "pipe")
    inside = workspace.folder.relative_to(settings.HOME)
    before = io.StringIO()
    call_command("dumpdata", all=True, stdout=before)

    own = {"PULSEBOARD_HOME": settings.HOME, "PULSEBOARD_SECRET_KEY": settings.SECRET_KEY}
    with embedded(DATABASE_URL=url_of_test_database(), **own) as source, embedded() as sqlite:
        source.run("backup", file)
        assert file.stat().st_mode & 0o777 == 0o600
        sqlite.run("restore", file)
        assert "already holds data" in sqlite.refusal("restore", file)
        restored = sqlite
        if ON_POSTGRES:
            sqlite.run("backup", file)
            restored = sqlite.enter_context(Instance(migrated=False))
            restored.run("restore", file)
        settings.HOME.rename(tmp_path / "gone")

        after, secret = restored.run("shell", "--verbosity", 0, "--command", DUMP).stdout.splitlines()[-2:]
        assert rows(after) == rows(before.getvalue()) and len(rows(after)) > 200
        assert secret == "пароль-1234"
        assert (restored.home / "attachments" / plan.attachments.get().file.name).stat().st_size > 10_000
        folder = restored.home / inside
        assert "Keep charging for express delivery" in git(folder, "log")
        assert "missing" not in git(folder, "fsck")
        assert str((folder / "python").readlink()) == "/usr/bin/python3"
        assert os.access(folder / "run.sh", os.X_OK)
        assert list((folder.parent / workspace.home.name).iterdir()) == []


@pytest.fixture(scope="session")
def upgraded():
    """An embedded instance that lacked a migration, and the backup made before it was applied."""
    with embedded() as instance:
        instance.run("token")
        instance.run("migrate", "sessions", "zero")
        assert "older version" in instance.refusal("token")
        instance.run("migrate")
        [instance.backup] = (instance.home / "backups").iterdir()
        yield instance


def query(instance, statement):
    with closing(sqlite3.connect(instance.home / "pulseboard.sqlite3")) as database, database:
        return database.execute(statement).fetchall()


def test_the_backup_from_before_an_upgrade_restores_through_the_migrations(upgraded):
    with embedded() as instance:
        instance.run("restore", upgraded.backup)
        assert query(instance, "SELECT name FROM company_apikey") == [("Command line",)]
        assert query(instance, "SELECT * FROM django_session") == []


def test_a_newer_database_is_refused(upgraded):
    query(upgraded, "INSERT INTO django_migrations (app, name, applied) VALUES ('tasks', '9999_later', 0)")
    assert "newer version" in upgraded.refusal("up", "--port", 0)
    query(upgraded, "DELETE FROM django_migrations WHERE name = '9999_later'")


def test_backup_replaces_no_other_file(upgraded):
    assert "not a Pulseboard backup" in upgraded.refusal("backup", upgraded.home / "secret-key")


def test_what_an_agent_has_locked_is_named_and_the_rest_is_backed_up(upgraded, tmp_path):
    work = upgraded.home / "workspaces" / "one" / "work"
    work.mkdir(parents=True)
    (work / "kept").touch(), (work / "locked file").touch(mode=0), (work / "locked folder").mkdir(mode=0)
    # Root reads everything, until it gives that right up.
    as_anybody = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    command = [*as_anybody, *MANAGE, "backup", tmp_path / "backup"]
    said = subprocess.run(command, env=upgraded.env, capture_output=True, text=True, check=True).stdout
    assert "locked file" in said and "locked folder" in said
    with tarfile.open(tmp_path / "backup") as archive:
        assert "files/workspaces/one/work/kept" in archive.getnames()


def planting(name, outside):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w:gz") as archive:
        manifest, link = tarfile.TarInfo(MANIFEST), tarfile.TarInfo("files/workspaces/link")
        manifest.size, link.type, link.linkname = 13, tarfile.SYMTYPE, str(outside)
        archive.addfile(manifest, io.BytesIO(b'{"format": 1}'))
        archive.addfile(link)
        archive.addfile(tarfile.TarInfo(name))
    return stream.getvalue()


@pytest.mark.parametrize("harm", ["halved", "no checksum", "one bit", "text", "link", "climbing", "absolute"])
def test_an_unsound_file_changes_nothing(upgraded, db, settings, tmp_path, harm):
    whole = upgraded.backup.read_bytes()
    middle = len(whole) // 2
    file, settings.HOME = tmp_path / "backup", tmp_path / "home"
    settings.HOME.mkdir()
    harmed = {
        "halved": whole[:middle],
        "no checksum": whole[:-4],
        "one bit": whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :],
        "text": b"Dear Maria,",
        "link": planting("files/workspaces/link/planted", tmp_path),
        "climbing": planting("../../planted", tmp_path),
        "absolute": planting(str(tmp_path / "planted"), tmp_path),
    }
    file.write_bytes(harmed[harm])
    with pytest.raises(CommandError, match="nothing was changed"):
        call_command("restore", file, stdout=io.StringIO())
    assert {path.name for path in tmp_path.rglob("*")} <= {"backup", "home", "up.lock"}


def killed_at(function, instance, *arguments):
    """Runs a command, which is killed when it comes to this function."""
    module, _, name = function.rpartition(".")
    start = (
        "import django, os; os.environ['DJANGO_SETTINGS_MODULE'] = 'company.settings'; django.setup();"
        f"import {module} as module; module.{name} = lambda *_: os.kill(os.getpid(), 9);"
        "from company.ops.cli import main; main()"
    )
    command = [sys.executable, "-c", start, *map(str, arguments)]
    assert subprocess.run(command, env=instance.env, cwd=Path(MANAGE[1]).parent).returncode == -9


def test_a_killed_backup_leaves_nothing(upgraded, tmp_path):
    killed_at("company.ops.backup.archive._add_text", upgraded, "backup", tmp_path / "backup")
    wait_until(lambda: not any(tmp_path.iterdir()), 10)


def test_what_a_power_cut_left_goes_with_the_next_backup_and_what_is_in_use_stays(tmp_path):
    left = tmp_path / "pulseboard-1.partial"
    left.mkdir(), (left / "in-use").touch()
    with scratch_folder(tmp_path) as first, scratch_folder(tmp_path) as second:
        assert set(tmp_path.iterdir()) == {first, second}
    assert not any(tmp_path.iterdir())


def test_a_killed_restore_can_be_run_again(upgraded, tmp_path):
    (upgraded.home / "attachments").mkdir(exist_ok=True)
    (upgraded.home / "attachments" / "file").write_text("kept")
    upgraded.run("backup", tmp_path / "backup")
    with Instance(migrated=False) as instance:
        killed_at("company.ops.backup.restore.load_snapshot", instance, "restore", tmp_path / "backup")
        assert "run `pulseboard restore` again" in instance.refusal("up", "--port", 0)
        if ON_POSTGRES:
            instance.run("migrate", "contenttypes")
        instance.run("restore", tmp_path / "backup")
        assert (instance.home / "attachments" / "file").read_text() == "kept"
        assert not [*instance.home.glob("*.partial"), *instance.home.glob("restoring*")]
