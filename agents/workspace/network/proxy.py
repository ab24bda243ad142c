"""The HTTP proxy that is a sandbox's only way to the network."""

import asyncio
from asyncio import StreamReader, StreamWriter
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import replace
from http import HTTPStatus
from urllib.parse import urlsplit

import h11

from agents.core.background import in_background
from agents.workspace.indexes import authority
from agents.workspace.network.dialling import Grant, PrivateAddress, Route, dial
from agents.workspace.network.relay import Headers, Peer, relay
from agents.workspace.sandbox.bridges import Loopback, Streams, splice
from agents.workspace.sandbox.traffic import HOW_TO_ASK, Traffic
from company.core.errors import Malformed
from company.core.hosts import Host


class Rules:
    """The proxy calls each of these in a thread of its own, so they may be slow."""

    def grant(self, host: Host, agent: str) -> Grant | None:
        """`agent` is the client's User-Agent."""
        raise NotImplementedError

    def record(self, host: Host, *, is_allowed: bool) -> None:
        """Called the first time that a host is reached, or refused."""


class _Refused(Exception):
    pass


class Proxy:
    def __init__(self, rules: Rules, traffic: Traffic, forwarded: Mapping[int, Host]) -> None:
        self.rules, self.traffic = rules, traffic
        #: Servers on the host's loopback interface that have the same port in the sandbox.
        self.forwarded = forwarded
        self._loopback: Loopback | None = None

    def open(self, loopback: Loopback) -> None:
        self._loopback = loopback

    async def serve(self, reader: StreamReader, writer: StreamWriter) -> None:
        client = Peer((reader, writer), h11.SERVER)
        try:
            request = await client.request()
            host = _host_of(request)
        except (h11.ProtocolError, Malformed, ValueError):
            await client.refuse(HTTPStatus.BAD_REQUEST, "This proxy takes CONNECT or an http address.")
            return
        try:
            await self._answer(client, request, host)
        except _Refused as refused:
            await client.refuse(HTTPStatus.FORBIDDEN, f"{refused} {HOW_TO_ASK}")
        except (OSError, EOFError, h11.ProtocolError) as error:
            cause = str(error) or "it did not answer in time"
            await client.refuse(HTTPStatus.BAD_GATEWAY, f"{host.label} cannot be reached: {cause}.")

    async def serve_port(self, port: int, reader: StreamReader, writer: StreamWriter) -> None:
        """For clients that never take loopback through a proxy, such as Go's, Java's and a database's."""
        with suppress(_Refused, h11.ProtocolError):
            route, grant = await self._connect(self.forwarded[port], "", is_tunnel=True)
            # Its handshake has begun by now, so the proxy cannot take that over.
            grant = replace(grant, logins=tuple(index for index in grant.logins if not index.is_tls))
            with closing(route.streams[1]):
                await _tunnel((reader, writer), route.streams, self.forwarded[port], grant)

    async def _answer(self, client: Peer, request: h11.Request, host: Host) -> None:
        is_tunnel = request.method == b"CONNECT"
        agent = dict(request.headers).get(b"user-agent", b"").decode("latin-1")
        if inside := await self._inside(host):
            route, grant = Route(inside), Grant()
        else:
            route, grant = await self._connect(host, agent, is_tunnel=is_tunnel)
        with closing(route.streams[1]):
            if is_tunnel:
                await client.receive()
                await client.send(h11.Response(status_code=200, reason="OK", headers=[]))
                if not grant.logins:
                    route.streams[1].write(client.http.trailing_data[0])
                await _tunnel(client.streams, route.streams, host, grant)
            else:
                await _forward(client, request, route, host, grant)

    async def _inside(self, host: Host) -> Streams | None:
        """A server of the agent's own comes before one on the host."""
        if host.is_loopback and self._loopback and host.port not in self.forwarded:
            with suppress(OSError):
                name = "localhost" if host.name.endswith("localhost") else host.name
                return await self._loopback.connect(name, host.port)
        return None

    async def _connect(self, host: Host, agent: str, *, is_tunnel: bool) -> tuple[Route, Grant]:
        grant = await asyncio.wrap_future(in_background(lambda: self.rules.grant(host, agent)))
        try:
            route = grant and await dial(host, grant, is_tunnel=is_tunnel)
        except PrivateAddress:
            route = None
        if self.traffic.add(host, is_allowed=bool(route)):
            await asyncio.wrap_future(in_background(lambda: self.rules.record(host, is_allowed=bool(route))))
        if route and grant:
            return route, grant
        why = "has a private address" if grant else "is not an allowed host"
        raise _Refused(f"The sandbox refused {host.label}, which {why}.")


def _host_of(request: h11.Request) -> Host:
    target, is_tunnel = request.target.decode(), request.method == b"CONNECT"
    # The answer to TRACE would show the password for the server's own proxy.
    if request.method.upper() == b"TRACE" or not (is_tunnel or target.lower().startswith("http://")):
        raise ValueError(target)
    host = Host.parse(target if is_tunnel else urlsplit(target).netloc.rpartition("@")[2])
    if host.is_wildcard:
        raise ValueError(target)
    return Host(host.name, host.port or (443 if is_tunnel else 80))


async def _forward(client: Peer, request: h11.Request, route: Route, host: Host, grant: Grant) -> None:
    address = urlsplit(request.target)
    path = (address.path or b"/") + b"?" * (b"?" in request.target) + address.query
    # A password that is meant for TLS is never sent in the clear.
    login = [] if any(each.is_tls for each in grant.logins) else _login(request, path, grant)
    target = path if route.proxy_headers is None else f"http://{host}".encode() + path
    own = [(b"Host", address.netloc.rpartition(b"@")[2]), *login, *(route.proxy_headers or [])]
    await relay(client, request, route.streams, target, own)


async def _tunnel(client: Streams, server: Streams, host: Host, grant: Grant) -> None:
    """Bytes pass unread, except to an index whose credentials must be added."""
    if not grant.logins:
        await splice(client, server)
        return
    if is_tls := grant.logins[0].is_tls:
        await client[1].start_tls(authority.server_context(host.name))
    peer = Peer(client, h11.SERVER)
    request = await peer.request()
    try:
        if is_tls:
            await server[1].start_tls(authority.client_context(grant.certificates), server_hostname=host.name)
    except OSError as error:
        await peer.refuse(HTTPStatus.BAD_GATEWAY, f"{host.label} cannot be reached: {error}.")
        return
    netloc = Host(host.name) if host.port == (443 if is_tls else 80) else host
    own = [(b"Host", str(netloc).encode()), *_login(request, request.target, grant)]
    await relay(peer, request, server, request.target, own)


def _login(request: h11.Request, path: bytes, grant: Grant) -> Headers:
    """Only for downloads from the index itself, and not in place of the command's own."""
    if request.method not in (b"GET", b"HEAD") or b"authorization" in dict(request.headers):
        return []
    fitting = sorted((x for x in grant.logins if x.holds(path.decode())), key=lambda index: -len(index.path))
    return [(b"Authorization", index.authorization.encode()) for index in fitting[:1]]
