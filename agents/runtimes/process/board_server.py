"""The board's API and the gateway, served to a sandbox by the worker that runs it.

So a program needs no way to the web server, and its streams take none of that server's threads.
"""

import asyncio
import io
import socket
from asyncio import StreamReader, StreamWriter
from contextlib import closing, nullcontext, suppress
from functools import cache, partial
from typing import Any
from urllib.parse import unquote

from aiohttp import web
from django.core.handlers.wsgi import WSGIHandler, WSGIRequest

from agents.core.background import in_background
from agents.workspace.sandbox.bridges import splice
from company.db.lending import borrowed_connection

#: Above the limit of every endpoint, each of which has its own.
BODY_BYTES = 40 * 2**20
#: Requests over this size take turns, so that a program cannot fill the worker's memory.
LARGE_BYTES, LARGE_AT_ONCE = 2**20, 8


class BoardServer:
    def __init__(self, variables: dict[str, Any]) -> None:
        #: Added to the WSGI environment of each request.
        self._variables = variables
        self._large = asyncio.Semaphore(LARGE_AT_ONCE)

    async def serve(self, reader: StreamReader, writer: StreamWriter) -> None:
        # aiohttp needs a socket of its own.
        ours, theirs = socket.socketpair()
        server = web.Server(self._answer, access_log=None, auto_decompress=False)
        await asyncio.get_running_loop().connect_accepted_socket(server, theirs)
        await splice((reader, writer), await asyncio.open_connection(sock=ours))

    async def _answer(self, request: web.BaseRequest) -> web.StreamResponse:
        path = unquote(request.rel_url.raw_path, "latin-1")
        if not path.startswith("/api/"):
            return web.json_response(
                {"error": "Only the board's API is served here, under /api."}, status=404
            )
        is_large = request.body_exists and (request.content_length or BODY_BYTES) > LARGE_BYTES
        async with self._large if is_large else nullcontext():
            if request.headers.get("Expect", "").lower() == "100-continue":
                await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
            body = await request.clone(client_max_size=BODY_BYTES).read()
            environ = _environ(request, path, body) | self._variables
            respond = partial(_respond, request, environ, asyncio.get_running_loop())
            return await asyncio.wrap_future(in_background(respond))


def _respond(
    request: web.BaseRequest, environ: dict[str, Any], loop: asyncio.AbstractEventLoop
) -> web.StreamResponse:
    """Runs in a thread of its own, and writes through the event loop."""
    response = web.StreamResponse()

    def start_response(status: str, headers: list[tuple[str, str]], *_: object) -> Any:
        response.set_status(int(status[:3]))
        response.headers.extend(headers)

    async def write(piece: bytes) -> None:
        await response.prepare(request)
        if request.method != "HEAD":
            await response.write(piece)

    with borrowed_connection():
        body = _django()(environ, start_response)
    with closing(body), suppress(ConnectionError):
        for piece in body:
            asyncio.run_coroutine_threadsafe(write(piece), loop).result()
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
        "wsgi.url_scheme": "http",
        "wsgi.input": io.BytesIO(body),
    }


class _LocalRequest(WSGIRequest):
    def is_secure(self) -> bool:
        """It never leaves the machine. Behind a TLS proxy it would be redirected to the public address."""
        return True


@cache
def _django() -> WSGIHandler:
    handler = WSGIHandler()
    handler.request_class = _LocalRequest
    return handler
