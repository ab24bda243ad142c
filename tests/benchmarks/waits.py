"""Times what else users wait for, small and large: `python -m tests.benchmarks.waits [ROWS]`."""

from tests.benchmarks.scratch import scratch_database  # isort: skip

import argparse
import random
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from agents.packages.files import zip_of
from tasks.actions.projects import create_project
from tests.benchmarks.issues import Board
from tests.benchmarks.servers import Pulseboard
from tests.support.cast import Cast
from tests.support.instance import Instance
from tests.support.repositories import commit_files, git
from tests.support.workspaces import Hands, accept_and_merge

chance = random.Random(1)


@contextmanager
def timed(name):
    start = time.perf_counter()
    yield
    print(f"| {name} | {time.perf_counter() - start:.2f} s |", flush=True)


def prose(size):
    return " ".join(chance.randbytes(4).hex() for _ in range(size // 9))


def commands():
    with Instance(migrated=False) as instance:
        with timed("up, the first time, until work can be done"):
            up = instance.up()
        with timed("Stopping"):
            up.stop()
        with timed("up again"):
            instance.up()
        instance.post("/companies", name="Acme")
        for command in ("--version", "--help", "token", "login", "pause", "resume", "doctor", "eval --help"):
            with timed(command):
                instance.run(*command.split())
        with timed("demo --exit"):
            instance.run("demo", "--port", 0, "--exit")


def packages():
    for agents in (170, 1700):
        texts = {"COMPANY.md": "---\nname: Large\nslug: large\n---\n"}
        for n in range(agents):
            manager = f"a{(n - 1) // 10}" if n else "null"
            texts[f"agents/a{n}/AGENTS.md"] = f"---\nname: A{n}\nreportsTo: {manager}\n---\n{prose(4500)}"
        for n in range(agents // 4):
            texts[f"skills/s{n}/SKILL.md"] = f"---\nname: s{n}\ndescription: When\n---\n{prose(4500)}"
            texts[f"tasks/t{n}/TASK.md"] = f"---\nname: Task {n}\nassignee: a{n}\n---\n{prose(500)}"
        with Instance() as instance:
            instance.run("migrate")
            (instance.folder / "in.zip").write_bytes(zip_of(texts))
            for command in ("import in.zip", "export out.zip"):
                with timed(f"{command.split()[0]}, {agents:,} agents"):
                    instance.run(*command.split())


def backups():
    with Instance() as instance:
        board = Board(Pulseboard("", instance.url, instance.up().pid, instance.token))
        for issues in (2000, 20_000):
            board.grow_to(issues)
            file = instance.folder / f"{issues}.backup"
            with timed(f"backup, {issues:,} issues"):
                instance.run("backup", file)
            with Instance(migrated=False) as empty, timed(f"restore, {issues:,} issues"):
                empty.run("restore", file)


def workspaces():
    with scratch_database(), tempfile.TemporaryDirectory() as folder:
        acme = Cast.found("http://127.0.0.1:1")
        for size in (20, 2000, 20_000):
            files = {f"part{n // 100}/{n}.txt": prose(5000) for n in range(size)}
            source = Path(folder, str(size))
            git(folder, "init", source)
            git(source, "config", "gc.auto", "0")
            commit_files(source, files)
            # Packed, as a clone is.
            git(source, "gc")
            project = create_project(acme.owner, name=str(size), cwd=str(source), check_command="true")
            for which in ("A project's first", "A later"):
                hands = Hands(acme.engineer, acme.issue(project=project))
                with timed(f"{which} workspace, {size:,} files"):
                    hands.write_file("new.txt", which)
            with timed(f"A command, {size:,} files"):
                hands.run_command("true")
            with timed(f"Finishing with a check, {size:,} files"):
                hands.finish("Done.")
            with timed(f"Merging with a check, {size:,} files"):
                assert accept_and_merge(acme, hands.issue).status == "done"


ROWS = {row.__name__: row for row in (commands, packages, backups, workspaces)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"any of {', '.join(ROWS)}; by default all")
    for name in parser.parse_args().rows or ROWS:
        ROWS[name]()
