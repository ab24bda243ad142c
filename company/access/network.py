"""Which addresses the server may be told to call."""

import errno
import socket
from collections.abc import Iterable
from urllib.parse import urlsplit

from company.access.actor import Actor
from company.core.address import require_valid_port
from company.core.errors import Malformed
from company.core.hosts import Host, is_global
from company.core.text import clean_line
from company.db.unlocked import unlocked


def clean_url(actor: Actor, field: str, url: str) -> str:
    """An http(s) address. Only the instance's owner may name one on a private network."""
    url = clean_line(field, url, limit=2000)
    require_valid_port(field, url)
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise Malformed(f"{field} must be an http or https address.", field=field)
    if not actor.is_host and not unlocked(is_public, url):
        actor.require_host(f"set {field} to a private or unknown address")
    return url


def clean_tls_url(actor: Actor, field: str, url: str) -> str:
    """As `clean_url`, for a client that cannot check the address that it dials.

    A name can be pointed at a private server after it was checked, but that server has no certificate for it.
    """
    url = clean_url(actor, field, url)
    if urlsplit(url).scheme != "https":
        actor.require_host(f"set {field} to an address that is not https")
    return url


def is_public(url: str) -> bool:
    addresses = addresses_of(urlsplit(url).hostname or "")
    return bool(addresses) and all(map(is_global, addresses))


def private_among(hosts: Iterable[Host]) -> list[Host]:
    """A name that has no address yet counts as public, and the sandbox's proxy holds it to that."""
    return [
        host
        for host in hosts
        if host.looks_private or not all(map(is_global, addresses_of(host.name.removeprefix("*."))))
    ]


def addresses_of(name: str) -> list[str]:
    try:
        return [str(address[0]) for *_, address in socket.getaddrinfo(name, None, type=socket.SOCK_STREAM)]
    except (OSError, UnicodeError):
        return []


def refuse_private(peer: str) -> None:
    """For the very address that is dialled: a name may point elsewhere than when it was saved."""
    if not is_global(peer):
        raise PermissionError(errno.EACCES, "only the instance's owner may name a private address")
