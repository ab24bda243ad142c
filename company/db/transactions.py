"""Transactions, and the connection between them."""

import threading
from collections.abc import Hashable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from uuid import UUID
from weakref import WeakValueDictionary

from django.db import connection, transaction

_in_transaction = ContextVar("in_transaction", default=False)
#: The company whose lock the transaction holds.
locked_company: ContextVar[UUID | None] = ContextVar("locked_company", default=None)
_queues: "WeakValueDictionary[Hashable, threading.Lock]" = WeakValueDictionary()
_making_queue = threading.Lock()


@contextmanager
def atomically(queue: Hashable = None) -> Iterator[None]:
    """A transaction without a company's lock, for rows that no page shows and no rule depends on."""
    is_outermost = not connection.in_atomic_block
    if connection.vendor == "sqlite":
        # SQLite has one writer at a time, and would make the others sleep and poll.
        queue = "sqlite"
    with ExitStack() as held:
        # A nested transaction may hold the very rows that the thread in front is waiting for.
        if is_outermost and queue:
            held.enter_context(in_turn(queue))
        held.callback(_in_transaction.reset, _in_transaction.set(True))
        with transaction.atomic():
            if is_outermost:
                # Ahead of the jobs that are sent on commit, so that a slow broker holds nobody up.
                transaction.on_commit(held.close)
            yield


@contextmanager
def rolled_back() -> Iterator[None]:
    """A dry run: its writes meet every rule, and none is kept."""
    with atomically():
        yield
        transaction.set_rollback(True)


@contextmanager
def in_turn(queue: Hashable) -> Iterator[None]:
    """Threads that name the same queue take turns, and hold no connection while they wait."""
    with _making_queue:
        turn = _queues.setdefault(queue, threading.Lock())
    if not turn.acquire(blocking=False):
        release_connection()
        turn.acquire()
    try:
        yield
    finally:
        turn.release()


def in_transaction() -> bool:
    return _in_transaction.get()


def release_connection() -> None:
    """Give the pooled connection back before a slow call. The next query takes one again."""
    if connection.vendor != "sqlite" and not connection.in_atomic_block:
        connection.close()
