"""HTTP to a forge: conditional requests, pages, rate limits, and a token that goes to no other host."""

import threading
import time
from collections import OrderedDict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache, partial
from hashlib import sha256
from itertools import count
from ssl import SSLContext
from typing import Any

import httpx
import orjson
from django.utils.http import parse_http_date_safe

from company.access.network import refuse_private
from company.access.vault import REDACTED
from company.core.errors import AgainstRule
from company.core.text import shorten, storable
from company.db.transactions import release_connection

SOCKET_SECONDS, ANSWER_SECONDS = 20, 60
ANSWER_BYTES, LOG_BYTES, CACHE_BYTES = 30 * 2**20, 2**18, 32 * 2**20
MOST_PAGES, REDIRECTS = 1000, 3
#: GitHub asks for a minute's pause where it names no time. Its limits, the longest, last an hour.
SHORTEST_PAUSE, DEFAULT_PAUSE, LONGEST_PAUSE = 1, 60, 3600


class ForgeError(AgainstRule):
    code = "forge_failed"

    def __init__(self, message: str, http_status: int = 0) -> None:
        super().__init__(message)
        self.http_status = http_status


class Refused(ForgeError):
    """The forge has said no, and asking again would not change that."""


class Unavailable(ForgeError):
    """It may work later. A write may or may not have happened."""


class RateLimited(Unavailable):
    def __init__(self, message: str, seconds: float) -> None:
        super().__init__(message)
        self.seconds = min(max(seconds, SHORTEST_PAUSE), LONGEST_PAUSE)


@dataclass(frozen=True)
class _Answer:
    content: bytes
    etag: str
    #: The query of the next page.
    next: str
    #: How many there are on all pages, where the forge says.
    total: int


class _Cache:
    """The latest answers, for conditional requests. A restart costs one full answer for each."""

    def __init__(self) -> None:
        self._answers: OrderedDict[str, _Answer] = OrderedDict()
        self._bytes, self._lock = 0, threading.Lock()

    def take(self, key: str) -> _Answer | None:
        with self._lock:
            answer = self._answers.pop(key, None)
            self._bytes -= self._size(answer)
            return answer

    def put(self, key: str, answer: _Answer) -> None:
        with self._lock:
            self._bytes += self._size(answer) - self._size(self._answers.get(key))
            self._answers[key] = answer
            while self._bytes > CACHE_BYTES:
                self._bytes -= self._size(self._answers.popitem(last=False)[1])

    @staticmethod
    def _size(answer: _Answer | None) -> int:
        return len(answer.content) + 1000 if answer else 0


_cache = _Cache()


class Api:
    def __init__(
        self, name: str, base: str, token: str, headers: Mapping[str, str], *, is_hosts: bool
    ) -> None:
        """`is_hosts`: the instance's owner named the address, so it may be private or behind a proxy."""
        self.name, self.base = name, httpx.URL(f"{base}/")
        self._token, self._headers, self._is_hosts = token, headers, is_hosts
        self._client = httpx.Client(
            headers={"User-Agent": "Pulseboard"}, timeout=SOCKET_SECONDS, verify=_tls(), trust_env=is_hosts
        )
        #: By the latest answer: the time on the forge's clock, and how much of its rate limit is left.
        self.now, self.share_left = datetime.now(UTC), 1.0

    def close(self) -> None:
        self._client.close()

    def get(self, path: str, **query: Any) -> Any:
        return self._json(self._conditional(self._url(path, query)).content)

    def pages(self, path: str, size: Mapping[str, int], *, within: str = "", **query: Any) -> Iterator[Any]:
        """Every item of a list. `size` is the forge's parameter for it, and `within` the list's key."""
        url, seen = self._url(path, {**query, **size}), 0
        for page in count(1):
            answer = self._conditional(url)
            found = self._json(answer.content)
            items = (found[within] if within else found) or []
            if not answer.next and len(items) >= max(size.values()):
                # A page after it could appear without changing its tag.
                _cache.take(self._key(url))
            yield from items
            seen += len(items)
            if not (items and (answer.next or seen < answer.total)):
                return
            if page == MOST_PAGES:
                raise Refused(f"{self.name} lists more than {seen:,} of these, which is too many.")
            # Only the query of a link is used, since a forge behind a proxy may misname its own host.
            following = url.copy_set_param("page", page + 1)
            url = url.copy_with(query=answer.next.encode()) if answer.next else following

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

    def _conditional(self, url: httpx.URL) -> _Answer:
        known = _cache.take(self._key(url))
        condition = {"If-None-Match": known.etag} if known else {}
        response, content = self._request("GET", url, {**self._headers, **condition})
        following = response.links.get("next", {}).get("url", "").partition("?")[2]
        if known and response.status_code == 304:
            answer = replace(known, next=following or known.next)
        else:
            total = int(_number(response, "X-Total-Count") or 0)
            answer = _Answer(content, response.headers.get("ETag", ""), following, total)
        if answer.etag:
            _cache.put(self._key(url), answer)
        return answer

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
        guard = {} if is_own and self._is_hosts else {"trace": _refuse_private_peer}
        content, deadline = bytearray(), time.monotonic() + ANSWER_SECONDS
        request = partial(self._client.stream, method, url, headers=headers, json=body, extensions=guard)
        try:
            with request() as response:
                for chunk in response.iter_bytes():
                    content += chunk
                    if tail:
                        del content[:-LOG_BYTES]
                    if len(content) > ANSWER_BYTES or time.monotonic() > deadline:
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
        pause, is_used_up = _number(response, "Retry-After"), _limit(response, "Remaining") == 0
        if status == 429 or (status == 403 and (pause or is_used_up or "rate limit" in said.lower())):
            if pause is None and is_used_up and (reset := _limit(response, "Reset")):
                pause = reset - self.now.timestamp()
            raise RateLimited(message, DEFAULT_PAUSE if pause is None else pause)
        raise (Unavailable if status >= 500 or status == 408 else Refused)(message, status)

    def _json(self, content: bytes) -> Any:
        try:
            return orjson.loads(content)
        except orjson.JSONDecodeError:
            raise Unavailable(f"{self.base} does not answer as the API of {self.name} does.") from None

    def _safe(self, text: str) -> str:
        return shorten(" ".join(storable(text).replace(self._token, REDACTED).split()), 300)


@cache
def _tls() -> SSLContext:
    return httpx.create_ssl_context()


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
