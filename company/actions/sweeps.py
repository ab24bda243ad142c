"""Background work goes row by row, so that one row which raises holds up no other.

Failures are stored. The tick tells a person of those that last, and health shows them.
"""

import logging
from collections.abc import Callable
from contextlib import nullcontext, suppress
from datetime import datetime, timedelta
from functools import wraps
from typing import Any, TypeVar
from uuid import UUID

from django.db.models import Model, QuerySet
from django.utils import timezone

from company.core.text import shorten, storable
from company.db.prepared import prepared
from company.db.transactions import atomically
from company.models import JobFailure
from company.models.lock import company_transaction

log = logging.getLogger(__name__)
M = TypeVar("M", bound=Model)

#: A failure lasts once it has come this often, over this long.
TRIES, PATIENCE = 3, timedelta(seconds=10)
#: After that, a sweep tries the row only this often.
RETRY = timedelta(minutes=1)


def sweep(
    purpose: str,
    due: QuerySet[M],
    handle: Callable[[M], object],
    *,
    locked: bool = True,
    company: str = "company",
    most: int | None = None,
    give_up: Callable[[M, str], object] | None = None,
) -> None:
    """Handle each row that is still due when its turn comes: under its company's lock, if `locked`.

    `company` is the path to the row's company. `give_up` gets a row whose failure lasts, and the reason.
    """
    earlier = {failure.row: failure for failure in _failures_to(purpose)}
    try:
        # Only the keys, since a damaged row may raise even as it is read.
        keys = list(due.values_list("pk", company)[: most and most + len(earlier)])
    except Exception as error:
        _note(purpose, error)
        return

    def attempt(key: Any, company_id: UUID, step: Callable[[M], object]) -> None:
        with company_transaction(company_id) if locked else nullcontext():
            for row in due.filter(pk=key):
                step(row)

    def succeeds(key: Any, company_id: UUID) -> bool:
        try:
            attempt(key, company_id, handle)
            return True
        except Exception as error:
            failure = _note(purpose, error, due.model, key, company_id)
        if give_up and failure.is_lasting:
            # If this fails too, the owners are told of the first failure.
            with suppress(Exception):
                attempt(key, company_id, lambda row: give_up(row, str(failure)))
                return True
        return False

    for key, company_id in keys:
        last = earlier.pop(str(key), None)
        is_backing_off = last and last.is_lasting and _age(last) < RETRY
        if not is_backing_off and succeeds(key, company_id) and last:
            _forget([last])
    # A row may be out of one pass and due again in the next, so its failure is kept for a while.
    _forget([failure for failure in earlier.values() if not failure.row or _age(failure) > 2 * RETRY])


def watched(
    purpose: str, job: Callable[..., object], model: type[Model] | None = None
) -> Callable[..., None]:
    """For work that is tried again and again: with no arguments, or on the id of one row of `model`."""

    @wraps(job)
    def run(*key: object) -> None:
        row = str(key[0]) if key else ""
        try:
            job(*key)
        except Exception as error:
            _note(purpose, error, model, row)
        else:
            _forget(_failure_of(purpose, row))

    return run


def lasting_failures() -> QuerySet[JobFailure]:
    return lasting_since(timezone.now() - JobFailure.KEPT)


def lasting_since(moment: datetime) -> QuerySet[JobFailure]:
    return JobFailure.objects.filter(is_lasting=True, failed_at__gt=moment)


def forget_old_failures() -> None:
    _forget(list(JobFailure.objects.filter(failed_at__lte=timezone.now() - JobFailure.KEPT)))


def _note(
    purpose: str, error: Exception, model: Any = None, key: object = "", company_id: UUID | None = None
) -> JobFailure:
    facts, now = {"company_id": company_id} | _describe(model, key, company_id), timezone.now()
    with atomically():
        failure, _ = JobFailure.objects.get_or_create(purpose=purpose, row=str(key), defaults=facts)
        was_lasting = failure.is_lasting
        failure.error, failure.tries, failure.failed_at = type(error).__name__[:100], failure.tries + 1, now
        failure.is_lasting = failure.tries >= TRIES and abs(now - failure.since) >= PATIENCE
        failure.save()
    # Twice, not every two seconds for months.
    if failure.tries == 1 or failure.is_lasting != was_lasting:
        log.error("Could not %s %s", purpose, key, exc_info=error)
    return failure


def _describe(model: Any, key: object, company_id: UUID | None) -> dict[str, Any]:
    """As much as can be read of a row that may be damaged."""
    facts: dict[str, Any] = {}
    if model is None:
        return facts
    with suppress(Exception):
        row = model._default_manager.only("pk").get(pk=key)
        facts["company_id"] = company_id or row.company_id
        facts["issue_id"] = row.pk if model._meta.model_name == "issue" else getattr(row, "issue_id", None)
        if type(row).__str__ is not Model.__str__:
            facts["label"] = shorten(storable(str(row)), 200)
    return facts


def _age(failure: JobFailure) -> timedelta:
    return abs(timezone.now() - failure.failed_at)


def _forget(failures: list[JobFailure]) -> None:
    if failures:
        with atomically():
            JobFailure.objects.filter(pk__in=[failure.pk for failure in failures]).delete()


@prepared
def _failures_to(purpose: str) -> QuerySet[JobFailure]:
    return JobFailure.objects.filter(purpose=purpose)


@prepared
def _failure_of(purpose: str, row: str) -> QuerySet[JobFailure]:
    return JobFailure.objects.filter(purpose=purpose, row=row)
