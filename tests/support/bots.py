"""Stand-ins for Telegram's long polling and Slack's Socket Mode, with their documented limits."""

import asyncio
import itertools
import threading
import time
from types import SimpleNamespace

from aiohttp import web

NUMBERS = itertools.count(1)


class StandIn:
    """`sent` has what the bot has posted. `faults` has a status and a body for each of its next posts."""

    def __init__(self):
        self.sent, self.faults, self.refusal, self.connections = [], [], None, 0
        self.loop = asyncio.new_event_loop()
        threading.Thread(target=self.loop.run_forever, daemon=True).start()
        self.url = self.run(self.start())

    def run(self, step):
        return asyncio.run_coroutine_threadsafe(step, self.loop).result()

    async def start(self):
        app = web.Application()
        app.router.add_route("*", "/{path:.*}", self.serve)
        self.runner = web.AppRunner(app, shutdown_timeout=0.1, access_log=None)
        await self.runner.setup()
        await web.TCPSite(self.runner, "127.0.0.1", 0).start()
        return f"http://127.0.0.1:{self.runner.addresses[0][1]}"

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.run(self.runner.cleanup())
        self.loop.call_soon_threadsafe(self.loop.stop)

    def post(self, chat, text, buttons):
        self.sent.append(SimpleNamespace(id=self.new_id(), chat=str(chat), text=text, buttons=dict(buttons)))
        return self.sent[-1].id

    def edit(self, id):
        next(message for message in self.sent if message.id == id).has_lost_buttons = True


class Telegram(StandIn):
    kind, tokens, new_id = "telegram", {"token": "123456:ABC-def"}, NUMBERS.__next__
    flooded = (429, {"ok": False, "description": "Too Many Requests", "parameters": {"retry_after": 40}})
    webhook = ""

    def __init__(self):
        self.updates = []
        super().__init__()

    def write(self, text, *, account=7, replying_to=None, in_group=False):
        chat = {"id": -100, "type": "group"} if in_group else {"id": account, "type": "private"}
        message = {"message_id": self.new_id(), "date": int(time.time()), "chat": chat, "text": text}
        quoted = {"reply_to_message": {"message_id": replying_to.id}} if replying_to else {}
        return self.deliver({"message": message | quoted | {"from": {"id": account, "is_bot": False}}})

    def press(self, value, *, account=7):
        message = {"chat": {"id": account, "type": "private"}}
        press = {"id": str(self.new_id()), "from": {"id": account}, "message": message, "data": value}
        return self.deliver({"callback_query": press})

    def deliver(self, update):
        self.updates.append(update | {"update_id": self.new_id()})
        return update

    @property
    def has_delivered(self):
        return not self.updates

    async def serve(self, request):
        token, _, method = request.match_info["path"].partition("/")
        body, result = await request.json(), True
        if token != f"bot{self.tokens['token']}" or self.refusal:
            return web.json_response({"ok": False, "description": self.refusal or "Unauthorized"}, status=401)
        if method == "getUpdates":
            self.updates[:] = [each for each in self.updates if each["update_id"] >= body.get("offset", 0)]
            self.connections += 1
            await asyncio.sleep(0 if self.updates else 0.05)
            result = self.updates[:100]
        elif method == "sendMessage":
            if self.faults:
                status, reply = self.faults.pop(0)
                return web.json_response(reply, status=status)
            [row] = body.get("reply_markup", {}).get("inline_keyboard", [[]])
            assert len(body["text"].encode("utf-16-le")) <= 2 * 4096 and "parse_mode" not in body
            assert all(len(button["callback_data"].encode()) <= 64 for button in row)
            buttons = [(button["text"], button["callback_data"]) for button in row]
            result = {"message_id": self.post(body["chat_id"], body["text"], buttons)}
        elif method == "editMessageReplyMarkup":
            self.edit(body["message_id"])
        else:
            me = {"id": 123456, "username": "acme_bot"}
            result = {"getMe": me, "getWebhookInfo": {"url": self.webhook}, "answerCallbackQuery": True}[
                method
            ]
        return web.json_response({"ok": True, "result": result})


