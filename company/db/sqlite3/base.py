"""Django's SQLite backend, which here remembers the conversions that it would repeat for each query."""

from functools import lru_cache
from typing import Any
from uuid import UUID

from django.db.backends.sqlite3 import base, operations

# Rows mostly name the same few companies, members and goals.
_parse_uuid = lru_cache(4096)(UUID)


class Operations(operations.DatabaseOperations):
    def convert_uuidfield_value(self, value: str | None, expression: Any, connection: Any) -> UUID | None:
        return None if value is None else _parse_uuid(value)


class RepeatedCursor(base.SQLiteCursorWrapper):
    """For SQL that is run often."""

    def convert_query(self, query: str, **options: Any) -> str:
        return _with_question_marks(query)


@lru_cache(1024)
def _with_question_marks(sql: str) -> str:
    return base.FORMAT_QMARK_REGEX.sub("?", sql).replace("%%", "%")


class DatabaseWrapper(base.DatabaseWrapper):
    ops_class = Operations

    def cursor_for(self, sql: str) -> Any:
        return self.connection.cursor(factory=RepeatedCursor)
