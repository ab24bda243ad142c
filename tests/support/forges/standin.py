"""What the stand-ins share: a real git repository, the state of a forge, and the habits of a hosted API."""

import json
import os
import subprocess
import time
from base64 import b64encode
from contextlib import ExitStack
from datetime import UTC, datetime
from hashlib import sha256
from http.server import BaseHTTPRequestHandler
from itertools import count
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests.support.forges.descriptions import find_operation, misfits
from tests.support.forges.team import Team
from tests.support.repositories import git
from tests.support.servers import http_server

#: By name, the id of each account and whether it may write.
PEOPLE = {"bot": (1, True), "wanda": (2, True), "reed": (3, False)}


class Answer(Exception):
    def __init__(self, status, body=None, **headers):
        self.status, self.body, self.headers = status, body, headers


def now():
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, headers, content = self.server.serve(self.command, urlsplit(self.path), self.headers, body)
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(content)}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_PATCH = respond


def serving(serve):
    return http_server(_Handler, serve=serve)


class StandIn(Team):
    token = "token-of-the-bot-0123456789"
    limit = 5000
    may_push = True

    def __init__(self, folder):
        self.bare, self.ids = folder / "team/shop.git", count(100)
        self.pull_requests, self.issues, self.notes, self.ci = [], [], [], []
        self.needs_approval, self.left = False, self.limit
        #: Requests with their statuses, what did not fit the description, and answers to give next.
        self.requests, self.misfits, self.mishaps = [], [], []
        self.bare.mkdir(parents=True)
        git(self.bare, "init", "--bare", "--initial-branch=main")
        self.start(folder / "clone", str(self.bare))

    def __enter__(self):
        self._stack = ExitStack()
        self.url = self._stack.enter_context(serving(self._serve)).url
        self.repo_url = f"{self.url}/team/shop{self.url_ending}"
        return self

    def __exit__(self, *error):
        self._stack.close()
        assert not self.misfits

    def _serve(self, method, url, headers, body):
        if url.path.startswith("/team/"):
            return self._serve_git(method, url, headers, body)
        if url.path.startswith("/storage/"):
            # The description of GitHub promises a redirect, and no token is needed where it leads.
            return 200, {}, self.job(url.path.rpartition("/")[2]).log.encode()
        try:
            answer = self._serve_api(method, url, headers, body)
        except Answer as refusal:
            answer = refusal
        except Exception as error:
            self.misfits.append(f"{method} {url.path}: {error!r}")
            answer = Answer(500)
        content = answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
        tag = f'W/"{sha256(content).hexdigest()}"'
        if method == "GET" and answer.status == 200:
            answer.headers["ETag"] = tag
            if headers["If-None-Match"] == tag:
                answer, content = Answer(304), b""
        self.left -= answer.status != 304 and self.left > 0
        self.requests.append((method, url.path, answer.status))
        limits = {"Limit": self.limit, "Remaining": self.left, "Reset": int(time.time()) + 1800}
        return (
            answer.status,
            {f"{self.limit_prefix}{name}": each for name, each in limits.items()} | answer.headers,
            content,
        )

    def _serve_api(self, method, url, headers, body):
        if self.mishaps and (mishap := self.mishaps.pop(0)):
            raise mishap
        if headers["Authorization"] != f"Bearer {self.token}":
            raise Answer(401, {"message": f"Bad credentials: {headers['Authorization']}"})
        if not self.left:
            raise self.used_up()
        name, operation, values = find_operation(self.description, method, url.path.removeprefix(self.prefix))
        query = {key: int(value) if value.isdigit() else value for key, value in parse_qsl(url.query)}
        given, takes = json.loads(body) if body else {}, operation.get("query", {})
        self.misfits += misfits(query, takes, name) + misfits(given, operation.get("body") or {}, name)
        try:
            found = self.answer(
                name, [int(each) if each.isdigit() else each for each in values], query, given
            )
            answer = self._page(found, url, query) if "page" in takes else Answer(200, found)
            answer.status = 201 if method == "POST" else 200
        except Answer as other:
            answer = other
        if str(answer.status) not in operation["responses"]:
            self.misfits.append(f"{name} never answers {answer.status}")
        elif shape := operation["responses"][str(answer.status)]:
            self.misfits += misfits(answer.body, shape, name)
        return answer

    def _page(self, found, url, query):
        """A list, or an object that holds one."""
        [(key, items)] = found.items() if isinstance(found, dict) else [(None, found)]
        page, size = query.get("page", 1), min(query.get("per_page", 20), 100)
        shown = items[(page - 1) * size : page * size]
        following = (
            f'<https://elsewhere.invalid{url.path}?{urlencode(query | {"page": page + 1})}>; rel="next"'
        )
        return Answer(
            200, {key: shown} if key else shown, **{"Link": following} if items[page * size :] else {}
        )

    def _serve_git(self, method, url, headers, body):
        if ".git/" not in url.path:
            return 301, {"Location": url.geturl().replace("/shop/", "/shop.git/")}, b""
        if headers["Authorization"] != f"Basic {b64encode(f'x-access-token:{self.token}'.encode()).decode()}":
            return 401, {"WWW-Authenticate": "Basic"}, b""
        env = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.bare.parents[1]),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "bot",
            "REQUEST_METHOD": method,
            "PATH_INFO": url.path,
            "QUERY_STRING": url.query,
            "CONTENT_TYPE": headers["Content-Type"] or "",
            "HTTP_CONTENT_ENCODING": headers["Content-Encoding"] or "",
        }
        said = subprocess.run(["git", "http-backend"], input=body, env=env, capture_output=True).stdout
        head, _, content = said.partition(b"\r\n\r\n")
        return 200, dict(line.split(": ", 1) for line in head.decode().splitlines()), content

    # The forge's own doings

    def numbered(self, number):
        return next(each for each in self.pull_requests + self.issues if each.number == number)

    def _add(self, rows, **facts):
        number = len(self.pull_requests + self.issues) + 1
        rows.append(SimpleNamespace(number=number, state="open", created=now(), updated=now(), **facts))
        return rows[-1]

    def add_pull(self, branch, base, title, body, taken):
        if any(each.branch == branch and each.state == "open" for each in self.pull_requests):
            raise taken
        return self._add(
            self.pull_requests, branch=branch, base=base, title=title, body=body, commit=None, approved=False
        )

    def head_of(self, pull):
        return (self.bare / "refs/heads" / pull.branch).read_text().strip()

    def is_blocked(self, pull):
        return self.needs_approval and not pull.approved

    def add_note(self, number, who, body, line=None, thread=None):
        id = next(self.ids)
        note = SimpleNamespace(
            id=id, on=number, who=who, body=body, line=line, thread=thread or id, created=now()
        )
        self.notes.append(note)
        self.numbered(number).updated = now()
        return note

    def notes_on(self, number):
        return [note for note in self.notes if note.on == number]

    def reply(self, number, thread, body):
        return self.add_note(
            number, "bot", body, next(each.line for each in self.notes if each.id == thread), thread
        )

    def job(self, id):
        return next(each for each in self.ci if each.id == int(id))

    def jobs_of(self, commit):
        return [each for each in self.ci if each.commit == commit][-1:]

    def issues_since(self, state, since, label):
        found = [each for each in reversed(self.issues) if state == "all" or each.state == "open"]
        return [each for each in found if each.updated >= (since or "") and label in (None, *each.labels)]

    # What the team does

    def pulls(self):
        return [{**vars(each), "url": self.page_of(each)} for each in self.pull_requests]

    def page_of(self, row):
        return f"{self.url}/pages/{row.number}"

    say = say_on_issue = add_note

    def edit(self, number, old, new):
        [note] = [each for each in self.notes_on(number) if each.body == old]
        note.body, self.numbered(number).updated = new, now()

    def said(self, number):
        return [(note.body, note.line) for note in self.notes_on(number)]

    def said_on_issue(self, number):
        return [note.body for note in self.notes_on(number)]

    def report_ci(self, commit, state, log=""):
        self.ci.append(SimpleNamespace(id=next(self.ids), commit=commit, state=state, log=log))

    def require_approval(self):
        self.needs_approval = True

    def approve(self, number):
        self.numbered(number).approved = True

    def merge(self, number, style):
        pull = self.numbered(number)
        tree = git(self.bare, "merge-tree", "--write-tree", pull.base, pull.branch)
        parents = ["-p", pull.base, *["-p", pull.branch] * (style == "merge")]
        pull.commit, pull.state = git(self.bare, "commit-tree", tree, *parents, "-m", pull.title), "merged"
        git(self.bare, "update-ref", f"refs/heads/{pull.base}", pull.commit)

    def set_state(self, number, state):
        self.edit_issue(number, state=state)

    def open_issue(self, title, labels=()):
        return self._add(self.issues, title=title, body=f"About {title}", labels=list(labels)).number

    def edit_issue(self, number, **changes):
        vars(self.numbered(number)).update(changes, updated=now())

    def issue_state(self, number):
        return self.numbered(number).state
