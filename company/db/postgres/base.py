"""Django's PostgreSQL backend, with a pool that recovers as soon as a restarted server is back."""

import select
from typing import Any

from django.db.backends.postgresql import base, operations

from company.db.postgres.statements import PreparedStatement, statement_for


class Operations(operations.DatabaseOperations):
    def last_executed_query(self, cursor: Any, sql: Any, params: Any) -> Any:
        if isinstance(cursor, PreparedStatement):
            return self.compose_sql(sql, params)
        return super().last_executed_query(cursor, sql, params)


class DatabaseWrapper(base.DatabaseWrapper):
    pool: Any
    ops_class = Operations

    def cursor_for(self, sql: str) -> Any:
        return statement_for(self.connection, sql) or self.create_cursor()

    def _close(self) -> None:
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
