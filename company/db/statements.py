"""Running SQL that is run often."""

from collections.abc import Sequence
from typing import Any, Protocol


class Result(Protocol):
    """In a PostgreSQL transaction, a statement is sent once its result is read, or else with the next one."""

    @property
    def rows(self) -> list[Any]: ...

    @property
    def matched(self) -> int:
        """The rows that a write matched."""


def execute(connection: Any, sql: str, parameters: Sequence[Any]) -> Result:
    if connection.connection is None:
        connection.ensure_connection()
    wrap = connection.make_debug_cursor if connection.queries_logged else connection.make_cursor
    cursor: Result = connection.cursor_for(sql)
    wrap(cursor).execute(sql, parameters)
    return cursor
