"""Deletes what a company no longer needs: what was said in old steps, and rows that have done their job."""

from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.contrib.sessions.models import Session
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from agents.models import Bookmark, Image, Process, Run, Step, TaintedKey
from company.actions.sweeps import sweep
from company.db.transactions import atomically
from company.models import ApiKey, BotMessage, Company, LinkCode
from tasks.models import ENDED, InboxItem
from tasks.models.intake import Event, Post

#: Small, so that agents' writes never wait long.
RUNS_AT_A_TIME = 50
ROWS_AT_A_TIME = 500
#: A budget's alert is told once a month, and a source's silence is judged by a month of its events.
FEWEST_DAYS = 35


def empty_old_steps() -> None:
    sweep("empty old steps", Company.objects.all(), _empty, locked=False, company="pk")


def _empty(company: Company) -> None:
    company_id, cutoff = company.id, timezone.now() - timedelta(days=company.retention_days)
    done = Bookmark.objects.filter(company=company).values_list("emptied_runs", flat=True).first()
    # An open run has no end, so it is never among these: it needs its steps to go on.
    expired = Run.objects.filter(company=company_id, finished_at__lte=cutoff).order_by("finished_at")
    while True:
        due = expired.filter(finished_at__gt=done) if done else expired
        ends = list(due.values_list("finished_at", flat=True)[:RUNS_AT_A_TIME])
        if not ends:
            return
        done = ends[-1]
        with atomically():
            runs = due.filter(finished_at__lte=done).values("id")
            Step.objects.filter(run__in=runs).update(text="", data={}, sealed_arguments="")
            Image.objects.filter(run__in=runs).delete()
            Bookmark.objects.update_or_create(company_id=company_id, defaults={"emptied_runs": done})


def prune() -> None:
    now = timezone.now()
    yesterday = now - timedelta(days=1)
    _delete(Session.objects.filter(expire_date__lt=now))
    _delete(LinkCode.objects.filter(expires_at__lt=now))
    _delete(TaintedKey.objects.filter(until__lt=now))
    _delete(Process.objects.filter(seen_at__lt=yesterday))
    _delete(ApiKey.objects.filter(run_id__isnull=False, revoked_at__lt=yesterday))
    # The answers to commands in a chat. A post about an issue stays, since replies to it find the issue.
    _delete(Post.objects.filter(issue=None, due_at=None))
    sweep("delete a company's spent rows", Company.objects.all(), _prune_company, locked=False, company="pk")


def _prune_company(company: Company) -> None:
    cutoff = timezone.now() - timedelta(days=max(company.retention_days, FEWEST_DAYS))
    _delete(InboxItem.objects.filter(member__company=company, handled_at__lt=cutoff))
    _delete(_spent_bot_messages(company.id, cutoff))
    _delete(_spent_events(company.id, cutoff))


def _spent_bot_messages(company_id: UUID, cutoff: datetime) -> QuerySet[BotMessage]:
    """One that shows an inbox item stays as long as that does, since a reply to it finds the item."""
    has_item = Exists(InboxItem.objects.filter(pk=OuterRef("item_id")))
    return BotMessage.objects.filter(~has_item, channel__company=company_id, created_at__lt=cutoff)


def _spent_events(company_id: UUID, cutoff: datetime) -> QuerySet[Event]:
    """A thread's first event stays, since it leads later ones to their issue. So does a source's last."""
    of_source = Event.objects.filter(source=OuterRef("source"))
    earlier = of_source.filter(thread=OuterRef("thread"), issue=OuterRef("issue"), id__lt=OuterRef("id"))
    return Event.objects.filter(
        Q(issue=None) | (Q(issue__status__in=ENDED) & Q(Exists(earlier))),
        Exists(of_source.filter(id__gt=OuterRef("id"))),
        company=company_id,
        state__in=[Event.State.DONE, Event.State.DISCARDED],
        received_at__lt=cutoff,
    )


def _delete(rows: QuerySet[Any]) -> None:
    """The search for them, which may be long, takes no lock."""
    while ids := list(rows.values_list("pk", flat=True)[: 100 * ROWS_AT_A_TIME]):
        for start in range(0, len(ids), ROWS_AT_A_TIME):
            with atomically():
                rows.model.objects.filter(pk__in=ids[start : start + ROWS_AT_A_TIME]).delete()
