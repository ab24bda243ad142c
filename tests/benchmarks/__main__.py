"""Measures Pulseboard beside Paperclip, over HTTP, with the same code.

    python -m tests.benchmarks [ROWS] [--quick] [--peer http://127.0.0.1:3100 --peer-pid PID]

It starts `pulseboard up` on the embedded default, and also on PostgreSQL with Redis if DATABASE_URL and
REDIS_URL are set. Start Paperclip yourself, empty, with no sign-in, and let it call the agents' port.
"""

import argparse
import statistics
import time
from contextlib import ExitStack
from dataclasses import dataclass

import psutil

from tests.benchmarks import agents
from tests.benchmarks.issues import CLIENTS, Board, median_ms, per_second
from tests.benchmarks.servers import Paperclip, Pulseboard
from tests.support.instance import Instance
from tests.support.servers import ON_POSTGRES

ROWS = ("memory", "requests", "clients", "wake", "agents", "large", "board")
REQUESTS = ("list", "poll", "get", "comment", "create", "checkout")


@dataclass
class Sizes:
    issues: int = 1000
    many_issues: int = 10_000
    requests: int = 200
    wakes: int = 20
    jobs: int = 200
    page_loads: int = 9
    idle_seconds: int = 20
    rounds: int = 3


QUICK = Sizes(
    issues=100, many_issues=300, requests=32, wakes=4, jobs=20, page_loads=1, idle_seconds=1, rounds=1
)


def measures(rows, sizes, port):
    """Each line's name, its unit, the ratio that it must reach, and how to measure one server."""
    boards = {}

    def board(server, size):
        if server.name not in boards:
            boards[server.name] = Board(server)
        boards[server.name].grow_to(size)
        return boards[server.name]

    def request(name, how, size):
        return lambda server: board(server, size).measure(name, how, sizes.requests)

    if "memory" in rows:
        time.sleep(sizes.idle_seconds)
        yield "Memory, idle", "MB", 1, lambda server: server.megabytes()
    for name in REQUESTS if "requests" in rows else ():
        yield name.capitalize(), "ms", 4, request(name, median_ms, sizes.issues)
    for name in REQUESTS if "clients" in rows else ():
        yield f"{name.capitalize()}, {CLIENTS} clients", "/s", 4, request(name, per_second, sizes.issues)
    if "wake" in rows:
        yield "Mention until the agent is called", "ms", 15, lambda s: agents.wake_ms(s, port, sizes.wakes)
    if "agents" in rows:
        yield "Issues closed by 20 agents", "/s", 12, lambda s: agents.issues_per_second(s, port, sizes.jobs)
    many = sizes.many_issues
    if "large" in rows:
        yield f"List at {many:,} issues", "ms", 10, request("list", median_ms, many)
    if "board" in rows:
        yield (
            f"Cold board at {many:,} issues",
            "ms",
            8,
            lambda s: board(s, many).cold_page_ms(sizes.page_loads),
        )
    if "memory" in rows and len(rows) > 1:
        yield "Memory after load", "MB", 2, lambda server: server.megabytes()


def start(stack, name, **env):
    instance = stack.enter_context(Instance(**env))
    return Pulseboard(name, instance.url, instance.up().pid, instance.token, instance)


def cell(figure, unit, peers=None, must_reach=None):
    text = f"{figure:,.1f} {unit}"
    if peers is None:
        return text
    ratio = figure / peers if unit == "/s" else peers / figure
    return f"{text} ({ratio:.1f}×{'' if ratio >= must_reach else ', missed'})"


def when_quiet(measure, server):
    """The servers share the machine, and the last one measured may still be tidying up."""
    deadline = time.monotonic() + 60
    while psutil.cpu_percent(0.5) > 15 and time.monotonic() < deadline:
        pass
    return measure(server)


def medians(measure, servers, rounds):
    """The servers take turns, since a shared machine's speed changes from one second to the next."""
    figures = [[when_quiet(measure, server) for server in servers] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*figures, strict=True)]


def show(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("rows", nargs="*", help=f"any of {', '.join(ROWS)}; by default all")
    parser.add_argument("--quick", action="store_true", help="small sizes, to see that it works")
    parser.add_argument("--peer", help="Paperclip's address")
    parser.add_argument("--peer-pid", type=int, help="Paperclip's process id, for its memory")
    parser.add_argument("--agents-port", type=int, default=3191, help="where the http agents listen")
    parser.add_argument("--no-embedded", action="store_true", help="measure only on PostgreSQL")
    options = parser.parse_args()
    rows = options.rows or ROWS
    if unknown := set(rows) - set(ROWS):
        parser.error(f"there is no row {unknown.pop()}")
    if options.peer and "memory" in rows and not options.peer_pid:
        parser.error("the memory row needs --peer-pid")

    with ExitStack() as stack:
        ours = [start(stack, "PostgreSQL")] if ON_POSTGRES else []
        if not options.no_embedded:
            ours.append(start(stack, "Embedded", DATABASE_URL="", REDIS_URL=""))
        peer = [Paperclip("Paperclip", options.peer, options.peer_pid)] if options.peer else []
        show("Work", *(server.name for server in peer + ours), "Must reach")
        show(*["---"] * (len(peer + ours) + 2))
        sizes = QUICK if options.quick else Sizes()
        for name, unit, must_reach, measure in measures(rows, sizes, options.agents_port):
            figures = medians(measure, peer + ours, 1 if unit == "MB" else sizes.rounds)
            peers = figures[: len(peer)]
            own = [cell(figure, unit, *peers, must_reach=must_reach) for figure in figures[len(peer) :]]
            show(name, *(cell(figure, unit) for figure in peers), *own, f"{must_reach}×")


if __name__ == "__main__":
    main()
