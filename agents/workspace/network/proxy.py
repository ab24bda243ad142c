"""The HTTP proxy that is a sandbox's only way to the network."""

import asyncio
from asyncio import StreamReader, StreamWriter
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, closing, suppress
from http import HTTPStatus
from urllib.parse import urlsplit

import h11

from agents.core.background import in_background
from agents.workspace.indexes import authority
from agents.workspace.network.dialling import Grant, PrivateAddress, Route, dial
from agents.workspace.network.downloads import is_download
from agents.workspace.network.relay import CHUNK_BYTES, Headers, Peer, next_request, relay
from agents.workspace.network.tls import HANDSHAKE, TlsPeer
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
        async with _explaining_failure(client, host):
            await self._answer(client, request, host)

    async def serve_port(self, port: int, reader: StreamReader, writer: StreamWriter) -> None:
        """For clients that never take loopback through a proxy, such as Go's, Java's and a database's."""
        with suppress(_Refused, h11.ProtocolError):
            route, grant = await self._connect(self.forwarded[port], "", is_tunnel=True)
            with closing(route.streams[1]):
                await self._tunnel((reader, writer), b"", route.streams, self.forwarded[port], grant)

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
                await self._tunnel(client.streams, client.http.trailing_data[0], route.streams, host, grant)
            else:
                await self._forward(client, request, route, host, grant)

    async def _forward(
        self, client: Peer, request: h11.Request, route: Route, host: Host, grant: Grant
    ) -> None:
        address = urlsplit(request.target)
        path = (address.path or b"/") + b"?" * (b"?" in request.target) + address.query
        await self._require_granted(request, path, host, grant)
        target = path if route.proxy_headers is None else f"http://{host}".encode() + path
        own = [(b"Host", address.netloc.rpartition(b"@")[2]), *(route.proxy_headers or [])]
        own += _login(request, path, grant, is_tls=False)
        await relay(client, request, Peer(route.streams, h11.CLIENT), target, own)

    async def _tunnel(self, client: Streams, sent: bytes, server: Streams, host: Host, grant: Grant) -> None:
        """`sent` has been read from the client already. Where it can, the proxy passes bytes on unread."""
        if not grant.is_inspected:
            server[1].write(sent)
            await splice(client, server)
            return
        sent = sent or await client[0].read(CHUNK_BYTES)
        if sent.startswith(HANDSHAKE):
            peer: Peer = TlsPeer(client, authority.server_context(host.name), sent)
        else:
            (peer := Peer(client, h11.SERVER)).http.receive_data(sent)
        async with _explaining_failure(peer, host):
            await self._inspect(peer, Peer(server, h11.CLIENT), host, grant)
        peer.end()

    async def _inspect(self, client: Peer, server: Peer, host: Host, grant: Grant) -> None:
        """The proxy names the site itself, in TLS and in HTTP, so no other at the same address is reached."""
        request: h11.Request | None = await client.request()
        if is_tls := isinstance(client, TlsPeer):
            await server.streams[1].start_tls(
                authority.client_context(grant.trust), server_hostname=host.name
            )
        netloc = Host(host.name) if host.port == (443 if is_tls else 80) else host
        while request:
            await self._require_granted(request, request.target, host, grant)
            own = [(b"Host", str(netloc).encode()), *_login(request, request.target, grant, is_tls=is_tls)]
            await relay(client, request, server, request.target, own, keep_alive=True)
            request = await next_request(client, server)

    async def _require_granted(self, request: h11.Request, path: bytes, host: Host, grant: Grant) -> None:
        if grant.only_downloads and not is_download(request, path):
            await self._note(host, is_allowed=False)
            raise _Refused(
                f"The sandbox refused this request, since {host.label} is open only for downloads."
            )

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
        await self._note(host, is_allowed=bool(route))
        if route and grant:
            return route, grant
        why = "has a private address" if grant else "is not an allowed host"
        raise _Refused(f"The sandbox refused {host.label}, which {why}.")

    async def _note(self, host: Host, *, is_allowed: bool) -> None:
        if self.traffic.add(host, is_allowed=is_allowed):
            await asyncio.wrap_future(in_background(lambda: self.rules.record(host, is_allowed=is_allowed)))


@asynccontextmanager
async def _explaining_failure(client: Peer, host: Host) -> AsyncIterator[None]:
    try:
        yield
    except _Refused as refused:
        await client.refuse(HTTPStatus.FORBIDDEN, f"{refused} {HOW_TO_ASK}")
        await client.discard_body()
    except (OSError, EOFError, h11.ProtocolError) as error:
        cause = str(error) or "it did not answer in time"
        await client.refuse(HTTPStatus.BAD_GATEWAY, f"{host.label} cannot be reached: {cause}.")


def _host_of(request: h11.Request) -> Host:
    target, is_tunnel = request.target.decode(), request.method == b"CONNECT"
    # The answer to TRACE would show the password for the server's own proxy.
    if request.method.upper() == b"TRACE" or not (is_tunnel or target.lower().startswith("http://")):
        raise ValueError(target)
    host = Host.parse(target if is_tunnel else urlsplit(target).netloc.rpartition("@")[2])
    if host.is_wildcard:
        raise ValueError(target)
    return Host(host.name, host.port or (443 if is_tunnel else 80))


def _login(request: h11.Request, path: bytes, grant: Grant, *, is_tls: bool) -> Headers:
    """Only for downloads from the index itself, and not in place of the command's own."""
    if request.method not in (b"GET", b"HEAD") or b"authorization" in dict(request.headers):
        return []
    # A password that is meant for TLS is never sent in the clear.
    if not is_tls and any(index.is_tls for index in grant.logins):
        return []
    fitting = sorted((x for x in grant.logins if x.holds(path.decode())), key=lambda index: -len(index.path))
    return [(b"Authorization", index.authorization.encode()) for index in fitting[:1]]
