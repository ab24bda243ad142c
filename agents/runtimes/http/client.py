"""The HTTP client that all calls to http agents share. It lives on the loop of `agents.core.background`."""

import atexit
import socket
from functools import cache

import aiohttp

from agents.core.background import on_event_loop
from agents.llm.errors import CallError, ErrorKind, kind_of_status
from company.access.network import refuse_private
from company.core.http import retry_after_of

KEPT_BYTES = 4000
CONNECT_SECONDS = 10


async def post(url: str, body: bytes, headers: dict[str, str], *, may_be_private: bool) -> str:
    """Wait for the whole answer, and return its status and start. Raises `CallError` unless it is a 2xx."""
    kept = b""
    try:
        async with _session(may_be_private).post(
            url, data=body, headers=headers, allow_redirects=False
        ) as response:
            async for chunk in response.content.iter_any():
                kept += chunk[: KEPT_BYTES - len(kept)]
    except aiohttp.ClientError as error:
        # Some of these errors quote the address, whose path may be a secret.
        cause = error if isinstance(error, aiohttp.ClientConnectorError) else type(error).__name__
        raise CallError(ErrorKind.TRANSIENT, f"The call did not get through: {cause}") from None
    status = response.status
    said = f"It answered {status}. {kept.decode(errors='replace')}".strip()
    if 200 <= status < 300:
        return said
    raise CallError(kind_of_status(status), said[:600], retry_after=retry_after_of(response.headers) or 0)


@cache
def _session(may_be_private: bool) -> aiohttp.ClientSession:
    session = aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, socket_factory=None if may_be_private else _public_socket),
        timeout=aiohttp.ClientTimeout(total=None, sock_connect=CONNECT_SECONDS),
        # Companies share the client, so it must remember nothing of one call for the next.
        cookie_jar=aiohttp.DummyCookieJar(),
        auto_decompress=False,
        headers={"User-Agent": "Pulseboard", "Accept-Encoding": "identity"},
    )
    atexit.register(lambda: on_event_loop(session.close()).result(timeout=5))
    return session


def _public_socket(found: aiohttp.AddrInfoType) -> socket.socket:
    family, kind, protocol, _, address = found
    refuse_private(address[0])
    return socket.socket(family, kind, protocol)
