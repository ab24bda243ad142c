"""Where the web server can be reached, and reading the addresses of others."""

import re
from urllib.parse import SplitResult, urlsplit

from django.conf import settings

from company.core.disk import write_atomically
from company.core.errors import Malformed

DEFAULT_HOST, DEFAULT_PORT = "127.0.0.1", 8700
_EVERYWHERE = {"0.0.0.0": "127.0.0.1", "::": "::1"}
_PORT = re.compile(r"[^/]*://[^/?#]*:0*([0-9]+)(?:[/?#]|$)")


def server_url() -> str:
    """PULSEBOARD_URL, or else where this home's server last listened. It has no trailing slash."""
    if settings.PUBLIC_URL:
        return settings.PUBLIC_URL
    try:
        return (settings.HOME / "address").read_text()
    except FileNotFoundError:
        return _url(DEFAULT_HOST, DEFAULT_PORT)


def record_address(host: str, port: int) -> None:
    write_atomically(settings.HOME / "address", _url(_EVERYWHERE.get(host, host), port).encode())


def _url(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def require_valid_port(field: str, url: str) -> None:
    """Some clients take a larger number modulo 65,536, and so call a port that nobody named."""
    if (port := _PORT.match(url)) and not 1 <= int(port[1][:6]) <= 65535:
        raise Malformed(f"{field} must have a port from 1 to 65535.", field=field)


def split_git_url(url: str) -> SplitResult:
    """Also takes the short form for SSH, git@host:path."""
    return urlsplit(url if "://" in url else f"ssh://{url.replace(':', '/', 1)}")
