"""Waking http agents, and getting work through them."""

import json
import queue
import statistics
import sys
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.benchmarks.issues import in_parallel, new_issue
from tests.support.waiting import wait_until

PATIENCE = 300


class _Agents(ThreadingHTTPServer):
    request_queue_size = 256


@contextmanager
def _serving(port, handle):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            handle(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.send_header("Content-Length", "0")
            self.end_headers()

        def log_message(self, *_):
            pass

    with _Agents(("127.0.0.1", port), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()


class Team:
    """A company of http agents."""

    def __init__(self, server, port, size):
        self.api = server.api
        self.path = f"companies/{self.api.post('companies', {'name': 'Team'})['id']}"
        agent = {
            "role": "engineer",
            "adapterType": "http",
            "adapterConfig": {"url": f"http://127.0.0.1:{port}"},
        }
        self.agents = [
            self.api.post(f"{self.path}/agents", agent | {"name": f"Agent{n}"}) for n in range(size)
        ]

    def wait_until_quiet(self):
        def quiet():
            time.sleep(0.3)
            runs = self.api.get(f"{self.path}/heartbeat-runs?limit=50")
            return all(run["status"] not in ("queued", "running") for run in runs)

        wait_until(quiet, PATIENCE)


def wake_ms(server, port, count):
    """From sending a comment that mentions an agent until that agent is called."""
    team, calls = Team(server, port, 1), queue.Queue()

    def mention():
        issue_id = new_issue(server.api, team.path)
        team.wait_until_quiet()
        start = time.perf_counter()
        server.api.post(f"issues/{issue_id}/comments", {"body": f"{server.mention(team.agents[0])} why?"})
        while True:
            called_at, about = calls.get(timeout=PATIENCE)
            if about == issue_id:
                return (called_at - start) * 1000

    with _serving(port, lambda call: calls.put((time.perf_counter(), call["context"].get("issueId")))):
        mention()
        figure = statistics.median(mention() for _ in range(count))
        team.wait_until_quiet()
    return figure


def issues_per_second(server, port, count, agents=20):
    """Each issue is created for an agent, which is called, and closes it with its own key."""
    team, closed = Team(server, port, agents), queue.Queue()
    tokens = {a["id"]: server.api.post(f"agents/{a['id']}/keys", {"name": "k"})["token"] for a in team.agents}

    def close(call):
        issue_id = call["context"]["issueId"]
        headers = {"Authorization": f"Bearer {tokens[call['agentId']]}", "X-Paperclip-Run-Id": call["runId"]}
        try:
            server.api.call("PATCH", f"issues/{issue_id}", {"status": "done", "comment": "Done."}, headers)
            closed.put(issue_id)
        except RuntimeError as refusal:
            # The server may call again, and that time counts against it.
            print(f"{server.name}: {refusal}", file=sys.stderr)

    def create(number):
        return new_issue(server.api, team.path, assigneeAgentId=team.agents[number % agents]["id"])

    def work_through(count):
        start = time.perf_counter()
        waiting = set(in_parallel(create, range(count)))
        assert len(waiting) == count, "The server did not make an issue for each request."
        while waiting:
            waiting.discard(closed.get(timeout=PATIENCE))
        seconds = time.perf_counter() - start
        team.wait_until_quiet()
        return count / seconds

    with _serving(port, close):
        work_through(min(agents, count))
        return work_through(count)
