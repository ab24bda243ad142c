"""Tells managers about their reports' stuck issues, and owners about background work that keeps failing."""

from datetime import timedelta
from typing import Any

from django.db.models import Exists, F, OuterRef, Q
from django.utils import timezone

from company.access.actor import Actor
from company.actions.sweeps import forget_old_failures, lasting_failures, sweep
from company.db.rows import store
from company.models import JobFailure
from tasks.actions.inbox import alert, notify
from tasks.models import WORKABLE, Issue, Reason, Status, Wait
from tasks.queries import held_issues

STALLED_AFTER = timedelta(hours=1)
_REPORTING = "report a failure"


def report_stuck_work(managers: Any) -> None:
    """Tell these managers (ids, or a query for them) of their reports' stuck issues, once per change."""
    blocked = Q(status=Status.BLOCKED, waits_for=Wait.ANSWER) & ~Q(waits_on=F("assignee__manager"))
    # An agent that is due or running will come to its issues. One that is paused or saving money will not.
    stalled = Q(
        status__in=WORKABLE, holder=None, open_blockers=0, updated_at__lt=timezone.now() - STALLED_AFTER
    )
    is_idle = Q(assignee__wake_at=None) & ~Exists(held_issues().filter(assignee=OuterRef("assignee")))
    stalled &= Q(waits_for=Wait.NOTHING) & (is_idle | Q(assignee__paused=True))
    stuck = Issue.objects.filter(blocked | stalled, assignee__manager__in=managers, manager_told=False)
    sweep("tell a manager of stuck work", stuck, _tell_manager, most=100)


def _tell_manager(issue: Issue) -> None:
    assert issue.assignee and issue.assignee.manager_id
    store(issue, manager_told=True)
    text = issue.wait_reason or "Nothing has happened on it for an hour."
    notify(Actor.system(issue.company_id), issue.assignee.manager_id, Reason.STALLED, issue, text=text)


def report_failures() -> None:
    forget_old_failures()
    untold = lasting_failures().filter(is_reported=False, company__isnull=False)
    sweep(_REPORTING, untold.exclude(purpose=_REPORTING), _tell_owners)


def _tell_owners(failure: JobFailure) -> None:
    assert failure.company_id
    store(failure, is_reported=True)
    # Only its key, since the issue may be the very row that cannot be read.
    issue = Issue.objects.only("id").filter(pk=failure.issue_id).first() if failure.issue_id else None
    text = f"{failure} It goes on trying, and other work is not held up. The server's log has the cause."
    # One fault can hit a thousand rows, so the owners hear of each kind once a day.
    key = f"failing:{failure.company_id}:{failure.since:%Y%m%d}:{failure.purpose}"
    alert(failure.company_id, text, key=key, issue=issue)
