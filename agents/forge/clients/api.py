"""HTTP to a forge: conditional requests, pages, rate limits, and a token that goes to no other host."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from hashlib import sha256
from itertools import count
from typing import Any

import httpx
import orjson
from django.utils.http import parse_http_date_safe

from agents.core.cache import SizedCache
from agents.forge.clients.errors import ForgeError, RateLimited, Refused, Unavailable
from company.access.masking import REDACTED
from company.access.network import refuse_private
from company.core.http import retry_after_of, tls_context
from company.core.text import shorten, storable
from company.db.transactions import release_connection

SOCKET_SECONDS, RESPONSE_SECONDS = 20, 60
RESPONSE_BYTES, LOG_BYTES, CACHE_BYTES = 30 * 2**20, 2**18, 32 * 2**20
MOST_PAGES, REDIRECTS = 1000, 3
#: Roughly what a cached page takes besides its content.
_ENTRY_BYTES = 1000


@dataclass(frozen=True)
class _Page:
    content: bytes
    etag: str
    #: The query of the next page.
    next: str
    #: How many there are on all pages, where the forge says.
    total: int


#: For conditional requests. A restart costs one full response for each.
_cache = SizedCache[str, _Page](CACHE_BYTES)


class Api:
    def __init__(
        self, name: str, base: str, token: str, headers: Mapping[str, str], *, may_be_private: bool
    ) -> None:
        """`may_be_private` if the instance's owner named the address. It may then be behind a proxy too."""
        self.name, self.base = name, httpx.URL(f"{base}/")
        self._token, self._headers, self._may_be_private = token, headers, may_be_private
        self._client = httpx.Client(
            headers={"User-Agent": "Pulseboard"},
            timeout=SOCKET_SECONDS,
            verify=tls_context(),
            trust_env=may_be_private,
        )
        #: By the latest response: the time on the forge's clock, and how much of its rate limit is left.
        self.now, self.share_left = datetime.now(UTC), 1.0

    def close(self) -> None:
        self._client.close()

    def get(self, path: str, **query: Any) -> Any:
        return self._json(self._conditional(self._url(path, query)).content)

    def pages(self, path: str, size: Mapping[str, int], *, within: str = "", **query: Any) -> Iterator[Any]:
        """Every item of a list. `size` is the forge's parameter for it, and `within` the list's key."""
        url, seen = self._url(path, {**query, **size}), 0
        for number in count(1):
            page = self._conditional(url)
            found = self._json(page.content)
            items = (found[within] if within else found) or []
            if not page.next and len(items) >= max(size.values()):
                # A page after it could appear without changing its tag.
                _cache.discard(self._key(url))
            yield from items
            seen += len(items)
            if not (items and (page.next or seen < page.total)):
                return
            if number == MOST_PAGES:
                raise Refused(f"{self.name} lists more than {seen:,} of these, which is too many.")
            # Only the query of a link is used, since a forge behind a proxy may misname its own host.
            following = url.copy_set_param("page", number + 1)
            url = url.copy_with(query=page.next.encode()) if page.next else following

    def send(self, method: str, path: str, /, **body: Any) -> Any:
        _, content = self._request(method, self._url(path, {}), self._headers, body)
        return self._json(content) if content else None

    def log(self, path: str) -> str:
        """The end of a log that the API serves."""
        return _text(self._request("GET", self._url(path, {}), self._headers, tail=True)[1])

    def linked_log(self, address: str) -> str:
        """The end of what a CI status links to, if that is plain text. No token is sent."""
        try:
            response, content = self._request("GET", httpx.URL(address), {}, tail=True)
        except (ForgeError, httpx.InvalidURL):
            return ""
        return _text(content) if response.headers.get("Content-Type", "").startswith("text/plain") else ""

    def _url(self, path: str, query: Mapping[str, Any]) -> httpx.URL:
        given = {name: value for name, value in query.items() if value not in (None, "")}
        return httpx.URL(f"{self.base}{path}", params=given)

    def _key(self, url: httpx.URL) -> str:
        return sha256(f"{self._token} {url}".encode()).hexdigest()

    def _conditional(self, url: httpx.URL) -> _Page:
        known = _cache.get(key := self._key(url))
        condition = {"If-None-Match": known.etag} if known else {}
        response, content = self._request("GET", url, {**self._headers, **condition})
        following = response.links.get("next", {}).get("url", "").partition("?")[2]
        if known and response.status_code == 304:
            page = replace(known, next=following or known.next)
        else:
            total = int(_number(response, "X-Total-Count") or 0)
            page = _Page(content, response.headers.get("ETag", ""), following, total)
        if page.etag:
            _cache.put(key, page, len(page.content) + _ENTRY_BYTES)
        else:
            _cache.discard(key)
        return page

    def _request(
        self, method: str, url: httpx.URL, headers: Mapping[str, str], body: Any = None, *, tail: bool = False
    ) -> tuple[httpx.Response, bytes]:
        for _ in range(REDIRECTS + 1):
            is_own = _origin(url) == _origin(self.base)
            response, content = self._exchange(method, url, headers if is_own else {}, body, is_own, tail)
            if not response.has_redirect_location:
                if is_own:
                    self._note_limits(response)
                self._require_success(response, content)
                return response, content
            url = url.join(response.headers["Location"])
            # Logs are kept on other hosts. Anything else there is not the forge's answer.
            stays = _origin(url) == _origin(self.base) and (method == "GET" or response.status_code >= 307)
            if not (stays or tail):
                break
        raise Refused(f"{self.name} redirects to {url.copy_with(query=None)}. Use that address.")

    def _exchange(
        self, method: str, url: httpx.URL, headers: Mapping[str, str], body: Any, is_own: bool, tail: bool
    ) -> tuple[httpx.Response, bytes]:
        release_connection()
        guard = {} if is_own and self._may_be_private else {"trace": _refuse_private_peer}
        content, deadline = bytearray(), time.monotonic() + RESPONSE_SECONDS
        request = partial(self._client.stream, method, url, headers=headers, json=body, extensions=guard)
        try:
            with request() as response:
                for chunk in response.iter_bytes():
                    content += chunk
                    if tail:
                        del content[:-LOG_BYTES]
                    if len(content) > RESPONSE_BYTES or time.monotonic() > deadline:
                        raise Unavailable(f"{self.name} sends an answer that is too large or too slow.")
        except (httpx.HTTPError, OSError, UnicodeError) as error:
            cause = self._safe(str(error) or type(error).__name__)
            raise Unavailable(f"{self.name} cannot be reached at {url.host}: {cause}") from None
        return response, bytes(content)

    def _note_limits(self, response: httpx.Response) -> None:
        if date := parse_http_date_safe(response.headers.get("Date", "")):
            self.now = datetime.fromtimestamp(date, UTC)
        limit, left = _limit(response, "Limit"), _limit(response, "Remaining")
        if limit and left is not None:
            self.share_left = left / limit

    def _require_success(self, response: httpx.Response, content: bytes) -> None:
        status = response.status_code
        if response.is_success or status == 304:
            return
        said = self._safe(_message_in(content) or response.reason_phrase).rstrip(".")
        message = f"{self.name} answered {status}: {said}."
        pause, is_used_up = retry_after_of(response.headers), _limit(response, "Remaining") == 0
        if status == 429 or (status == 403 and (pause or is_used_up or "rate limit" in said.lower())):
            if pause is None and is_used_up and (reset := _limit(response, "Reset")):
                pause = reset - self.now.timestamp()
            raise RateLimited(message, pause)
        raise (Unavailable if status >= 500 or status == 408 else Refused)(message, status)

    def _json(self, content: bytes) -> Any:
        try:
            return orjson.loads(content)
        except orjson.JSONDecodeError:
            raise Unavailable(f"{self.base} does not answer as the API of {self.name} does.") from None

    def _safe(self, text: str) -> str:
        return shorten(" ".join(storable(text).replace(self._token, REDACTED).split()), 300)


