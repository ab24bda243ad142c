"""A prepared query gives what the ORM gives."""

import inspect
import itertools
import pkgutil
from datetime import date, datetime, timedelta
from importlib import import_module
from types import NoneType, UnionType
from typing import get_args, get_origin
from uuid import UUID, uuid4

import pytest
from django.db import connection
from django.db.models import Q
from django.utils import timezone

from company.db.prepared import plus, prepared, prepared_update
from company.db.rows import insert, load, store
from company.models import Activity
from tasks.models import Issue
from tests.support.cast import fresh


def issues(ids, title, assignee_id, since):
    named = Issue.objects.filter(Q(pk__in=ids) | Q(title=title), assignee=assignee_id, created_at__gt=since)
    return named.select_related("assignee").order_by("number")


def test_each_shape_of_arguments_gives_the_same_rows_as_the_orm(acme):
    hostile = "'; DROP TABLE tasks_issue; -- %s"
    first, second, _ = acme.issue(), acme.issue(assignee=acme.engineer), acme.issue(hostile)
    fetch, counts = prepared(issues), []
    for ids in ([], [first.id], [second.id], [first.id, second.id]):
        for assignee_id in (None, acme.engineer.id):
            for days in (-1, 1):
                arguments = ids, hostile, assignee_id, timezone.now() + timedelta(days=days)
                found, expected = fetch(*arguments), list(issues(*arguments))
                assert [(row.id, row.created_at, row.path, row.assignee) for row in found] == [
                    (row.id, row.created_at, row.path, row.assignee) for row in expected
                ]
                counts.append(len(found))
    assert set(counts) == {0, 1, 2}


def test_an_update_changes_only_the_rows_that_it_names(acme):
    first, second = acme.issue(), acme.issue()
    add = prepared_update(lambda ids, amount: (Issue.objects.filter(pk__in=ids), plus(cost=amount)))
    results = [add([first.id], 5), add([first.id, second.id], 2**40), add([], 7)]
    assert [result.matched for result in results] == [1, 2, 0]
    assert [fresh(first).cost, fresh(second).cost] == [2**40 + 5, 2**40]


MISUSES = {
    "if": ("branch on", lambda text: "a" if text else "b"),
    "or": ("branch on", lambda text: text or "a"),
    "==": ("compare", lambda text: text == "a"),
    "!=": ("compare", lambda text: text != "a"),
    "<": ("compare", lambda text: text < "a"),
    "max": ("compare", lambda number: max(number, 1)),
    "in a tuple": ("compare", lambda text: text in ("a", "b")),
    "in a set": ("compare", lambda text: text in {"a", "b"}),
    "as a key": ("compare", lambda text: {"a": "b"}.get(text)),
    "str": ("format", str),
    "repr": ("format", repr),
    "f-string": ("format", lambda text: f"{text}!"),
    "%s": ("format", lambda text: "%s!" % text),  # noqa: UP031
    "+ after": ("compute with", lambda text: text + "!"),
    "+ before": ("compute with", lambda text: "!" + text),
    "-": ("compute with", lambda now: now - timedelta(days=1)),
    "int": ("compute with", int),
    "slice": ("look inside", lambda text: text[:3]),
    "len": ("look inside", len),
    "substring": ("look inside", lambda text: "a" in text),
    "loop": ("look inside", lambda text: [letter for letter in text]),  # noqa: C416
    "method": ("use an attribute of", lambda text: text.lower()),
}


@pytest.mark.parametrize(("use", "misuse"), MISUSES.values(), ids=MISUSES)
def test_using_an_arguments_value_raises_and_says_why(use, misuse):
    fetch = prepared(lambda title: Issue.objects.filter(title=misuse(title)))
    update = prepared_update(lambda titles: (Issue.objects.all(), {"title": misuse(titles[0])}))
    why = f"cannot {use} an argument: its SQL is built once"
    with pytest.raises((TypeError, AttributeError), match=why):
        fetch("a")
    with pytest.raises((TypeError, AttributeError), match=why):
        update(["a"])


@pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL passes this parameter on as it is.")
def test_a_lookup_that_formats_its_parameter_raises():
    with pytest.raises(TypeError, match="cannot format an argument"):
        prepared(lambda title: Issue.objects.filter(title__iexact=title))("a")


def examples_of(annotation):
    if get_origin(annotation) is UnionType:
        return [example for each in get_args(annotation) for example in examples_of(each)]
    if get_origin(annotation) is list:
        return [[], examples_of(get_args(annotation)[0])[:1] * 3]
    known = {NoneType: [None], bool: [True, False], int: [1], UUID: [uuid4()]}
    known |= {datetime: [timezone.now()], date: [timezone.now().date()]}
    # A list may mix text with dates, and this passes for either.
    known[str] = ["2030-01-01"]
    return known.get(annotation, [uuid4()])


def test_every_prepared_query_runs_with_each_shape_of_its_arguments(db):
    apps = [import_module(name) for name in ("company", "tasks", "agents")]
    names = [each.name for app in apps for each in pkgutil.walk_packages(app.__path__, f"{app.__name__}.")]
    queries = {
        value
        for name in names
        if not name.endswith((".wsgi", ".__main__"))
        for value in vars(import_module(name)).values()
        if type(value) is type(prepared)
        and value.__code__.co_qualname.startswith(("prepared.", "prepared_update."))
    }
    assert len(queries) > 40
    for query in queries:
        parameters = inspect.signature(query, eval_str=True).parameters.values()
        for arguments in itertools.product(*(examples_of(each.annotation) for each in parameters)):
            query(*arguments)


def test_a_row_comes_back_as_it_was_inserted_and_stored(acme):
    row = insert(Activity(company=acme.company, actor=acme.ceo, verb="v", summary="s", details={"a": [1]}))
    store(row, actor=acme.analyst, details={"b": None})
    for again in (load(Activity, row.pk), fresh(row)):
        assert (again.actor, again.details, again.created_at) == (acme.analyst, {"b": None}, row.created_at)
    with pytest.raises(Activity.DoesNotExist):
        load(Activity, row.pk + 1)
