"""A prepared query gives what the ORM gives."""

from datetime import timedelta

import pytest
from django.db.models import Q
from django.utils import timezone

from company.models import Activity
from company.prepared import plus, prepared, prepared_update
from company.rows import insert, load, store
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
    assert [add([first.id], 5), add([first.id, second.id], 2**40), add([], 7)] == [1, 2, 0]
    assert [fresh(first).cost, fresh(second).cost] == [2**40 + 5, 2**40]


def test_a_row_comes_back_as_it_was_inserted_and_stored(acme):
    row = insert(Activity(company=acme.company, actor=acme.ceo, verb="v", summary="s", details={"a": [1]}))
    store(row, actor=acme.analyst, details={"b": None})
    for again in (load(Activity, row.pk), fresh(row)):
        assert (again.actor, again.details, again.created_at) == (acme.analyst, {"b": None}, row.created_at)
    with pytest.raises(Activity.DoesNotExist):
        load(Activity, row.pk + 1)
