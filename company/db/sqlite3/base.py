"""Django's SQLite backend, which here remembers the conversions that it would repeat for each query."""

from functools import lru_cache
from sqlite3 import Cursor
from typing import Any
from uuid import UUID

from django.db.backends.sqlite3 import base, operations

# Rows mostly name the same few companies, members and goals.
_parse_uuid = lru_cache(4096)(UUID)


class Operations(operations.DatabaseOperations):
    def convert_uuidfield_value(self, value: str | None, expression: Any, connection: Any) -> UUID | None:
        return None if value is None else _parse_uuid(value)


class RepeatedCursor(Cursor):
    """For SQL that is run often. It is its own `Result`."""

    def execute(self, query: str, params: Any = ()) -> Any:
        self.rows = super().execute(_with_question_marks(query), params).fetchall()
        self.matched = self.rowcount


@lru_cache(1024)
def _with_question_marks(sql: str) -> str:
    return base.FORMAT_QMARK_REGEX.sub("?", sql).replace("%%", "%")


class DatabaseWrapper(base.DatabaseWrapper):
    ops_class = Operations

    def cursor_for(self, sql: str) -> Any:
        with self.wrap_database_errors:
            return self.connection.cursor(factory=RepeatedCursor)
