"""Sharing a process's threads among companies, and telling them of a shutdown."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from uuid import UUID

#: Set at shutdown. Runs park at their next step, and the gateway's calls end.
stopping = threading.Event()


class ThreadQuota:
    """`sizes` gives how many threads all companies may use together, and how many one may."""

    def __init__(self, sizes: Callable[[], tuple[int, int]]) -> None:
        self._sizes = sizes
        self._guard = threading.Lock()
        self._used: Counter[UUID | None] = Counter()

    def is_full(self, company_id: UUID | None) -> bool:
        with self._guard:
            return self._is_full(company_id)

    @contextmanager
    def take(self, company_id: UUID | None) -> Iterator[bool]:
        """Whether the company may use this thread."""
        with self._guard:
            granted = not self._is_full(company_id)
            self._used[company_id] += granted
        try:
            yield granted
        finally:
            with self._guard:
                self._used[company_id] -= granted

    def _is_full(self, company_id: UUID | None) -> bool:
        for_all, for_one = self._sizes()
        return self._used.total() >= for_all or self._used[company_id] >= for_one
