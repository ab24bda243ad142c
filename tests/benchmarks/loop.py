"""Measures the built-in loop and the workers that carry it: `python -m tests.benchmarks.loop [ROWS]`.

It starts real servers, on PostgreSQL with Redis if DATABASE_URL and REDIS_URL are set.
"""

import argparse
import threading
import time

import psutil
import psycopg

from agents.demo.model_server import ModelServer, call
from tests.benchmarks.issues import in_parallel, median_ms
from tests.benchmarks.servers import Client
from tests.support.instance import Instance
from tests.support.servers import ON_POSTGRES
from tests.support.waiting import wait_until

FINISH = call("finish", summary="Done.")
PRICES = {"inputUsdPerMtok": 0.1, "outputUsdPerMtok": 0.1}


class Company:
    def __init__(self, instance, model, agents):
        self.api = Client(instance.url, instance.token)
        self.path = f"companies/{self.api.post('companies', {'name': 'Loop'})['id']}"
        self.api.post(
            f"{self.path}/models", {"name": "M", "model": "openai/m", "apiBase": model.url, **PRICES}
        )
        self.agents = in_parallel(self.hire, range(agents))

    def hire(self, number):
        return self.api.post(f"{self.path}/agents", {"name": f"Agent {number}", "role": "engineer"})["id"]

    def assign(self, number):
        issue = {"title": "A job", "assigneeAgentId": self.agents[number % len(self.agents)]}
        return self.api.post(f"{self.path}/issues", issue)["id"]

    def wait_until_done(self):
        def is_done():
            time.sleep(0.05)
            return not self.api.get(f"{self.path}/issues?status=todo,in_progress&limit=1")

        wait_until(is_done, 600)

    def issues_per_second(self, count):
        start = time.perf_counter()
        in_parallel(self.assign, range(count))
        self.wait_until_done()
        return count / (time.perf_counter() - start)


def throughput(instance, model):
    model.script = lambda prompt: FINISH
    instance.up()
    company = Company(instance, model, agents=20)
    company.issues_per_second(20)
    return f"{company.issues_per_second(300):.1f} issues a second, with a model that answers at once"


def slow(instance, model):
    may_answer = threading.Event()
    model.script = lambda prompt: may_answer.wait(280) and FINISH
    up = instance.up()
    company = Company(instance, model, agents=200)
    issue_ids = in_parallel(company.assign, range(200))
    wait_until(lambda: len(model.prompts) == 200)
    # Longer than a lease.
    time.sleep(25)
    get = median_ms(lambda issue_id: company.api.get(f"issues/{issue_id}"), issue_ids)
    megabytes, connections = psutil.Process(up.pid).memory_info().rss / 2**20, _connections(instance)
    may_answer.set()
    company.wait_until_done()
    return (
        f"200 runs waiting on one worker: {len(model.prompts) - 200} calls repeated for a lost lease, "
        f"{get:.1f} ms to get an issue, {megabytes:.0f} MB{connections}"
    )


def _connections(instance):
    if not ON_POSTGRES:
        return ""
    with psycopg.connect(instance.env["DATABASE_URL"]) as database:
        query = "SELECT count(*) - 1 FROM pg_stat_activity WHERE datname = current_database()"
        return f", {database.execute(query).fetchone()[0]} connections"


def idle(instance, model):
    process = psutil.Process(instance.up().pid)
    company = Company(instance, model, agents=1000)
    # A shorter interval than the default, so that every heartbeat falls within the measurement.
    in_parallel(
        lambda agent: company.api.call("PATCH", f"agents/{agent}", {"heartbeatSeconds": 30}), company.agents
    )
    process.cpu_percent()
    time.sleep(40)
    return f"1,000 idle agents with a heartbeat every 30 s: {process.cpu_percent():.1f}% of a core"


def workers(instance, model):
    model.script = lambda prompt: time.sleep(3) or FINISH
    # Few threads, so that the workers are the limit and not this machine's cores.
    instance.env["PULSEBOARD_THREADS"] = "10"
    instance.scale_out(workers=1)
    company = Company(instance, model, agents=64)
    one = company.issues_per_second(64)
    for worker in [instance.spawn("worker") for _ in range(3)]:
        worker.wait_for_output("is running")
    four = company.issues_per_second(256)
    return f"{one:.1f} issues a second on one worker of 10 threads, {four:.1f} on four: {four / one:.1f}×"


ROWS = {row.__name__: row for row in (throughput, slow, idle, workers)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"any of {', '.join(ROWS)}; by default all")
    for name in parser.parse_args().rows or ROWS:
        with ModelServer(script=None) as model, Instance() as instance:
            print(f"{name}: {ROWS[name](instance, model)}", flush=True)
