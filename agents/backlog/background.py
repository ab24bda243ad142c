"""An import that a worker runs while a page shows its progress. One whose worker dies is run again."""

from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.db.models import F, QuerySet
from django.utils import timezone

from agents.backlog.dates import DateOrder
from agents.backlog.importing import import_backlog, require_importer
from agents.backlog.reading import read_backlog
from company.access.actor import Actor
from company.celery import enqueue
from company.core.errors import AgainstRule, Refusal
from company.models.lock import company_transaction
from tasks.models import BacklogImport, Project

IMPORT_JOB = "agents.import_backlog"
LEASE = timedelta(minutes=1)
#: A slow machine reads and plans this much of a file within one lease.
BYTES_PER_LEASE = 5 * 2**20
ATTEMPTS = 3
_AGAIN = "Import the file again to add what is missing."


def start_import(
    actor: Actor, *, name: str, data: bytes, project: Project | None, date_order: DateOrder | None
) -> None:
    job = BacklogImport(company_id=actor.company_id, member=actor.member, name=name, project=project)
    job.date_order, job.lease_expires_at = date_order or "", timezone.now()
    job.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    job.path.write_bytes(data)
    try:
        with company_transaction(actor.company_id):
            require_importer(actor, project)
            _replace_earlier(job)
    except Refusal:
        job.path.unlink()
        raise


def _replace_earlier(job: BacklogImport) -> None:
    earlier = BacklogImport.objects.filter(member=job.member)
    if running := earlier.exclude(lease_expires_at=None).first():
        raise AgainstRule(f"{running.name} is still being imported. Wait until that has ended.")
    earlier.delete()
    job.save(force_insert=True)
    enqueue(IMPORT_JOB, job.id)


def latest_import(actor: Actor) -> BacklogImport | None:
    """The actor's own, while it runs and for a day after it began."""
    since = timezone.now() - timedelta(days=1)
    return BacklogImport.objects.filter(member=actor.member, created_at__gt=since).first()


def enqueue_overdue() -> None:
    for id in _due().values_list("id", flat=True):
        enqueue(IMPORT_JOB, id)


def _due() -> QuerySet[BacklogImport]:
    return BacklogImport.objects.filter(lease_expires_at__lte=timezone.now())


def run_import(id: UUID | str) -> None:
    job = _due().filter(pk=id).select_related("member__company", "project").first()
    if job is None:
        return
    with company_transaction(job.company_id):
        if (
            not _due()
            .filter(pk=id)
            .update(lease_expires_at=_first_lease_end(job), attempts=F("attempts") + 1)
        ):
            return
    try:
        if job.attempts >= ATTEMPTS or not job.path.exists():
            raise AgainstRule("The import broke off.")
        backlog = read_backlog(
            job.name, job.path.read_bytes(), DateOrder(job.date_order) if job.date_order else None
        )
        report = import_backlog(
            Actor(job.member), backlog, project=job.project, on_progress=lambda percent: _renew(job, percent)
        )
        _update(job, lease_expires_at=None, percent=100, report=vars(report))
    except Refusal as refusal:
        _update(job, lease_expires_at=None, error=f"{refusal.for_person()} {_AGAIN}")
    job.path.unlink(missing_ok=True)


def _first_lease_end(job: BacklogImport) -> datetime:
    """Nothing renews the lease until the file has been read, and a second worker must not start meanwhile."""
    size = job.path.stat().st_size if job.path.exists() else 0
    return timezone.now() + LEASE * (1 + size // BYTES_PER_LEASE)


def _renew(job: BacklogImport, percent: int) -> None:
    if percent != job.percent:
        job.percent = percent
        _update(job, percent=percent, lease_expires_at=timezone.now() + LEASE)


def _update(job: BacklogImport, **values: Any) -> None:
    with company_transaction(job.company_id):
        BacklogImport.objects.filter(pk=job.pk, lease_expires_at__isnull=False).update(**values)
