"""A scripted model for real coding agents. It streams Anthropic's Messages API and OpenAI's Responses API.

It has the agent write a file with its shell and then call the board's `finish` through MCP.
"""

import json
from http.server import BaseHTTPRequestHandler

from tests.support.servers import http_server

COMMAND = "echo 'Written by a real agent.' > proof.txt"
SUMMARY = {"summary": "Wrote proof.txt."}
INPUT_TOKENS, OUTPUT_TOKENS = 1000, 50


def messages_events(request):
    turn = sum(message["role"] == "assistant" for message in request["messages"])
    calls = [("Bash", {"command": COMMAND}), ("mcp__pulseboard__finish", SUMMARY)]
    if request.get("tools") and turn < len(calls):
        name, arguments = calls[turn]
        block = {"type": "tool_use", "id": f"toolu_{turn}", "name": name, "input": {}}
        delta, reason = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}, "tool_use"
    else:
        block, delta, reason = (
            {"type": "text", "text": ""},
            {"type": "text_delta", "text": "Done."},
            "end_turn",
        )
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    message = {"id": f"msg_{turn}", "type": "message", "role": "assistant", "model": request["model"]}
    return [
        {"type": "message_start", "message": message | {"content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
        {"type": "message_stop"},
    ]


def responses_events(request):
    turn = sum(item.get("type") == "function_call" for item in request["input"])
    calls = [
        {"name": "exec_command", "arguments": json.dumps({"cmd": COMMAND})},
        {"namespace": "mcp__pulseboard", "name": "finish", "arguments": json.dumps(SUMMARY)},
    ]
    if turn < len(calls):
        item = {"type": "function_call", "call_id": f"call_{turn}", **calls[turn]}
    else:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    response = {"id": f"resp_{turn}", "usage": usage | {"total_tokens": INPUT_TOKENS + OUTPUT_TOKENS}}
    return [
        {"type": "response.created", "response": {"id": response["id"]}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": response},
    ]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        events = messages_events(request) if "messages" in request else responses_events(request)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write(
            "".join(f"event: {each['type']}\ndata: {json.dumps(each)}\n\n" for each in events).encode()
        )


def coding_model():
    return http_server(_Handler, requests=[])
