#!/usr/bin/env python3
"""An agent that speaks ACP, and does what the JSON file that it is given says. It needs only Python.

The file holds its turns, each a list of actions. It keeps its sessions in its home folder.
"""

import json
import os
import subprocess
import sys
import time
import urllib.request
from pathlib import Path
from uuid import uuid4

TURNS = json.loads(Path(sys.argv[-1]).read_text())
OPTIONS = [
    {"optionId": kind, "name": kind, "kind": kind} for kind in ("allow_always", "allow_once", "reject_once")
]
session = board = None


class Cancelled(Exception):
    pass


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def update(kind, /, **fields):
    send(
        method="session/update",
        params={"sessionId": session.name, "update": {"sessionUpdate": kind, **fields}},
    )


def say(text):
    for part in (text[:3], text[3:]):
        update("agent_message_chunk", content={"type": "text", "text": part})


def run(command):
    call = {"toolCallId": uuid4().hex, "title": "Shell", "kind": "execute"}
    call["rawInput"] = {"command": command, "description": uuid4().hex}
    update("tool_call", **call)
    params = {"sessionId": session.name, "toolCall": call, "options": OPTIONS}
    send(id="ask", method="session/request_permission", params=params)
    outcome = next(each for each in map(json.loads, sys.stdin) if each.get("id") == "ask")["result"][
        "outcome"
    ]
    if outcome["outcome"] == "cancelled":
        raise Cancelled
    is_allowed = outcome["optionId"] == "allow_once"
    output = subprocess.getoutput(command) if is_allowed else "Refused."
    content = [{"type": "content", "content": {"type": "text", "text": output}}]
    status = "completed" if is_allowed else "failed"
    update("tool_call_update", toolCallId=call["toolCallId"], status=status, content=content)


def begin(path):
    update("tool_call", toolCallId=uuid4().hex, title="Read", kind="read", rawInput={"path": path})


def sleep(seconds):
    time.sleep(seconds)


def tool(name, arguments):
    call = {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "tools/call",
        "params": {"name": name, "arguments": arguments},
    }
    if "command" in board:
        env = {variable["name"]: variable["value"] for variable in board["env"]}
        lines = map(json.dumps, [{"jsonrpc": "2.0", "method": "notifications/initialized"}, call])
        command = [board["command"], *board["args"]]
        say(subprocess.check_output(command, env=env, input="\n".join(lines), text=True))
        return
    headers = {header["name"]: header["value"] for header in board["headers"]}
    headers |= {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    urllib.request.urlopen(urllib.request.Request(board["url"], json.dumps(call).encode(), headers)).read()


def think():
    say("Thinking.")
    next(each for each in map(json.loads, sys.stdin) if each.get("method") == "session/cancel")
    raise Cancelled


def fill(tokens):
    update("usage_update", used=tokens, size=1000)


def prompt(params):
    session.write_text(session.read_text() + "\0" + params["prompt"][0]["text"])
    count = Path(os.environ["HOME"], "turns")
    count.write_text(count.read_text() + "." if count.exists() else ".")
    turn = len(count.read_text()) - 1
    say(f"Prompt {session.read_text().count(chr(0))} of my session.")
    try:
        for name, *arguments in TURNS[turn]:
            if name == "fail":
                return {"error": arguments[0]}
            globals()[name](*arguments)
    except Cancelled:
        return {"result": {"stopReason": "cancelled"}}
    return {"result": {"stopReason": "end_turn"}}


for request in map(json.loads, sys.stdin):
    method, params = request.get("method"), request.get("params")
    if method == "initialize":
        can = {"loadSession": True, "mcpCapabilities": {"http": "NO_HTTP" not in os.environ}}
        send(id=request["id"], result={"protocolVersion": 1, "agentCapabilities": can})
    elif method in ("session/new", "session/load"):
        session, [board] = (
            Path(os.environ["HOME"], params.get("sessionId", uuid4().hex)),
            params["mcpServers"],
        )
        if method == "session/load" and not session.exists():
            send(id=request["id"], error={"code": -32002, "message": "No such session"})
            continue
        session.touch()
        say("Replayed from before.")
        send(id=request["id"], result={"sessionId": session.name})
    elif method == "session/prompt":
        send(id=request["id"], **prompt(params))
