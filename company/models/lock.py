"""The company's lock. Writes take turns, so what an action has read stays true until it commits."""

from collections.abc import Iterator
from contextlib import contextmanager
from uuid import UUID

from django.db import models, transaction

from company.db.prepared import Update, prepared_update
from company.db.transactions import atomically, locked_company
from company.models import Revision


@contextmanager
def company_transaction(company_id: UUID, *, reads_first: bool = False) -> Iterator[None]:
    """A transaction that holds the company's lock. Inside another, it is a savepoint.

    A caller that `reads_first`, before it does anything else, gets the lock in that read's round trip.
    """
    if locked_company.get() == company_id:
        with transaction.atomic():
            yield
        return
    with atomically(queue=company_id):
        lock = _take_lock(company_id)
        if not reads_first:
            lock.matched  # noqa: B018
        token = locked_company.set(company_id)
        try:
            yield
        finally:
            locked_company.reset(token)


@prepared_update
def _take_lock(company_id: UUID) -> Update:
    return Revision.objects.filter(pk=company_id), {"number": models.F("number") + 1}
