"""The servers under measurement. All that differs between them is here."""

import http.client
import json
import threading
from dataclasses import dataclass
from urllib.parse import urlsplit

import psutil


class Client:
    """One kept-alive connection for each thread. A heavier client would hide the servers' differences."""

    def __init__(self, url, token=""):
        self.address = urlsplit(url).netloc
        self.headers = {"Content-Type": "application/json"}
        if token:
            self.headers["Authorization"] = f"Bearer {token}"
        self.local = threading.local()

    def call(self, method, path, body=None, headers=None):
        request = (method, f"/api/{path}", body and json.dumps(body).encode(), self.headers | (headers or {}))
        try:
            response = self._send(request)
        except (http.client.RemoteDisconnected, ConnectionError):
            # The server closed the connection while it was idle.
            self.local.connection.close()
            response = self._send(request)
        content = response.read()
        if response.status >= 300:
            raise RuntimeError(f"{method} {path} answered {response.status}: {content[:300]!r}")
        return content

    def _send(self, request):
        if not hasattr(self.local, "connection"):
            self.local.connection = http.client.HTTPConnection(self.address, timeout=120)
        self.local.connection.request(*request)
        return self.local.connection.getresponse()

    def get(self, path):
        return json.loads(self.call("GET", path))

    def post(self, path, body):
        return json.loads(self.call("POST", path, body))


@dataclass
class Server:
    name: str
    url: str
    pid: int
    token: str = ""

    def __post_init__(self):
        self.api = Client(self.url, self.token)

    def megabytes(self):
        """Resident memory of the server and its children. PostgreSQL and Redis are left out."""
        process = psutil.Process(self.pid)
        return sum(each.memory_info().rss for each in [process, *process.children(recursive=True)]) / 2**20


@dataclass
class Pulseboard(Server):
    instance: object = None

    never_invoked = {"adapterType": "external"}

    def mention(self, agent):
        return f"@{agent['name']}"

    def prepare_board(self, browser, company):
        """A browser profile that opens the board, and the board's address."""
        context = browser.new_context()
        context.new_page().goto(self.instance.run("login").stdout.split()[-1])
        state = context.storage_state()
        context.close()
        return state, f"{self.url}/{company['issuePrefix']}/board"


class Paperclip(Server):
    never_invoked = {
        "adapterType": "http",
        "runtimeConfig": {"heartbeat": {"enabled": False, "wakeOnDemand": False}},
    }

    def mention(self, agent):
        return f"[@{agent['name']}](agent://{agent['id']})"

    def prepare_board(self, browser, company):
        """Its board is a view of the issue list, and the browser remembers the choice."""
        address = f"{self.url}/{company['issuePrefix']}/issues"
        context = browser.new_context()
        page = context.new_page()
        page.goto(address)
        page.get_by_label("Board view").click(timeout=120_000)
        page.wait_for_function("Object.values(localStorage).some(text => text.includes('\"board\"'))")
        state = context.storage_state()
        context.close()
        return state, address
