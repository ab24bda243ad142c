"""Live pages. An open tab polls its own address, and is redrawn if its company has changed.

Nobody waits for a redraw, so a company's redraws together get only a small share of the processor.
"""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from hashlib import sha256

from django.core.cache import cache
from django.http import HttpRequest
from django.utils import timezone
from django.utils.safestring import SafeString

#: Relative times and the health of workers change without a write.
STALE_SECONDS = 15
SHARE_OF_TIME = 0.12
#: A company with few tabs open stays within this debt, and all its tabs are redrawn at once.
FREE_SECONDS = 1.5
#: How long tabs share one drawing.
SHARED_SECONDS = 2
#: As a page's revision, it matches no real one, so the next poll redraws the page.
OUTDATED = "live"


class Pacer:
    """Each redraw adds to a debt, which time pays off. A tab is redrawn once it is older than the debt.

    So the tabs that have waited longest go first, with no queue to hold threads.
    """

    def __init__(self) -> None:
        self._guard = threading.Lock()
        self._paid_at = self._last_cost = 0.0

    @contextmanager
    def turn(self, age: float) -> Iterator[bool]:
        """Whether a tab that was drawn `age` seconds ago may be drawn now."""
        with self._guard:
            now, estimate = time.monotonic(), self._last_cost
            if is_granted := self._paid_at - now <= FREE_SECONDS + min(age, STALE_SECONDS):
                # In advance, since other polls arrive while this page is drawn.
                self._paid_at = max(self._paid_at, now) + estimate
        used = time.thread_time()
        yield is_granted
        if is_granted:
            with self._guard:
                # One costly page must not freeze every tab.
                self._last_cost = min((time.thread_time() - used) / SHARE_OF_TIME, STALE_SECONDS / 3)
                self._paid_at += self._last_cost - estimate


_pacers: defaultdict[str, Pacer] = defaultdict(Pacer)


def is_redraw(request: HttpRequest) -> bool:
    return request.method == "GET" and "X-Revision" in request.headers


@contextmanager
def redraw_turn(request: HttpRequest, prefix: str, revision: int) -> Iterator[bool]:
    """Whether this poll gets a new page."""
    age = _number_in(request, "X-Age")
    if request.headers["X-Revision"] == str(revision) and age < STALE_SECONDS:
        yield False
        return
    with _pacers[prefix].turn(age) as is_granted:
        yield is_granted


def redraw_soon(request: HttpRequest) -> None:
    vars(request)["revision"] = OUTDATED


def drawn_once(request: HttpRequest, draw: Callable[[], SafeString]) -> SafeString:
    """A part of a page that is the same for all who have the same access. Their redraws share it."""
    if not is_redraw(request):
        return draw()
    member, revision = vars(request)["actor"].member, vars(request)["revision"]
    audience = (member.company_id, member.access, timezone.get_current_timezone_name())
    key = sha256(repr((audience, request.get_full_path())).encode()).hexdigest()
    drawn_for, part = cache.get(key, (-1, SafeString()))
    # A tab that has had to wait takes one that is a moment old, or a busy company would share none.
    has_waited = _number_in(request, "X-Age") > SHARED_SECONDS
    if drawn_for == revision or (has_waited and _number_in(request, "X-Revision") < drawn_for):
        vars(request)["revision"] = drawn_for
        return part
    cache.set(key, (revision, part := draw()), SHARED_SECONDS)
    return part


def _number_in(request: HttpRequest, header: str) -> int:
    text = request.headers.get(header, "")
    return int(text[:18]) if text.isascii() and text.isdigit() else 0
