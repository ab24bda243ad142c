"""Migrating takes seconds, so it is done once for each set of migrations and tests start from a copy."""

import hashlib
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit
from uuid import uuid4

import psycopg
from filelock import FileLock

from tests.support.programs import MANAGE, ROOT

SQLITE_FILE = "pulseboard.sqlite3"


def copy_migrated_sqlite(path):
    home = _templates() / _digest()
    with FileLock(f"{home}.lock"):
        if not home.exists():
            new = home.with_suffix(".new")
            shutil.rmtree(new, ignore_errors=True)
            _migrate(PULSEBOARD_HOME=str(new), DATABASE_URL="")
            new.rename(home)
    shutil.copy(home / SQLITE_FILE, path)


def migrated_postgres_template():
    name = f"test_template_{_digest()}"
    with FileLock(_templates() / f"{name}.lock"):
        if not _execute(f"SELECT FROM pg_database WHERE datname = '{name}'").rowcount:
            with postgres_database(migrated=False) as url:
                _migrate(DATABASE_URL=url)
                _execute(f"CREATE DATABASE {name} TEMPLATE {urlsplit(url).path[1:]}")
    return name


@contextmanager
def postgres_database(*, migrated):
    """The URL of a new database on the server that DATABASE_URL names."""
    name = f"test_instance_{uuid4().hex}"
    _execute(f"CREATE DATABASE {name} TEMPLATE {migrated_postgres_template() if migrated else 'template1'}")
    try:
        yield _url(name)
    finally:
        _execute(f"DROP DATABASE {name} WITH (FORCE)")


def _url(name):
    return urlsplit(os.environ["DATABASE_URL"])._replace(path=f"/{name}").geturl()


def _execute(statement):
    with psycopg.connect(_url("postgres"), autocommit=True) as admin:
        return admin.execute(statement)


def _migrate(**env):
    env = os.environ | {"DJANGO_SETTINGS_MODULE": "company.settings"} | env
    subprocess.run([*MANAGE, "migrate", "--verbosity", "0"], env=env, check=True)


def _templates():
    folder = Path(tempfile.gettempdir(), f"pulseboard-templates-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder


@cache
def _digest():
    files = [ROOT / "requirements.txt", *sorted(ROOT.glob("*/migrations/*.py"))]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]
