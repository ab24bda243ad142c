"""Queries that are turned into SQL once.

The ORM takes several times longer to build a small query than the database takes to answer it. The few
queries that every request and every step makes are still written with it, but built only on first use:

    @prepared
    def open_runs(agent_id: UUID) -> QuerySet[Run]:
        return Run.objects.filter(agent=agent_id, finished_at=None)

    open_runs(agent.pk)  # a list

The function is given placeholders, not values, and can only put them in the query. Any other use raises,
except `is` and `isinstance`, which Python gives no way to refuse. Arguments are positional: ids, text,
numbers, times, or lists of those (match a foreign key against a list with `key__id__in`). None, booleans and
the length of a list are real, so the function may branch on them. This is the only module that knows how
Django compiles a query.
"""

from collections.abc import Callable, Sequence
from datetime import date, datetime
from functools import lru_cache, wraps
from types import SimpleNamespace
from typing import Any, NoReturn, ParamSpec, TypeVar
from uuid import UUID

from django.core.exceptions import EmptyResultSet
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import BigIntegerField, Expression, F, QuerySet
from django.db.models.query import ModelIterable, get_related_populators  # type: ignore[attr-defined]
from django.db.models.sql import UpdateQuery

from company.db.statements import Result, execute

P = ParamSpec("P")
R = TypeVar("R")
Shape = tuple[Any, ...]
#: The rows to change, and their new values.
Update = tuple[QuerySet[Any], dict[str, Any]]
#: From the driver's rows to what the queryset would give.
Reader = Callable[[list[Any]], list[Any]]

SHAPES_KEPT = 128


def prepared(build: Callable[P, QuerySet[Any, R]]) -> Callable[P, list[R]]:
    ask = prepared_ahead(build)
    return wraps(build)(lambda *arguments: ask(*arguments)())  # type: ignore[call-arg, return-value]


def prepared_ahead(build: Callable[P, QuerySet[Any, R]]) -> Callable[P, Callable[[], list[R]]]:
    """Asks at once, and gives a function that reads the answer. Queries asked together share a round trip."""

    @lru_cache(SHAPES_KEPT)
    def compiled(shape: Shape) -> tuple[str, Sequence[Any], Reader]:
        rows = _call_with_placeholders(build, shape)
        compiler = rows.query.get_compiler(using=DEFAULT_DB_ALIAS)
        sql, parameters = compiler.as_sql()
        return sql, parameters, _reader(rows, compiler)

    def ask(*arguments: Any) -> Callable[[], list[R]]:
        try:
            sql, parameters, read = compiled(_shape_of(arguments))
        except EmptyResultSet:
            return list
        connection = connections[DEFAULT_DB_ALIAS]
        result = execute(connection, sql, _bind(parameters, arguments, connection))
        return lambda: (found := result.rows) and read(found)

    return ask  # type: ignore[return-value]


def prepared_update(build: Callable[P, Update]) -> Callable[P, Result]:
    """The same for an UPDATE of one table."""

    @lru_cache(SHAPES_KEPT)
    def compiled(shape: Shape) -> tuple[str, Sequence[Any]]:
        rows, values = _call_with_placeholders(build, shape)
        query = rows.query.chain(UpdateQuery)
        query.add_update_values(values)
        sql, parameters = query.get_compiler(using=DEFAULT_DB_ALIAS).as_sql()
        return sql, parameters

    @wraps(build)
    def update(*arguments: Any) -> Result:
        try:
            sql, parameters = compiled(_shape_of(arguments))
        except EmptyResultSet:
            return SimpleNamespace(rows=[], matched=0)
        connection = connections[DEFAULT_DB_ALIAS]
        return execute(connection, sql, _bind(parameters, arguments, connection))

    return update  # type: ignore[return-value]


def plus(**amounts: int) -> dict[str, Any]:
    """The values of an update that adds these amounts to their fields."""
    return {name: F(name) + amount for name, amount in amounts.items()}


def _unsupported(use: str, error: type[Exception] = TypeError) -> Any:
    def refuse(*_: Any) -> NoReturn:
        raise error(
            f"A prepared query cannot {use} an argument: its SQL is built once, before any value is known. "
            "Do that in the caller, and pass in the result."
        )

    return refuse


