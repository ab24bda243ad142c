"""Hosts as people list them for a sandbox: `host`, `host:port` or `*.domain`."""

import ipaddress
import re
import socket
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from company.core.errors import Malformed
from company.core.text import shorten

_ENTRY = re.compile(
    r"(?P<star>\*\.)?(?:\[(?P<six>[0-9a-f:.]+)\]|(?P<name>[^:/@\[\]]+))(?::(?P<port>[0-9]{1,5}))?"
)
_NAME = re.compile(r"[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*")
#: No name under these is ever public.
_PRIVATE_DOMAINS = (".localhost", ".local", ".internal", ".lan", ".home.arpa")
_WEB_PORTS = (80, 443)


class Host(NamedTuple):
    #: In ASCII and lower case. An address is in its usual form, and a wildcard starts with `*.`.
    name: str
    #: Zero stands for any.
    port: int = 0

    @classmethod
    def parse(cls, text: str, field: str = "host") -> "Host":
        if found := _ENTRY.fullmatch(text.strip().lower()):
            port = int(found["port"] or 0)
            with suppress(ValueError):
                name = str(ipaddress.IPv6Address(found["six"])) if found["six"] else _usual(found["name"])
                is_domain = "." in name and not _address(name)
                if (is_domain or not found["star"]) and (0 < port < 2**16 or not found["port"]):
                    return cls((found["star"] or "") + name, port)
        forms = "example.com, example.com:8443 or *.example.com"
        raise Malformed(f"{field} cannot have “{shorten(text, 80)}”. Write a host as {forms}.", field=field)

    def __str__(self) -> str:
        name = f"[{self.name}]" if ":" in self.name else self.name
        return f"{name}:{self.port}" if self.port else name

    def covers(self, other: "Host") -> bool:
        is_named = other.name.endswith(self.name[1:]) if self.is_wildcard else other.name == self.name
        return is_named and self.port in (0, other.port)

    def is_among(self, entries: Iterable[str]) -> bool:
        return any(Host.parse(entry).covers(self) for entry in entries)

    @property
    def label(self) -> str:
        """As a person would list it. A private server may have other services, so it keeps its port."""
        return str(Host(self.name) if self.port in _WEB_PORTS and not self.looks_private else self)

    @property
    def is_wildcard(self) -> bool:
        return self.name.startswith("*.")

    @property
    def is_loopback(self) -> bool:
        address = _address(self.name)
        return address.is_loopback if address else f".{self.name}".endswith(".localhost")

    @property
    def looks_private(self) -> bool:
        """Whether that is plain without looking the name up."""
        if _address(self.name):
            return not is_global(self.name)
        return "." not in self.name or self.name.endswith(_PRIVATE_DOMAINS)


def is_global(address: str) -> bool:
    parsed = ipaddress.ip_address(address)
    return (getattr(parsed, "ipv4_mapped", None) or parsed).is_global


def _usual(name: str) -> str:
    name = name.removesuffix(".").encode("idna").decode()
    if len(name) > 253 or not _NAME.fullmatch(name):
        raise ValueError(name)
    # Resolvers take 127.1 and 0x7f000001 for addresses too.
    with suppress(OSError):
        return socket.inet_ntoa(socket.inet_aton(name))
    return name


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None
