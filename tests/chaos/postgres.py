"""A PostgreSQL of a test's own, which it may crash."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.support.programs import require_program
from tests.support.servers import free_port


class PostgresServer:
    def __enter__(self):
        # Debian keeps the server's programs off PATH.
        debians = Path("/usr/lib/postgresql").glob("*/bin/initdb")
        self.programs = Path(require_program("initdb", *debians)).resolve().parent
        self.folder, port = tempfile.mkdtemp(prefix="pulseboard-postgres-"), free_port()
        # PostgreSQL refuses to run as root.
        self.user = "postgres" if os.geteuid() == 0 else None
        if self.user:
            shutil.chown(self.folder, self.user)
        self.url = f"postgres://postgres@127.0.0.1:{port}/postgres"
        self.options = f"-p {port} -h 127.0.0.1 -k {self.folder}"
        self._run("initdb", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-sync")
        self._control("start")
        return self

    def __exit__(self, *error):
        self._control("stop")
        shutil.rmtree(self.folder)

    def crash_and_restart(self):
        self._control("restart")

    def _control(self, verb):
        self._run("pg_ctl", verb, "--wait", "--mode=immediate", "--log=log", "--options", self.options)

    def _run(self, program, *arguments):
        command = [self.programs / program, "--pgdata=data", *arguments]
        subprocess.run(command, cwd=self.folder, user=self.user, check=True, stdout=subprocess.DEVNULL)
