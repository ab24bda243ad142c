"""The board's MCP server on standard streams, which is the one way to it that every ACP agent must know.

It runs by itself in the sandbox, on the standard library, and posts each message to the board.
"""

import json
import os
import sys
import threading
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlsplit

_INTERNAL_ERROR = -32603
_writing = threading.Lock()


def main() -> None:
    for line in filter(bytes.strip, sys.stdin.buffer):
        # `finish` lasts as long as the check, and other messages must not wait for it.
        threading.Thread(target=_answer, args=[line]).start()


def _answer(line: bytes) -> None:
    message = json.loads(line)
    try:
        answer = json.loads(_post(line) or "{}")
    except (OSError, HTTPException, ValueError) as error:
        answer = {"error": str(error)}
    if "id" not in message or "method" not in message:
        return
    if "jsonrpc" not in answer:
        answer = {"jsonrpc": "2.0", "error": {"code": _INTERNAL_ERROR, "message": answer.get("error", "")}}
    with _writing:
        print(json.dumps(answer | {"id": message["id"]}), flush=True)


def _post(body: bytes) -> bytes:
    address = urlsplit(os.environ["PULSEBOARD_MCP_URL"])
    headers = {
        "Authorization": f"Bearer {os.environ['PULSEBOARD_API_KEY']}",
        "Content-Type": "application/json",
        "Accept": "application/json, text/event-stream",
    }
    board = HTTPConnection(address.netloc)
    try:
        board.request("POST", address.path, body, headers)
        return board.getresponse().read()
    finally:
        board.close()


if __name__ == "__main__":
    main()
