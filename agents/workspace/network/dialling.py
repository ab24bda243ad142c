"""Connecting to a host that a command may reach, directly or through the server's own proxy."""

import asyncio
from dataclasses import dataclass, field
from urllib.parse import SplitResult, unquote, urlsplit
from urllib.request import getproxies_environment, proxy_bypass_environment  # type: ignore[attr-defined]

from agents.core.background import in_background
from agents.workspace.indexes.config import Config, Index, Trust, basic
from agents.workspace.sandbox.bridges import Streams
from company.access.network import addresses_of
from company.core.hosts import Host, is_global

#: For each of a name's addresses.
CONNECT_SECONDS = 10


class PrivateAddress(Exception):
    pass


@dataclass(frozen=True)
class Grant:
    """Leave to reach one host."""

    may_be_private: bool = False
    only_downloads: bool = False
    #: The indexes on it whose credentials the proxy adds.
    logins: tuple[Index, ...] = ()
    #: Whom the proxy trusts for it, where it reads the requests.
    trust: Trust = field(default_factory=Trust)

    @property
    def is_inspected(self) -> bool:
        return self.only_downloads or bool(self.logins)


def grant_for_index(host: Host, config: Config, *, may_be_private: bool) -> Grant | None:
    if not (indexes := [index for index in config.indexes if index.host == host]):
        return None
    logins = tuple(index for index in indexes if index.authorization)
    return Grant(may_be_private, logins=logins, trust=config.trust_for(host))


@dataclass(frozen=True)
class Route:
    streams: Streams
    #: Set if the streams lead to the server's own proxy, which takes a plain request with these headers.
    proxy_headers: list[tuple[bytes, bytes]] | None = None


async def dial(host: Host, grant: Grant, *, is_tunnel: bool) -> Route:
    """Connects to an address that it has checked, since a second look-up might give another."""
    addresses = await asyncio.wrap_future(in_background(lambda: addresses_of(host.name)))
    if not grant.may_be_private and (host.looks_private or not all(map(is_global, addresses))):
        raise PrivateAddress
    if upstream := _upstream_for(host, "https" if is_tunnel else "http"):
        async with asyncio.timeout(3 * CONNECT_SECONDS):
            return await _through(upstream, host, is_tunnel=is_tunnel)
    failure = OSError("its name has no address")
    for address in addresses:
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                return Route(await asyncio.open_connection(address, host.port))
        except OSError as error:
            failure = error
    raise failure


def _upstream_for(host: Host, scheme: str) -> SplitResult | None:
    proxies = getproxies_environment()
    address = proxies.get(scheme) or proxies.get("all")
    if not address or host.is_loopback or proxy_bypass_environment(str(host), proxies):
        return None
    return urlsplit(address if "://" in address else f"http://{address}")


async def _through(proxy: SplitResult, host: Host, *, is_tunnel: bool) -> Route:
    if proxy.scheme not in ("http", "https"):
        raise OSError("the server's own proxy is not an HTTP proxy")
    is_tls, login = (
        proxy.scheme == "https",
        basic(unquote(proxy.username or ""), unquote(proxy.password or "")),
    )
    headers = [(b"Proxy-Authorization", login.encode())] if proxy.username else []
    reader, writer = await asyncio.open_connection(
        proxy.hostname, proxy.port or (443 if is_tls else 80), ssl=is_tls
    )
    if not is_tunnel:
        return Route((reader, writer), headers)
    try:
        lines = [f"CONNECT {host} HTTP/1.1\r\nHost: {host}".encode(), *map(b": ".join, headers)]
        writer.write(b"\r\n".join(lines) + b"\r\n\r\n")
        status = (await reader.readuntil(b"\r\n\r\n"))[9:12].decode(errors="replace")
        if not status.startswith("2"):
            raise OSError(f"the server's own proxy answered {status}")
    except BaseException:
        writer.close()
        raise
    return Route((reader, writer))
