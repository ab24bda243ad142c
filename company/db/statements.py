"""Running SQL that is run often."""

from collections.abc import Sequence
from typing import Any, NamedTuple


class Result(NamedTuple):
    rows: list[Any]
    #: The rows that a write matched.
    matched: int


def execute(connection: Any, sql: str, parameters: Sequence[Any]) -> Result:
    connection.ensure_connection()
    wrap = connection.make_debug_cursor if connection.queries_logged else connection.make_cursor
    with connection.wrap_database_errors:
        cursor = connection.cursor_for(sql)
        wrap(cursor).execute(sql, parameters)
        return Result(cursor.fetchall() if cursor.description else [], cursor.rowcount)
