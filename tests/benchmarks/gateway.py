"""The gateway's first byte, and pages beside open streams: `python -m tests.benchmarks.gateway`."""

from tests.benchmarks.scratch import scratch_database  # noqa: F401  # isort: skip

import http.client
import json
import statistics
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import urlsplit

import psutil

from agents.demo.model_server import EVENT_STREAM, ModelServer, Raw, events
from tests.support.gateway import PROGRAMS, ChatProgram, chat_chunk
from tests.support.instance import Instance

CALLS, STREAMS, CHUNKS_A_SECOND = 40, 100, 20
#: About a coding agent's first request, and ten times that.
KILOBYTES = (50, 500)
FETCH = """
import sys, time, timeit, urllib.request
request = urllib.request.Request(sys.argv[1], headers={"Cookie": sys.argv[2]})
def fetch():
    with urllib.request.urlopen(request) as response:
        assert b"ACM-" in response.read()
times, end = [], time.monotonic() + 8
while len(times) < 100 and time.monotonic() < end:
    times.append(timeit.timeit(fetch, number=1) * 1000)
print(times)
"""
release = threading.Event()


def script(prompt):
    def chunks():
        yield chat_chunk(content="Hello")
        while "Go on." in prompt.text and not release.wait(1 / CHUNKS_A_SECOND):
            yield chat_chunk(content=" again")
        yield chat_chunk("stop", usage=(100, 10))

    return Raw(200, events(chunks()), EVENT_STREAM)


def first_byte(connection, request):
    """In milliseconds, up to the first byte of the body."""
    address, start = urlsplit(request["url"]), time.perf_counter()
    connection.request(
        "POST", f"{address.path}?{address.query}", request["content"].encode(), request["headers"]
    )
    response = connection.getresponse()
    assert response.status == 200 and response.read(1), response.read()
    took = time.perf_counter() - start
    response.read()
    return took * 1000


def median_first_byte(request):
    with closing(http.client.HTTPConnection(urlsplit(request["url"]).netloc)) as connection:
        return statistics.median(first_byte(connection, request) for _ in range(CALLS))


def first_bytes(instance, server, model, key):
    print("| Protocol | Request | Added to the first byte | Processor time |\n| --- | --- | --- | --- |")
    for kilobytes in KILOBYTES:
        requests = {}
        for kind in PROGRAMS:
            program = kind(instance.url, key)
            program.post()
            program.messages = [program.from_user(f"{n:04} " * 500) for n in range(kilobytes * 2 // 5)]
            requests[kind] = program.request()
        direct = median_first_byte(requests[ChatProgram] | {"url": f"{model.url}/chat/completions"})
        for kind, request in requests.items():
            before = sum(server.cpu_times()[:2])
            added = median_first_byte(request) - direct
            cpu = (sum(server.cpu_times()[:2]) - before) * 1000 / CALLS
            name = kind.__name__.removesuffix("Program") + (
                ", passed through" if kind is ChatProgram else ", translated"
            )
            print(f"| {name} | {kilobytes} kB | {added:.1f} ms | {cpu:.1f} ms |", flush=True)


def page_times(instance, board):
    """From a process of its own, since this one is busy with both ends of the streams."""
    cookies = "; ".join(f"{name}={value}" for name, value in instance.api.cookies.items())
    command = [sys.executable, "-c", FETCH, board, cookies]
    times = sorted(json.loads(subprocess.run(command, capture_output=True, check=True, timeout=60).stdout))
    return f"{statistics.median(times):.1f} ms | {times[(len(times) - 1) * 95 // 100]:.1f} ms"


def pages_beside_streams(instance, server, key, board):
    def listen(kind, opened):
        program = kind(instance.url, key)
        program.messages = [program.from_user("Go on.")]
        with program.open() as response:
            pieces = response.raise_for_status().iter_raw()
            next(pieces)
            opened.wait()
            assert b"error" not in b"".join(pieces)

    def measure(name):
        server.cpu_percent()
        time.sleep(3)
        load, times = server.cpu_percent(), page_times(instance, board)
        print(f"| {name} | {times} | {load:.0f}% | {server.memory_info().rss / 2**20:.0f} MB |", flush=True)

    print("\n| Open streams | The board's median | 95th percentile | Of a core, with no page | Memory |")
    print("| --- " * 5 + "|")
    measure("None")
    for name, kinds in {"passed through": [ChatProgram], "in all four protocols": PROGRAMS}.items():
        release.clear()
        opened = threading.Barrier(STREAMS + 1, timeout=60)
        with ThreadPoolExecutor(STREAMS) as pool:
            streams = [pool.submit(listen, kinds[n % len(kinds)], opened) for n in range(STREAMS)]
            try:
                opened.wait()
                measure(f"{STREAMS}, {name}")
            finally:
                release.set()
        for stream in streams:
            stream.result()


def main(instance, model):
    server = psutil.Process(instance.up().pid)
    analyst = instance.hire_analyst(model.url)
    company = f"/companies/{analyst['companyId']}"
    fields = {"role": "engineer", "adapterType": "external", "modelId": analyst["modelId"]}
    agent = instance.post(f"{company}/agents", name="Outside", **fields)
    key = instance.post(f"/agents/{agent['id']}/keys", name="Benchmark")["token"]
    first_bytes(instance, server, model, key)
    for n in range(50):
        instance.post(f"{company}/issues", title=f"Issue {n}")
    instance.api.get(instance.run("login").stdout.split()[-1], follow_redirects=True)
    pages_beside_streams(
        instance, server, key, f"{instance.url}/{instance.get(company)['issuePrefix']}/board"
    )


if __name__ == "__main__":
    with Instance() as instance, ModelServer(script, keeps_prompts=False) as model:
        main(instance, model)
