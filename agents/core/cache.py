"""A cache in memory that is bounded by the size of its values, not by their number."""

import threading
from collections import OrderedDict
from typing import Generic, TypeVar

K = TypeVar("K")
V = TypeVar("V")


class SizedCache(Generic[K, V]):
    """When it is full, the values that were stored longest ago go first."""

    def __init__(self, capacity: int) -> None:
        self._free = capacity
        self._entries: OrderedDict[K, tuple[V, int]] = OrderedDict()
        self._guard = threading.RLock()

    def get(self, key: K) -> V | None:
        entry = self._entries.get(key)
        return entry[0] if entry else None

    def put(self, key: K, value: V, size: int) -> None:
        with self._guard:
            self.discard(key)
            self._entries[key] = value, size
            self._free -= size
            while self._free < 0:
                self.discard(next(iter(self._entries)))

    def discard(self, key: K) -> None:
        with self._guard:
            if entry := self._entries.pop(key, None):
                self._free += entry[1]