class Slack(StandIn):
    kind, tokens = "slack", {"token": "xoxb-12345-abcdef", "app_token": "xapp-1-abcdef"}
    flooded = (429, {"ok": False, "error": "ratelimited"})

    def __init__(self):
        self.history, self.unacknowledged, self.socket = [], set(), None
        super().__init__()

    def new_id(self):
        return f"{time.time():.6f}"

    def write(self, text, *, account=7, replying_to=None, in_group=False):
        message = {"type": "message", "user": f"U{account}", "text": text, "ts": self.new_id()}
        message |= {"thread_ts": replying_to.id} if replying_to else {}
        chat = {"channel": "C1", "channel_type": "channel"} if in_group else {"channel": f"D{account}"}
        self.history.append((chat["channel"], message))
        return self.deliver({"type": "event_callback", "event": {"channel_type": "im"} | message | chat})

    def press(self, value, *, account=7):
        where = {"user": {"id": f"U{account}"}, "channel": {"id": f"D{account}"}}
        actions = [{"value": value, "action_ts": self.new_id()}]
        return self.deliver({"type": "block_actions", "actions": actions, **where})

    def deliver(self, payload):
        """With no connection it is dropped, as Slack does after a few tries."""
        if self.socket is not None and not self.socket.closed:
            self.unacknowledged.add(id := str(next(NUMBERS)))
            self.tell({"envelope_id": id, "payload": payload})
        return payload

    def tell(self, frame):
        self.run(self.socket.send_json(frame))

    @property
    def has_delivered(self):
        return self.socket is not None and not self.socket.closed and not self.unacknowledged

    async def connect(self, request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        self.socket, self.connections = socket, self.connections + 1
        await socket.send_json({"type": "hello"})
        async for frame in socket:
            self.unacknowledged.discard(frame.json()["envelope_id"])
        return socket

    async def serve(self, request):
        if (method := request.match_info["path"]) == "socket":
            return await self.connect(request)
        body = await (request.json() if request.content_type == "application/json" else request.post())
        token = self.tokens["app_token" if method == "apps.connections.open" else "token"]
        if request.headers["Authorization"] != f"Bearer {token}" or self.refusal:
            return web.json_response({"ok": False, "error": self.refusal or "invalid_auth"})
        reply = {"team_id": "T1", "user_id": "UBOT", "user": "acme_bot", "url": f"{self.url}/socket"}
        if method == "chat.postMessage":
            if self.faults:
                status, reply = self.faults.pop(0)
                return web.json_response(
                    reply, status=status, headers={"Retry-After": "40"} if status == 429 else {}
                )
            blocks = {block["type"]: block for block in body.get("blocks", [])}
            text = blocks["section"]["text"]["text"] if blocks else body["text"]
            assert len(text) <= (3000 if blocks else 4000) and "<" not in body["text"] and not body["mrkdwn"]
            row = blocks.get("actions", {}).get("elements", [])
            reply = {
                "ts": self.post(
                    body["channel"], text, [(each["text"]["text"], each["value"]) for each in row]
                )
            }
        elif method == "chat.update":
            self.edit(body["ts"])
        elif method.startswith("conversations."):
            reply = self.page(body)
        return web.json_response({"ok": True, **reply})

    def page(self, query):
        """Newest first, and one to a page."""
        found = [
            message
            for chat, message in reversed(self.history)
            if (chat, message.get("thread_ts")) == (query["channel"], query.get("ts"))
            and float(message["ts"]) > float(query["oldest"])
        ]
        place = int(query.get("cursor", 0))
        cursor = str(place + 1) if place + 1 < len(found) else ""
        return {"messages": found[place : place + 1], "response_metadata": {"next_cursor": cursor}}