class _Parameter(Expression):
    """Compiles to an SQL parameter that is this object, which `_bind` replaces with the value."""

    # Only arithmetic looks at this, and only whole numbers are added.
    output_field: Any = BigIntegerField()
    # Some lookups, such as `iexact` on SQLite, turn their parameter into text.
    __str__ = _unsupported("format")

    def __init__(self, argument: int, item: int | None) -> None:
        self.argument, self.item = argument, item

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, list[Any]]:
        return "%s", [self]


class _Placeholder:
    """What a query function gets for an argument. The ORM can resolve it, and any other use raises."""

    def __init__(self, argument: int, item: int | None = None) -> None:
        self._parameter = _Parameter(argument, item)

    def resolve_expression(self, *_: Any, **__: Any) -> _Parameter:
        return self._parameter

    __bool__ = _unsupported("branch on")
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __hash__ = _unsupported("compare")
    __str__ = __repr__ = __format__ = _unsupported("format")
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __mod__ = _unsupported("compute with")
    __neg__ = __index__ = _unsupported("compute with")
    __len__ = __getitem__ = __contains__ = _unsupported("look inside")
    # The ORM probes its values with `hasattr`, which expects this class of error.
    __getattr__ = _unsupported("use an attribute of", AttributeError)


def _shape_of(arguments: Sequence[Any]) -> Shape:
    """What about the arguments changes the SQL: which are None or boolean, and how long each list is."""
    return tuple(
        (len(each),) if isinstance(each, list) else each if each is None or isinstance(each, bool) else ...
        for each in arguments
    )


def _call_with_placeholders(build: Callable[..., Any], shape: Shape) -> Any:
    def placeholder(place: int, kind: Any) -> Any:
        if isinstance(kind, tuple):
            return [_Placeholder(place, item) for item in range(kind[0])]
        return _Placeholder(place) if kind is ... else kind

    return build(*(placeholder(place, kind) for place, kind in enumerate(shape)))


def _bind(parameters: Sequence[Any], arguments: Sequence[Any], connection: Any) -> list[Any]:
    bound = []
    for value in parameters:
        if isinstance(value, _Parameter):
            value = arguments[value.argument] if value.item is None else arguments[value.argument][value.item]
            if isinstance(value, UUID) and not connection.features.has_native_uuid_field:
                value = value.hex
            elif isinstance(value, datetime):
                value = connection.ops.adapt_datetimefield_value(value)
            elif isinstance(value, date):
                value = connection.ops.adapt_datefield_value(value)
        bound.append(value)
    return bound


def _reader(rows: Any, compiler: Any) -> Reader:
    converters = compiler.get_converters([column for column, *_ in compiler.select[: compiler.col_count]])
    build = (
        _model_reader(compiler) if rows._iterable_class is ModelIterable else _value_reader(rows, compiler)
    )

    def read(found: list[Any]) -> list[Any]:
        if compiler.has_extra_select:
            found = [row[: compiler.col_count] for row in found]
        return build(list(map(tuple, compiler.apply_converters(found, converters))) if converters else found)

    return read


def _model_reader(compiler: Any) -> Reader:
    model, places = compiler.klass_info["model"], compiler.klass_info["select_fields"]
    own = slice(places[0], places[-1] + 1)
    names = [column.target.attname for column, *_ in compiler.select[own]]
    populators = get_related_populators(compiler.klass_info, compiler.select, DEFAULT_DB_ALIAS)

    def instance(values: Any) -> Any:
        row = model.from_db(DEFAULT_DB_ALIAS, names, values[own])
        for populator in populators:
            populator.populate(values, row)
        for name, place in compiler.annotation_col_map.items():
            setattr(row, name, values[place])
        return row

    return lambda found: list(map(instance, found))


def _value_reader(rows: Any, compiler: Any) -> Reader:
    def read(found: list[Any]) -> list[Any]:
        answered = _copy_with(compiler, results_iter=lambda **_: iter(found))
        query = _copy_with(rows.query, get_compiler=lambda *_: answered)
        return list(rows._iterable_class(_copy_with(rows, _query=query, _db=DEFAULT_DB_ALIAS)))

    return read


def _copy_with(original: Any, **changes: Any) -> Any:
    """A shallow copy, because threads share what was compiled."""
    copy = object.__new__(type(original))
    copy.__dict__ = original.__dict__ | changes
    return copy