def _origin(url: httpx.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port


def _refuse_private_peer(event: str, facts: dict[str, Any]) -> None:
    if event == "connection.connect_tcp.complete":
        stream = facts["return_value"]
        try:
            refuse_private(stream.get_extra_info("server_addr")[0])
        except PermissionError:
            stream.close()
            raise


def _number(response: httpx.Response, header: str) -> float | None:
    value = response.headers.get(header, "")
    return float(value) if value.isascii() and value.isdigit() and len(value) < 15 else None


def _limit(response: httpx.Response, name: str) -> float | None:
    """GitHub's headers start with X-, and GitLab's do not."""
    found = _number(response, f"X-RateLimit-{name}")
    return _number(response, f"RateLimit-{name}") if found is None else found


def _message_in(content: bytes) -> str:
    try:
        said = orjson.loads(content)
        parts = [said.get("message") or said.get("error_description") or said.get("error") or ""]
        parts += [
            each.get("message", "") if isinstance(each, dict) else each for each in said.get("errors") or ()
        ]
    except (ValueError, AttributeError, TypeError):
        return ""
    return "; ".join(
        " ".join(map(str, each)) if isinstance(each, list) else str(each) for each in parts if each
    )


def _text(content: bytes) -> str:
    return content.decode(errors="replace")
