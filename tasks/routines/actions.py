"""Recurring issues. Beat says when to look; `Routine.due_at` decides whether a firing is due."""

import json
from datetime import datetime, timedelta
from itertools import islice, takewhile
from typing import TypedDict, Unpack
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone
from django_celery_beat.models import CrontabSchedule, PeriodicTask

from company.access.actor import Actor, action
from company.actions.activity import record
from company.actions.sweeps import sweep
from company.core.dates import date_and_time
from company.core.errors import AgainstRule
from company.db.rows import store
from company.models import Member, Role
from company.models.lock import company_transaction
from tasks.actions.creating import clean_description, clean_title, create_issue
from tasks.actions.handover import assignee_fields
from tasks.models import Issue, Priority, Project
from tasks.models.routine import Routine
from tasks.routines.schedule import firings, is_interval, next_firing, parse_cron, parse_zone

FIRING_JOB = "tasks.fire_routine"
MOST_ROUTINES = 500
MOST_COUNTED = 1000
#: As in cron, a clock that is set back by more than this has been corrected, and times of day come again.
CORRECTION = timedelta(hours=3)


class RoutineFields(TypedDict, total=False):
    title: str
    description: str
    priority: Priority
    project: Project | None
    assignee: Member | Role | None
    cron: str
    timezone: str
    enabled: bool


def routines_of(actor: Actor) -> QuerySet[Routine]:
    related = ("periodic_task__crontab", "assignee", "assignee_role", "project", "last_issue")
    return actor.company.routines.select_related(*related).order_by("created_at", "id")


@action
def create_routine(actor: Actor, **fields: Unpack[RoutineFields]) -> Routine:
    """Needs `title` and `cron`."""
    actor.require_person("add routines")
    if actor.company.routines.count() >= MOST_ROUTINES:
        raise AgainstRule(f"A company has at most {MOST_ROUTINES} routines.")
    routine = Routine(company=actor.company)
    routine.periodic_task = PeriodicTask.objects.create(
        name=f"routine {routine.id}",
        task=FIRING_JOB,
        args=json.dumps([str(routine.id)]),
        crontab=CrontabSchedule.objects.create(timezone="UTC"),
    )
    _fill(actor, routine, {"enabled": True, **fields})
    record(actor, "routine.created", f"added the routine “{routine}”")
    return routine


@action
def update_routine(actor: Actor, *, routine: Routine, **fields: Unpack[RoutineFields]) -> Routine:
    actor.require_person("change routines")
    _fill(actor, routine, fields)
    record(actor, "routine.changed", f"changed the routine “{routine}”", fields=sorted(fields))
    return routine


@action
def delete_routine(actor: Actor, *, routine: Routine) -> None:
    actor.require_person("delete routines")
    crontab = routine.periodic_task.crontab
    routine.delete()
    crontab.delete()
    record(actor, "routine.deleted", f"deleted the routine “{routine}”")


@action
def run_routine(actor: Actor, *, routine: Routine) -> Issue:
    """Make its issue now, and leave its schedule as it is."""
    actor.require_person("run routines")
    if routine.last_issue and routine.last_issue.is_open:
        raise AgainstRule(f"{routine.last_issue}, the last issue of this routine, is still open.")
    return _open_issue(actor, routine)


def _fill(actor: Actor, routine: Routine, fields: RoutineFields) -> None:
    routine.title = clean_title(actor, fields.get("title", routine.title))
    routine.description = clean_description(actor, fields.get("description", routine.description))
    routine.priority = fields.get("priority", routine.priority)
    routine.project = fields.get("project", routine.project)
    if "assignee" in fields:
        for name, value in assignee_fields(fields["assignee"]).items():
            setattr(routine, name, value)
    task, before = routine.periodic_task, (routine.cron, routine.timezone, routine.enabled)
    for name, value in parse_cron(fields.get("cron", routine.cron)).items():
        setattr(task.crontab, name, value)
    task.crontab.timezone = parse_zone(fields.get("timezone", routine.timezone))
    task.enabled = fields.get("enabled", routine.enabled)
    if (routine.cron, routine.timezone, task.enabled) != before or routine._state.adding:
        task.crontab.save()
        task.save()
        routine.due_at = next_firing(task.crontab, timezone.now()) if task.enabled else None
    routine.save()


def _due() -> QuerySet[Routine]:
    return Routine.objects.filter(due_at__lte=timezone.now(), company__archived=False)


def fire(routine_id: UUID | str) -> None:
    due = _due().filter(pk=routine_id)
    for company_id in due.values_list("company", flat=True):
        with company_transaction(company_id):
            if routine := due.select_related("periodic_task__crontab", "last_issue").first():
                _fire(Actor.system(company_id), routine)


def fire_overdue() -> None:
    """Beat sends a firing once, and after downtime loads only the schedules that are within two hours."""
    sweep("fire a routine", _due(), lambda routine: _fire(Actor.system(routine.company_id), routine))


def reschedule_routines(set_back: timedelta) -> None:
    """Plan by the new time, after the machine's clock has been set back."""

    def reschedule(routine: Routine) -> None:
        crontab = routine.periodic_task.crontab
        if set_back > CORRECTION or is_interval(crontab):
            store(routine, due_at=next_firing(crontab, timezone.now()))

    sweep("reschedule a routine", Routine.objects.filter(due_at__gt=timezone.now()), reschedule)


def _fire(system: Actor, routine: Routine) -> None:
    now, was_due, issue = timezone.now(), routine.due_at, routine.last_issue
    assert was_due, "only a routine that is due fires"
    # Counted from now, so however many firings were missed, this is their only catch-up.
    store(routine, due_at=next_firing(routine.periodic_task.crontab, now))
    if issue is None or not issue.is_open:
        issue = _open_issue(system, routine)
    else:
        store(routine, skipped=routine.skipped + 1)
        if routine.skipped == 1:
            summary = f"skipped the routine “{routine}”, because {issue} is still open"
            record(system, "routine.skipped", summary, issue_id=issue.id)
    _record_missed(system, routine, issue, was_due, now)


def _record_missed(system: Actor, routine: Routine, issue: Issue, was_due: datetime, now: datetime) -> None:
    crontab = routine.periodic_task.crontab
    passed = takewhile(lambda moment: moment <= now, firings(crontab, was_due))
    if missed := len(list(islice(passed, MOST_COUNTED))):
        count = f"{'at least ' * (missed == MOST_COUNTED)}{missed:,} firing{'s' * (missed > 1)}"
        since = was_due.astimezone(crontab.timezone)
        summary = (
            f"missed {count} of the routine “{routine}”, "
            f"which could not run from {date_and_time(since)} until now"
        )
        record(system, "routine.missed", summary, issue_id=issue.id, missed=missed, since=was_due)


def _open_issue(actor: Actor, routine: Routine) -> Issue:
    issue = create_issue(
        actor,
        title=routine.title,
        description=routine.description,
        priority=Priority(routine.priority),
        project=routine.project,
        assignee=routine.assignee or routine.assignee_role,
    )
    store(routine, last_issue=issue, skipped=0)
    record(actor, "routine.fired", f"opened {issue} for the routine “{routine}”", issue_id=issue.id)
    return issue
