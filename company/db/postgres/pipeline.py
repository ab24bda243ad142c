"""Several statements in one round trip, through libpq's pipeline mode.

A company's writes take turns, so each round trip under its lock holds up all of them. Most of a transaction's
statements are writes whose result nobody reads. These wait, in order, for the next read or the commit.
"""

import select
from collections.abc import Sequence
from typing import Any

import psycopg
from psycopg.pq import ConnStatus, ExecStatus

from company.db.postgres.statements import Statement

_SUCCESS = (ExecStatus.COMMAND_OK, ExecStatus.TUPLES_OK)


class Query:
    """One use of a statement. It is as much of a cursor as Django's wrapper needs, and its own `Result`."""

    def __init__(self, database: Any, statement: Statement) -> None:
        self.database, self.statement = database, statement
        self.values: Any = ()
        self.answer: tuple[list[Any], int] | None = None

    def execute(self, sql: str, parameters: Sequence[Any]) -> None:
        self.values = self.statement.dump(parameters)
        self.database.submit(self)

    @property
    def rows(self) -> list[Any]:
        return (self.answer or self._wait())[0]

    @property
    def matched(self) -> int:
        return (self.answer or self._wait())[1]

    def _wait(self) -> tuple[list[Any], int]:
        self.database.send_pending()
        assert self.answer, "its transaction has been rolled back"
        return self.answer


def send(connection: psycopg.Connection[Any], queries: list[Query]) -> None:
    """Run them and give each its answer. The first that fails raises, and none after it is run."""
    server, first = connection.pgconn, queries[0]
    if len(queries) == 1 and first.statement.is_prepared:
        # libpq's own call is quicker for one.
        return _answer(connection, first, server.exec_prepared(first.statement.name, first.values))
    expected: list[Statement | Query] = []
    server.enter_pipeline_mode()
    for query in queries:
        statement = query.statement
        if not statement.is_prepared and statement not in expected:
            server.send_prepare(statement.name, statement.text(len(query.values)))
            expected.append(statement)
        server.send_query_prepared(statement.name, query.values)
        expected.append(query)
    server.pipeline_sync()
    results = _receive(server)
    server.exit_pipeline_mode()
    for each, result in zip(expected, results, strict=False):
        if isinstance(each, Query):
            _answer(connection, each, result)
        else:
            _check(connection, result)
            each.is_prepared = bool(each.name)
    # Outside a transaction, a deferred constraint is checked after the last statement has answered.
    for result in results[len(expected) :]:
        _check(connection, result)
    return None


def _receive(server: Any) -> list[Any]:
    results: list[Any] = []
    socket = select.poll()
    while True:
        while server.is_busy():
            # The server reads no more of a long request while its own answers go unread.
            socket.register(server.socket, select.POLLIN | (select.POLLOUT if server.flush() else 0))
            if server.is_busy():
                socket.poll()
                server.consume_input()
        if (result := server.get_result()) is None:
            if server.status == ConnStatus.BAD:
                raise psycopg.OperationalError(server.get_error_message())
        elif result.status == ExecStatus.PIPELINE_SYNC:
            return results
        else:
            results.append(result)


def _answer(connection: psycopg.Connection[Any], query: Query, result: Any) -> None:
    _check(connection, result)
    query.answer = query.statement.load(result), result.command_tuples or 0
    result.clear()


def _check(connection: psycopg.Connection[Any], result: Any) -> None:
    if result.status not in _SUCCESS:
        if connection.pgconn.status == ConnStatus.BAD:
            raise psycopg.OperationalError(result.get_error_message())
        raise psycopg.errors.error_from_result(result, connection.info.encoding)
