"""Web requests borrow SQLite connections, as they do PostgreSQL's from its pool.

The server passes requests round hundreds of threads. A connection for each would cost memory and stay cold.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from queue import Empty, Full, LifoQueue

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.base.base import BaseDatabaseWrapper

from company.core.web_threads import RUNNING_AT_ONCE

_idle: LifoQueue[BaseDatabaseWrapper] = LifoQueue(RUNNING_AT_ONCE)


@contextmanager
def borrowed_connection() -> Iterator[None]:
    if not connections.settings[DEFAULT_DB_ALIAS]["ENGINE"].endswith("sqlite3"):
        yield
        return
    try:
        borrowed = _idle.get_nowait()
    except Empty:
        borrowed = connections.create_connection(DEFAULT_DB_ALIAS)
        borrowed.inc_thread_sharing()
    connections[DEFAULT_DB_ALIAS] = borrowed
    try:
        yield
    finally:
        del connections[DEFAULT_DB_ALIAS]
        try:
            _idle.put_nowait(borrowed)
        except Full:
            borrowed.close()
