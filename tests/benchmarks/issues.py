"""Requests on issues, and the board."""

import itertools
import shutil
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

from playwright.sync_api import sync_playwright

TITLE = "Measured issue"
DESCRIPTION = "Say what is wanted, why it matters, and how to tell that it is done. " * 3
CLIENTS = 8


def new_issue(api, company_path, **fields):
    """Gives its id. Paperclip answers a repeated title with the issue that it has, so each is different."""
    title = f"{TITLE} {uuid4().hex[:8]}"
    issue = {"title": title, "description": DESCRIPTION, "status": "todo", **fields}
    return api.post(f"{company_path}/issues", issue)["id"]


def median_ms(action, subjects):
    def timed(subject):
        start = time.perf_counter()
        action(subject)
        return (time.perf_counter() - start) * 1000

    return statistics.median(map(timed, subjects))


def in_parallel(action, subjects):
    with ThreadPoolExecutor(CLIENTS) as pool:
        return list(pool.map(action, subjects))


def per_second(action, subjects):
    start = time.perf_counter()
    in_parallel(action, subjects)
    return len(subjects) / (time.perf_counter() - start)


class Board:
    """A company whose issues no agent works on."""

    def __init__(self, server):
        self.server, self.api, self.size = server, server.api, 0
        self.company = self.api.post("companies", {"name": "Board"})
        self.path = f"companies/{self.company['id']}"
        idle = {"name": "Idle", "role": "engineer", **server.never_invoked}
        self.agent_id = self.api.post(f"{self.path}/agents", idle)["id"]
        #: Issues in todo that nobody has taken.
        self.free = []
        self.offsets = itertools.count()

    def grow_to(self, size):
        self.free += in_parallel(self.create, range(size - self.size))
        assert len(set(self.free)) == len(self.free), "The server did not make an issue for each request."

    def take(self, count):
        self.grow_to(self.size + count - len(self.free))
        return [self.free.pop() for _ in range(count)]

    def create(self, _):
        self.size += 1
        return new_issue(self.api, self.path)

    def list(self, _):
        """No two requests are alike, so neither server can answer from memory."""
        self.api.call("GET", f"{self.path}/issues?limit=50&offset={next(self.offsets) % 100}")

    def poll(self, _):
        self.api.call("GET", f"{self.path}/issues?limit=50")

    def get(self, issue_id):
        self.api.call("GET", f"issues/{issue_id}")

    def comment(self, issue_id):
        self.api.call("POST", f"issues/{issue_id}/comments", {"body": "Half of it is done, and tests pass."})

    def checkout(self, issue_id):
        claim = {"agentId": self.agent_id, "expectedStatuses": ["todo"]}
        self.api.call("POST", f"issues/{issue_id}/checkout", claim)

    def measure(self, request, how, count):
        """Warm the request up, then measure it on issues that it has not met."""
        action, warming = getattr(self, request), count // 4
        issue_ids = self.take(warming + count)
        how(action, issue_ids[:warming])
        figure = how(action, issue_ids[warming:])
        if request != "checkout":
            self.free[:0] = issue_ids
        return figure

    def cold_page_ms(self, count):
        """From opening the board with an empty cache until a card is visible."""
        with sync_playwright() as playwright:
            only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
            browser = playwright.chromium.launch(
                executable_path=shutil.which("chromium"),
                args=["--disable-background-networking", "--no-proxy-server", only_loopback],
            )
            state, address = self.server.prepare_board(browser, self.company)
            return statistics.median(_until_cards_show(browser, state, address) for _ in range(count))


# The page times itself, because Playwright's own waits poll too seldom.
_WATCH_FOR_CARD = f"""
(function look() {{
  if (document.body?.innerText.includes("{TITLE}")) window.cardsAt = performance.now();
  else requestAnimationFrame(look);
}})();
"""


def _until_cards_show(browser, state, address):
    context = browser.new_context(storage_state=state, viewport={"width": 1440, "height": 900})
    context.add_init_script(_WATCH_FOR_CARD)
    page = context.new_page()
    page.goto(address, wait_until="commit")
    deadline = time.monotonic() + 120
    while not (milliseconds := page.evaluate("window.cardsAt")):
        assert time.monotonic() < deadline, f"{address} shows no card"
        time.sleep(0.1)
    context.close()
    return milliseconds
