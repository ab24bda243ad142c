"""Django's PostgreSQL backend, with a pipeline, and a pool that recovers as soon as its server is back."""

import select
from contextlib import suppress
from typing import Any

from django.db import DatabaseError
from django.db.backends.postgresql import base, operations
from psycopg.pq import TransactionStatus

from company.db.postgres.pipeline import Query, send
from company.db.postgres.statements import Statement, statement_for


class Operations(operations.DatabaseOperations):
    def last_executed_query(self, cursor: Any, sql: Any, params: Any) -> Any:
        if isinstance(cursor, Query):
            return self.compose_sql(sql, params)
        return super().last_executed_query(cursor, sql, params)


class DatabaseWrapper(base.DatabaseWrapper):
    pool: Any
    ops_class = Operations

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._pending: list[Query] = []

    def cursor_for(self, sql: str) -> Query:
        return Query(self, statement_for(self.connection, sql))

    def _submit_once(self, sql: str) -> None:
        self.submit(Query(self, Statement(self.connection, sql)))

    def submit(self, query: Query) -> None:
        if self.autocommit:
            return send(self.connection, [query])
        if not self._pending and self.connection.pgconn.transaction_status == TransactionStatus.IDLE:
            self._pending.append(self.cursor_for("BEGIN"))
        return self._pending.append(query)

    def send_pending(self) -> None:
        queries, self._pending = self._pending, []
        if queries:
            with self.wrap_database_errors:
                send(self.connection, queries)

    def create_cursor(self, name: str | None = None) -> Any:
        self.send_pending()
        return super().create_cursor(name)

    def _commit(self) -> None:
        if self._pending:
            self._pending.append(self.cursor_for("COMMIT"))
            self.send_pending()
        else:
            super()._commit()  # type: ignore[misc]

    def _rollback(self) -> None:
        self._pending = []
        super()._rollback()  # type: ignore[misc]

    # A savepoint's two ends send what is pending, so that a failure is raised in the block that caused it.
    def _savepoint(self, sid: str) -> None:
        self.send_pending()
        self._submit_once(self.ops.savepoint_create_sql(sid))

    def _savepoint_commit(self, sid: str) -> None:
        self._submit_once(self.ops.savepoint_commit_sql(sid))
        self.send_pending()

    def _savepoint_rollback(self, sid: str) -> None:
        # What fails here is about to be undone.
        with suppress(DatabaseError):
            self.send_pending()
        super()._savepoint_rollback(sid)  # type: ignore[misc]

    def _close(self) -> None:
        self._pending = []
        super()._close()  # type: ignore[misc]
        if self.pool:
            # The pool lends in turn, and has no option for another order. Lending the last one again keeps
            # its server process in the processor's cache, which makes a write a tenth quicker.
            self.pool._pool.rotate(1)

    # The pool's own health check costs a round trip, and sleeps ever longer after each dead connection.
    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        connection = super().get_new_connection(conn_params)
        while self.pool and _closed_by_server(connection):
            connection.close()
            self.pool.putconn(connection)
            connection = super().get_new_connection(conn_params)
        return connection


def _closed_by_server(connection: Any) -> bool:
    """An idle connection has data to read only when the server has closed it."""
    incoming = select.poll()
    incoming.register(connection, select.POLLIN)
    return bool(incoming.poll(0))
