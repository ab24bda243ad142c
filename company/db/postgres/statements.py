"""Statements whose plans the server keeps. Planning a small query takes longer than running it.

psycopg can do this too, but it forgets every plan at each rollback, and its cursor looks up how to read each
column anew for each query. So these use its wrapper of libpq.
"""

from collections.abc import Sequence
from typing import Any

import psycopg
from psycopg.adapt import PyFormat, Transformer
from psycopg.pq import Format

MOST_PER_CONNECTION = 300
_TIMESTAMP = psycopg.adapters.types["timestamptz"].oid


class Statement:
    """One with a name outlasts transactions, even those that roll back."""

    def __init__(self, connection: psycopg.Connection[Any], sql: str, name: str = "") -> None:
        self.sql, self.name, self.is_prepared = sql, name.encode(), False
        # Not `connection.cursor()`, which raises on a lost connection before Django can translate the error.
        context = psycopg.Cursor(connection)
        # Django's loader is slower, and the connection's time zone is UTC already.
        context.adapters.register_loader(_TIMESTAMP, psycopg.adapters.get_loader(_TIMESTAMP, Format.TEXT))  # type: ignore[arg-type]
        self._transformer = Transformer(context)
        self._knows_columns = False

    def text(self, parameters: int) -> bytes:
        return (self.sql % tuple(f"${n + 1}" for n in range(parameters))).encode(self._transformer.encoding)

    def dump(self, parameters: Sequence[Any]) -> Any:
        return self._transformer.dump_sequence(parameters, [PyFormat.TEXT] * len(parameters))

    def load(self, result: Any) -> list[Any]:
        if not result.ntuples:
            return []
        self._transformer.set_pgresult(result, set_loaders=not self._knows_columns)
        self._knows_columns = True
        return self._transformer.load_rows(0, result.ntuples, tuple)


def statement_for(connection: psycopg.Connection[Any], sql: str) -> Statement:
    """It has no name once the connection has as many as it may keep."""
    known = vars(connection).setdefault("statements", {})
    if sql not in known and len(known) < MOST_PER_CONNECTION:
        known[sql] = Statement(connection, sql, f"query_{len(known)}")
    return known.get(sql) or Statement(connection, sql)
