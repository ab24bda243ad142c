"""Deliveries as each service signs them, and a scripted Slack and Telegram to post back to."""

import hmac
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from django.test import Client

from agents.demo.model_server import call
from tasks.intake.jobs import sweep
from tasks.intake.sources import create_source
from tasks.models import InboxItem, Reason
from tests.support.cast import work_until_quiet
from tests.support.jobs import run_jobs

NOW = int(time.time())
SECRET = "a-secret-of-some-length"
TOKENS = {"slack": "xoxb-12345-abcdef", "telegram": "123456:ABC-def"}


def add_source(owner, kind, **fields):
    bot = {"bot_token": TOKENS[kind]} if kind in TOKENS else {}
    return create_source(owner, kind=kind, **{"name": kind.title(), "secret": SECRET, **bot, **fields})[0]


def signed(kind, body, secret=SECRET):
    def digest(content):
        return hmac.new(secret.encode(), content, "sha256").hexdigest()

    now = str(int(time.time()))
    return {
        "json": {"X-Pulseboard-Signature": f"sha256={digest(body)}"},
        "github": {"X-Hub-Signature-256": f"sha256={digest(body)}"},
        "slack": {
            "X-Slack-Request-Timestamp": now,
            "X-Slack-Signature": f"v0={digest(f'v0:{now}:'.encode() + body)}",
        },
        "telegram": {"X-Telegram-Bot-Api-Secret-Token": secret},
    }[kind]


def deliver(source, payload, *, secret=SECRET, headers=None, client=None):
    body = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    headers = signed(source.kind, body, secret) | (headers or {})
    return (client or Client()).post(f"/api/hooks/{source.id}", body, "application/json", headers=headers)


def run_intake():
    """What a worker does within a few seconds."""
    with run_jobs("tasks.take_events", "tasks.send_posts", "agents.route"):
        sweep()


def in_slack(source, text, number=1, **more):
    event = {"type": "message", "channel": "C1", "user": "U1", "text": text, "ts": f"{NOW}.{number}"} | more
    envelope = {"type": "event_callback", "authorizations": [{"user_id": "UBOT", "is_bot": True}]}
    return deliver(source, envelope | {"event": event}).json()["status"]


def in_telegram(source, text, number=1, sender=1, **more):
    message = {"message_id": number, "date": NOW, "chat": {"id": -100}, "text": text}
    message |= {"from": {"id": sender, "is_bot": False, "first_name": "Tom"}} | more
    return deliver(source, {"update_id": number, "message": message}).json()["status"]


def work(model, summary="Done."):
    model.script = lambda prompt: call("finish", summary=summary)
    run_intake()
    work_until_quiet()
    run_intake()


def alerts():
    return list(InboxItem.objects.filter(reason=Reason.ALERT).values_list("text", flat=True))


class ChatServer(ThreadingHTTPServer):
    """Gives the replies in `faults`, each a status, a body and headers, and after them accepts posts."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.faults, self.posts, self.calls = [], [], 0
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def answer(self, path, headers, payload):
        self.calls += 1
        if self.faults:
            return self.faults.pop(0)
        if path == "/chat.postMessage" and headers["Authorization"] == f"Bearer {TOKENS['slack']}":
            self.posts.append(payload)
            return 200, {"ok": True, "ts": f"{int(time.time())}.9{len(self.posts)}"}, {}
        if path == f"/bot{TOKENS['telegram']}/getMe":
            return 200, {"ok": True, "result": {"id": 123456, "is_bot": True, "username": "Acme_Bot"}}, {}
        if path != f"/bot{TOKENS['telegram']}/sendMessage":
            return 404, {"ok": False, "error_code": 404, "description": "Not Found"}, {}
        if len(payload["text"].encode("utf-16-le")) > 2 * 4096:
            return (
                400,
                {"ok": False, "error_code": 400, "description": "Bad Request: message is too long"},
                {},
            )
        self.posts.append(payload)
        return 200, {"ok": True, "result": {"message_id": 900 + len(self.posts)}}, {}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        payload = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status, body, headers = self.server.answer(self.path, self.headers, payload)
        if status:
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    def log_message(self, *arguments):
        pass
