"""Databases and brokers that belong to one test."""

import os
import socket
import subprocess
from contextlib import contextmanager
from urllib.parse import urlsplit
from uuid import uuid4

import psycopg

from tests.support.programs import require_program
from tests.support.waiting import wait_until

ON_POSTGRES = os.environ.get("DATABASE_URL", "").startswith("postgres")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def empty_postgres_database():
    """The URL of a new database on the server that DATABASE_URL names."""
    server, name = urlsplit(os.environ["DATABASE_URL"]), f"test_instance_{uuid4().hex}"

    def execute(statement):
        with psycopg.connect(server._replace(path="/postgres").geturl(), autocommit=True) as admin:
            admin.execute(statement)

    execute(f"CREATE DATABASE {name}")
    try:
        yield server._replace(path=f"/{name}").geturl()
    finally:
        execute(f"DROP DATABASE {name} WITH (FORCE)")


class RedisServer:
    """A Redis that a test may empty, stop and start again."""

    def __init__(self):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def start(self):
        command = [require_program("redis-server"), "--bind", "127.0.0.1", "--port", str(self.port)]
        self.process = subprocess.Popen([*command, "--save", ""], stdout=subprocess.DEVNULL)
        wait_until(lambda: is_listening(self.port))

    def stop(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self.stop()
