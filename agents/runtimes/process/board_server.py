"""The board's API and the gateway, served to a sandbox by the worker that runs it.

So a program needs no way to the web server, and its streams take none of that server's threads.
"""

import asyncio
import io
import socket
from asyncio import StreamReader, StreamWriter
from collections.abc import Coroutine
from contextlib import closing, suppress
from functools import cache, partial
from typing import Any
from urllib.parse import unquote

from aiohttp import web
from django.core.handlers.wsgi import WSGIHandler

from agents.core.background import in_background
from agents.workspace.sandbox.bridges import splice
from company.db.lending import borrowed_connection

#: Above the limit of every endpoint, each of which has its own.
BODY_BYTES = 40 * 2**20


async def serve(extra: dict[str, Any], reader: StreamReader, writer: StreamWriter) -> None:
    """`extra` is added to the WSGI environment of each request."""
    ours, theirs = socket.socketpair()
    server = web.Server(
        partial(_answer, extra), request_factory=_request, access_log=None, auto_decompress=False
    )
    await asyncio.get_running_loop().connect_accepted_socket(server, theirs)
    await splice((reader, writer), await asyncio.open_connection(sock=ours))


def _request(*parts: Any) -> web.BaseRequest:
    return web.BaseRequest(*parts, asyncio.get_running_loop(), client_max_size=BODY_BYTES)  # type: ignore[call-arg,misc]


async def _answer(extra: dict[str, Any], request: web.BaseRequest) -> web.StreamResponse:
    path = unquote(request.rel_url.raw_path, "latin-1")
    if not path.startswith("/api/"):
        return web.json_response({"error": "Only the board's API is served here, under /api."}, status=404)
    if request.headers.get("Expect", "").lower() == "100-continue":
        await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
    environ, loop = _environ(request, path, await request.read()) | extra, asyncio.get_running_loop()
    response = web.StreamResponse()

    def on_loop(step: Coroutine[Any, Any, object]) -> None:
        asyncio.run_coroutine_threadsafe(step, loop).result()

    def start_response(status: str, headers: list[tuple[str, str]], *_: object) -> Any:
        response.set_status(int(status[:3]))
        response.headers.extend(headers)

    async def write(piece: bytes) -> None:
        await response.prepare(request)
        if request.method != "HEAD":
            await response.write(piece)

    def answer() -> None:
        with borrowed_connection():
            body = _django()(environ, start_response)
        with closing(body), suppress(ConnectionError):
            for piece in body:
                on_loop(write(piece))

    await asyncio.wrap_future(in_background(answer))
    return response


def _environ(request: web.BaseRequest, path: str, body: bytes) -> dict[str, Any]:
    headers = {f"HTTP_{name.upper().replace('-', '_')}": value for name, value in request.headers.items()}
    headers.pop("HTTP_TRANSFER_ENCODING", None)
    return headers | {
        "REQUEST_METHOD": request.method,
        "PATH_INFO": path,
        "QUERY_STRING": request.rel_url.raw_query_string,
        "CONTENT_TYPE": request.headers.get("Content-Type", ""),
        "CONTENT_LENGTH": str(len(body)),
        "SERVER_NAME": "127.0.0.1",
        "SERVER_PORT": "80",
        "REMOTE_ADDR": "127.0.0.1",
        # Read only behind a TLS proxy, where a plain request would be sent on to the public address.
        "HTTP_X_FORWARDED_PROTO": "https",
        "wsgi.url_scheme": "http",
        "wsgi.input": io.BytesIO(body),
    }


_django = cache(WSGIHandler)
