"""Long work as many short transactions, since other writes need the company's lock too."""

import time
from collections.abc import Iterator
from uuid import UUID

from company.models.lock import company_transaction

BATCH_SECONDS = 0.1
# A writer in another process polls for SQLite's lock, at most this far apart during one batch.
PAUSE_SECONDS = 0.025


def take_batch(steps: Iterator[None]) -> bool:
    """Take steps for a short while. Returns whether any may be left."""
    deadline = time.monotonic() + BATCH_SECONDS
    return any(time.monotonic() > deadline for _ in steps)


def pause() -> None:
    time.sleep(PAUSE_SECONDS)


def in_batches(company_id: UUID, steps: Iterator[None]) -> Iterator[None]:
    """Take all the steps under the company's lock. Yields after each batch, while the lock is free."""
    has_more = True
    while has_more:
        with company_transaction(company_id):
            has_more = take_batch(steps)
        yield
        if has_more:
            pause()
