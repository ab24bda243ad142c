"""Statements whose plans the server keeps. Planning a small query takes longer than running it.

psycopg can do this too, but it forgets every plan at each rollback, and its cursor looks up how to read each
column anew for each query. So these use its wrapper of libpq.
"""

from collections.abc import Sequence
from typing import Any

import psycopg
from psycopg.adapt import PyFormat, Transformer
from psycopg.pq import ConnStatus, ExecStatus, Format, TransactionStatus

MOST_PER_CONNECTION = 300
_TIMESTAMP = psycopg.adapters.types["timestamptz"].oid


class PreparedStatement:
    """As much of a cursor as Django's wrapper needs. It outlasts transactions, even those that roll back."""

    #: True to `execute`, which may always ask for the rows.
    description = True

    def __init__(self, connection: psycopg.Connection[Any], name: str) -> None:
        self._connection, self._name = connection, name.encode()
        context = connection.cursor()
        # Django's loader is slower, and the connection's time zone is UTC already.
        context.adapters.register_loader(_TIMESTAMP, psycopg.adapters.get_loader(_TIMESTAMP, Format.TEXT))  # type: ignore[arg-type]
        self._transformer = Transformer(context)
        self._is_prepared = self._knows_columns = False
        self._rows: list[Any] = []
        self.rowcount = 0

    def execute(self, sql: str, parameters: Sequence[Any]) -> None:
        server, transformer = self._connection.pgconn, self._transformer
        values = transformer.dump_sequence(parameters, [PyFormat.TEXT] * len(parameters))
        if not self._connection.autocommit and server.transaction_status == TransactionStatus.IDLE:
            self._check(server.exec_(b"BEGIN"))
        if not self._is_prepared:
            numbered = sql % tuple(f"${n + 1}" for n in range(len(parameters)))
            self._check(server.prepare(self._name, numbered.encode(transformer.encoding)))
            self._is_prepared = True
        # psycopg's annotation leaves out None, which it sends as NULL.
        result = self._check(server.exec_prepared(self._name, values))  # type: ignore[arg-type]
        transformer.set_pgresult(result, set_loaders=not self._knows_columns)
        self._knows_columns = True
        self._rows, self.rowcount = (
            transformer.load_rows(0, result.ntuples, tuple),
            result.command_tuples or 0,
        )
        result.clear()

    def fetchall(self) -> list[Any]:
        rows, self._rows = self._rows, []
        return rows

    def _check(self, result: Any) -> Any:
        if result.status in (ExecStatus.COMMAND_OK, ExecStatus.TUPLES_OK):
            return result
        if self._connection.pgconn.status == ConnStatus.BAD:
            raise psycopg.OperationalError(result.get_error_message())
        raise psycopg.errors.error_from_result(result, self._transformer.encoding)


def statement_for(connection: psycopg.Connection[Any], sql: str) -> PreparedStatement | None:
    """None once the connection has as many as it may keep."""
    known = vars(connection).setdefault("statements", {})
    if sql not in known and len(known) < MOST_PER_CONNECTION:
        known[sql] = PreparedStatement(connection, f"query_{len(known)}")
    return known.get(sql)
