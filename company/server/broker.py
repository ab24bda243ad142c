"""The embedded broker: kombu's in-process transport, with a worker that waits instead of polling."""

from typing import Any

from kombu.transport import memory

# The worker looks this often for a request to stop.
LONGEST_WAIT = 0.25
# A process with no worker would keep its jobs for ever. The tick makes up for any that are dropped.
LONGEST_QUEUE = 10_000


class Channel(memory.Channel):
    def _get(self, queue: str, timeout: float | None = None) -> Any:
        return self._queue_for(queue).get(timeout=LONGEST_WAIT)

    def _put(self, queue: str, message: Any, **options: Any) -> None:
        if self._size(queue) < LONGEST_QUEUE:
            super()._put(queue, message, **options)


class Transport(memory.Transport):
    Channel = Channel
    # Applies only while every thread is busy.
    polling_interval = 0.005

    def drain_events(self, connection: Any, timeout: float | None = None) -> None:
        super().drain_events(connection, timeout=LONGEST_WAIT)
