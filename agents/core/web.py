"""Fetching a public web page, and its text."""

import mimetypes
import time
from email.message import Message
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from agents.core.background import Stopped, in_background, wait_for
from agents.core.process import ON_REQUEST, Poll
from company.access.policy import Paused
from company.core.errors import AgainstRule, Forbidden, Malformed, TooLarge

if TYPE_CHECKING:
    from requests import Response

PAGE_BYTES = 10 * 2**20
SECONDS = 30
#: For connecting, and for each read.
SOCKET_SECONDS = 10
REDIRECTS = 5
# Browsers refuse these, since an ordinary code such as a+AGE- can pass for one.
_LIKE_ASCII = ("utf-7", "hz")
_TOO_SLOW = "The page was still loading when its time ran out."


def fetch(url: str, should_stop: Poll) -> tuple[bytes, str]:
    """The body and its type. In a thread, since a byte now and then can outlast every socket timeout."""
    deadline = time.monotonic() + SECONDS
    try:
        return wait_for(in_background(lambda: _download(url, deadline)), SECONDS, should_stop)
    except Stopped:
        raise Paused(f"The page was not read, because {ON_REQUEST}.") from None
    except TimeoutError:
        raise AgainstRule(_TOO_SLOW) from None


def file_name(url: str, content_type: str) -> str:
    """Its end says which kind of Office file the body is."""
    path = PurePosixPath(urlsplit(url).path)
    suffix = mimetypes.guess_extension(content_type.partition(";")[0].strip())
    is_vague = suffix in (None, ".bin", ".zip")
    return path.name if is_vague else f"{path.stem or 'page'}{suffix}"


def _download(url: str, deadline: float) -> tuple[bytes, str]:
    """The guard connects to the very address that it has checked, at every redirect."""
    from requests import RequestException
    from requests_hardened import Config, HTTPSession
    from requests_hardened.ip_filter import InvalidIPAddress
    from urllib3.exceptions import HTTPError

    if not url.lower().startswith(("http://", "https://")):
        raise Malformed("url must start with http:// or https://.")
    config = Config(
        ip_filter_enable=True,
        ip_filter_allow_loopback_ips=False,
        never_redirect=False,
        default_timeout=(SOCKET_SECONDS, SOCKET_SECONDS),
        user_agent_override="Mozilla/5.0 (compatible; Pulseboard)",
    )
    try:
        with HTTPSession(config) as session:
            # The server's .netrc and proxies are not the agent's.
            session.trust_env, session.max_redirects = False, REDIRECTS
            with session.get(url, stream=True, hooks={"response": _drop_redirects_body}) as response:
                if not response.ok:
                    raise AgainstRule(f"The site answered with status {response.status_code}.")
                return _body_of(response, deadline), response.headers.get("Content-Type", "")
    except InvalidIPAddress:
        raise Forbidden("That address is on a private network, or redirects to one.") from None
    except (RequestException, HTTPError, ValueError) as error:
        raise AgainstRule(f"The page cannot be fetched: {str(error)[:300]}") from None


def _drop_redirects_body(response: "Response", **_: Any) -> None:
    """Requests would read it whole, however long it is."""
    if response.is_redirect:
        response.close()


def _body_of(response: "Response", deadline: float) -> bytes:
    body = bytearray()
    while chunk := response.raw.read1(2**17, decode_content=True):
        body += chunk
        if len(body) > PAGE_BYTES:
            raise TooLarge(f"The page is over {PAGE_BYTES // 2**20} MB.")
        if time.monotonic() > deadline:
            raise AgainstRule(_TOO_SLOW)
    return bytes(body)


def text_of(body: bytes, content_type: str) -> str:
    header = Message()
    header["Content-Type"] = content_type
    if (encoding := header.get_content_charset() or _detect(body)) is None:
        raise Malformed(
            f"The page is {header.get_content_type()}, which is not text, a picture or a document."
        )
    try:
        text = body.decode(encoding, errors="replace").removeprefix("\ufeff")
    except (LookupError, ValueError):
        raise Malformed("The page names a character set that does not exist.") from None
    return _without_markup(text) if "html" in header.get_content_subtype() else text


def _detect(body: bytes) -> str | None:
    """As a browser does: by the page's own declaration, or else by its bytes."""
    import chardet

    guess = chardet.detect(body, max_bytes=PAGE_BYTES, prefer_superset=True, exclude_encodings=_LIKE_ASCII)
    return guess["encoding"]


def _without_markup(html: str) -> str:
    from inscriptis import get_text
    from inscriptis.css_profiles import CSS_PROFILES
    from inscriptis.model.config import ParserConfig

    return str(get_text(html, ParserConfig(css=CSS_PROFILES["strict"], display_links=True))).strip()
