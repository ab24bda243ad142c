"""Databases, brokers and web servers that belong to one test."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
from contextlib import contextmanager
from http.server import ThreadingHTTPServer
from pathlib import Path

from tests.support.programs import require_program
from tests.support.waiting import wait_until

ON_POSTGRES = os.environ.get("DATABASE_URL", "").startswith("postgres")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class _Server:
    """A server on a free port that a test may stop and start again."""

    def stop(self):
        # The signal on which PostgreSQL does not wait for its clients.
        self.process.send_signal(signal.SIGINT)
        self.process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self.stop()


class RedisServer(_Server):
    def __init__(self, *options):
        self.port, self.options = free_port(), options
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def start(self):
        command = [require_program("redis-server"), "--bind", "127.0.0.1", "--port", str(self.port)]
        self.process = subprocess.Popen([*command, "--save", "", *self.options], stdout=subprocess.DEVNULL)
        wait_until(lambda: is_listening(self.port))


class PostgresServer(_Server):
    """Its user and its database are both called pulseboard."""

    def __init__(self, password):
        in_debian = map(str, Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        initdb = Path(require_program("initdb", *in_debian)).resolve()
        self.programs, self.port, self.folder = initdb.parent, free_port(), Path(tempfile.mkdtemp())
        self.url = f"postgres://pulseboard:{password}@127.0.0.1:{self.port}/pulseboard"
        self.options = {"cwd": self.folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        if os.geteuid() == 0:
            self.options["user"] = "nobody"
            shutil.chown(self.folder, "nobody")
        (self.folder / "password").write_text(password)
        (self.folder / "password").chmod(0o644)
        account = ["--username", "pulseboard", "--pwfile", "password", "--auth", "scram-sha-256"]
        text = ["--encoding", "UTF8", "--no-locale"]
        subprocess.run([initdb, "-D", "data", "--no-sync", *account, *text], check=True, **self.options)
        alone = [self.programs / "postgres", "--single", "-D", "data", "-F", "postgres"]
        subprocess.run(alone, input=b"CREATE DATABASE pulseboard", check=True, **self.options)

    def start(self):
        address = ["-h", "127.0.0.1", "-p", str(self.port)]
        command = [self.programs / "postgres", "-D", "data", "-F", "-k", "", *address]
        self.process = subprocess.Popen(command, **self.options)
        wait_until(lambda: not subprocess.run([self.programs / "pg_isready", "-q", *address]).returncode)

    def __exit__(self, *error):
        self.stop()
        shutil.rmtree(self.folder)


@contextmanager
def http_server(handler, **state):
    """A server on loopback, with its `url`. The handler finds `state` on `self.server`."""
    quiet = type(handler.__name__, (handler,), {"log_message": lambda *arguments: None})
    with ThreadingHTTPServer(("127.0.0.1", 0), quiet) as server:
        vars(server).update(state, url=f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
