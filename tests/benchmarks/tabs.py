"""What open boards of a busy company cost another company's writes.

python -m tests.benchmarks.tabs [TABS]
"""

import asyncio
import multiprocessing
import re
import statistics
import sys
import time

import httpx

from tests.benchmarks.issues import Board
from tests.benchmarks.servers import Client, Pulseboard
from tests.support.instance import Instance

WRITES_A_SECOND = 3
SECONDS = 30


async def keep_open(browser, address, delay, ages):
    """Polls as the page's script does."""
    await asyncio.sleep(delay)
    headers = {}
    while True:
        page, now = await browser.get(address, headers=headers), time.monotonic()
        if page.status_code != 204:
            revision, shown_at = re.search(r'data-revision="(\d+)"', page.raise_for_status().text)[1], now
            ages.append(int(headers.get("X-Age", 0)))
        await asyncio.sleep(1)
        headers = {"X-Revision": revision, "X-Age": str(round(time.monotonic() - shown_at))}


async def busy_company(api, cookies, address, issue_ids, tabs, ages):
    async with httpx.AsyncClient(cookies=cookies, timeout=120) as browser, asyncio.TaskGroup() as group:
        for tab in range(tabs):
            group.create_task(keep_open(browser, address, 5 * tab / tabs, ages))
        for issue_id in issue_ids:
            await asyncio.to_thread(api.call, "PATCH", f"issues/{issue_id}", {"priority": "high"})
            await asyncio.sleep(1 / WRITES_A_SECOND)


def write_times(board):
    times, end = [], time.monotonic() + SECONDS
    while (start := time.monotonic()) < end:
        board.comment(board.free[len(times) % len(board.free)])
        times.append((time.monotonic() - start) * 1000)
        time.sleep(0.037)
    return times


def main(tabs=100):
    with Instance() as instance, multiprocessing.Manager() as shared, httpx.Client() as browser:
        server = Pulseboard("", instance.url, instance.up().pid, instance.token)
        busy, other = Board(server), Board(server)
        busy.grow_to(1000)
        other.grow_to(100)
        browser.get(instance.run("login").stdout.split()[-1], follow_redirects=True)
        address = f"{instance.url}/{busy.company['issuePrefix']}/board"
        for count in (0, tabs):
            ages, api = shared.list(), Client(instance.url, instance.token)
            work = busy_company(api, dict(browser.cookies), address, busy.take(300), count, ages)
            # In a process of its own, so that it does not hold up the timed client.
            load = multiprocessing.get_context("fork").Process(target=asyncio.run, args=[work])
            load.start()
            work.close()
            time.sleep(10)
            times = write_times(other)
            assert load.is_alive()
            load.kill()
            median, slow = statistics.median(times), statistics.quantiles(times, n=20)[-1]
            oldest = max(list(ages), default=0)
            print(
                f"| {count} tabs | {median:.1f} ms | {slow:.1f} ms at p95 | a tab is at most {oldest} s old |"
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
