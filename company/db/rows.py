"""Reading and writing one row by its id, with SQL that is written once for each set of columns.

Against the ORM's `save`, this spares a request that writes about a tenth of its processor time.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Model

from company.db.prepared import prepared_ahead
from company.db.statements import Result, execute
from company.db.transactions import atomically

M = TypeVar("M", bound=Model)


def insert(row: M) -> M:
    """As `row.save(force_insert=True)`, for a model with no files."""
    result = append(row)
    if row._meta.auto_field:
        [(row.pk,)] = result.rows
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
    return row


def append(row: Model) -> Result:
    """As `insert`, for a row that is not used again. Not waiting for its id saves a round trip."""
    connection = connections[DEFAULT_DB_ALIAS]
    sql, fields = _insert_sql(type(row))
    return execute(connection, sql, _for_database(row, fields, connection))


def store(row: Model, **values: Any) -> None:
    """Set fields and save only those."""
    connection = connections[DEFAULT_DB_ALIAS]
    sql, fields = _update_sql(type(row), tuple(values))
    for name, value in values.items():
        setattr(row, name, value)
    execute(connection, sql, _for_database(row, fields, connection))


def store_unlocked(row: Model, **values: Any) -> None:
    """As `store`, in a transaction of its own. For fields that no page shows, which need no company lock."""
    with atomically():
        store(row, **values)


def load(model: type[M], id: Any) -> M:
    """As `model.objects.get(pk=id)`."""
    return load_ahead(model, id)()


def load_ahead(model: type[M], id: Any) -> Callable[[], M]:
    """As `load`, in the two steps of `prepared_ahead`."""
    found = _by_id(model)(id)

    def read() -> M:
        for row in found():
            return row
        raise model.DoesNotExist(f"No {model._meta.verbose_name} has that id.")  # type: ignore[attr-defined]

    return read


def _for_database(row: Model, fields: list[Any], connection: Any) -> list[Any]:
    return [field.get_db_prep_save(getattr(row, field.attname), connection) for field in fields]


@cache
def _by_id(model: type[Model]) -> Any:
    return prepared_ahead(lambda id: model._base_manager.filter(pk=id))


@cache
def _insert_sql(model: type[Model]) -> tuple[str, list[Any]]:
    meta = model._meta
    fields = [field for field in meta.concrete_fields if field is not meta.auto_field]
    columns = [f'"{field.column}"' for field in fields]
    returning = f' RETURNING "{meta.auto_field.column}"' if meta.auto_field else ""
    slots = ", ".join(["%s"] * len(columns))
    return f'INSERT INTO "{meta.db_table}" ({", ".join(columns)}) VALUES ({slots}){returning}', fields


@cache
def _update_sql(model: type[Model], names: tuple[str, ...]) -> tuple[str, list[Any]]:
    meta = model._meta
    fields: list[Any] = [meta.get_field(name) for name in names]
    changes = ", ".join(f'"{field.column}" = %s' for field in fields)
    return f'UPDATE "{meta.db_table}" SET {changes} WHERE "{meta.pk.column}" = %s', [*fields, meta.pk]
