"""A scripted model for real coding agents. It streams each of the four protocols that they speak."""

import json
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from uuid import uuid4

from tests.support.servers import http_server

INPUT_TOKENS, OUTPUT_TOKENS = 1000, 50
_SHELLS = {"Bash": "command", "bash": "command", "run_shell_command": "command", "exec_command": "cmd"}


@dataclass
class Call:
    name: str
    arguments: dict
    #: Codex groups a server's tools under this.
    namespace: str = ""
    id: str = field(default_factory=lambda: f"call_{uuid4().hex[:12]}")


@dataclass
class Refusal:
    status: int
    body: dict
    headers: dict = field(default_factory=dict)


def shell(command):
    """A turn that runs this with whichever shell tool the program offers."""

    def turn(tools):
        name = next(name for name in _SHELLS if name in tools)
        return Call(name, {_SHELLS[name]: command})

    return turn


def board(tool, **arguments):
    """A turn that calls one of the board's tools, under the name that the program has given it."""

    def turn(tools):
        name = next(name for name in tools if "pulseboard" in name + tools[name] and name.endswith(tool))
        return Call(name, arguments, tools[name])

    return turn


def _offered(tools, namespace=""):
    """The namespace of each tool, by its name."""
    found = {}
    for tool in tools:
        if inner := tool.get("functionDeclarations") or tool.get("tools"):
            found |= _offered(inner, tool.get("name", ""))
        elif name := tool.get("function", tool).get("name"):
            found[name] = namespace
    return found


def _messages(reply):
    if isinstance(reply, Call):
        block = {"type": "tool_use", "id": reply.id, "name": reply.name, "input": {}}
        delta, reason = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}, "tool_use"
    else:
        block, delta, reason = {"type": "text", "text": ""}, {"type": "text_delta", "text": reply}, "end_turn"
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    message = {"id": f"msg_{uuid4().hex}", "type": "message", "role": "assistant", "model": "scripted"}
    return [
        {
            "type": "message_start",
            "message": message | {"content": [], "usage": usage | {"output_tokens": 1}},
        },
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
        {"type": "message_stop"},
    ]


def _responses(reply):
    if isinstance(reply, Call):
        item = {"type": "function_call", "call_id": reply.id, "name": reply.name}
        item |= {"arguments": json.dumps(reply.arguments)} | (
            {"namespace": reply.namespace} if reply.namespace else {}
        )
    else:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": reply}]}
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    usage["total_tokens"] = INPUT_TOKENS + OUTPUT_TOKENS
    response = {"id": f"resp_{uuid4().hex}", "object": "response", "created_at": 1, "model": "scripted"}
    ended = response | {"status": "completed", "output": [item], "usage": usage}
    return [
        {"type": "response.created", "response": response | {"status": "in_progress", "output": []}},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": ended},
    ]


def _chat(reply):
    if isinstance(reply, Call):
        function = {"name": reply.name, "arguments": json.dumps(reply.arguments)}
        delta = {"tool_calls": [{"index": 0, "id": reply.id, "type": "function", "function": function}]}
    else:
        delta = {"content": reply}
    chunk = {"id": uuid4().hex, "object": "chat.completion.chunk", "created": 1, "model": "scripted"}
    ending = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if isinstance(reply, Call) else "stop"}
    usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
    return [
        chunk | {"choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]},
        chunk | {"choices": [ending]},
        chunk | {"choices": [], "usage": usage | {"total_tokens": INPUT_TOKENS + OUTPUT_TOKENS}},
    ]


def _gemini(reply):
    is_call = isinstance(reply, Call)
    part = {"functionCall": {"name": reply.name, "args": reply.arguments}} if is_call else {"text": reply}
    usage = {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP", "index": 0}
    usage["totalTokenCount"] = INPUT_TOKENS + OUTPUT_TOKENS
    return [{"candidates": [candidate], "usageMetadata": usage}]


_PROTOCOLS = {"/messages": _messages, "/responses": _responses, "/chat/": _chat, "enerateContent": _gemini}


def _event(data):
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        events = next((events for path, events in _PROTOCOLS.items() if path in self.path), None)
        if events is None:
            return self.send_error(404)
        self.server.requests.append(request)
        # A request with no tools is one that a program makes on the side, as for a session's title.
        tools, script = _offered(request.get("tools") or []), self.server.script
        turn = script.pop(0) if tools and script else "Done."
        reply = turn(tools) if callable(turn) else turn
        if isinstance(reply, Refusal):
            return self._send(reply.status, "application/json", json.dumps(reply.body), reply.headers)
        stream = "".join(map(_event, events(reply))) + "data: [DONE]\n\n" * (events is _chat)
        return self._send(200, "text/event-stream", stream, {})

    def _send(self, status, content_type, body, headers):
        self.send_response(status)
        for name, value in {"Content-Type": content_type, **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())


def coding_model(*script):
    """Each turn is text, a `Refusal`, or a function of the offered tools. After the last it says "Done."."""
    return http_server(_Handler, requests=[], script=list(script))
