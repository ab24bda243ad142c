"""Importing what a company works on: goals, projects, tasks, recurring tasks and notes."""

from functools import partial
from typing import Any

from agents.packages.command_settings import command_settings_in, report_hosts
from agents.packages.documents import Fields
from agents.packages.limits import amount_in
from agents.packages.package import MOST_NOTES, Document
from agents.packages.progress import Import, Steps
from company.access.queries import ceo_of, colleagues
from company.core.money import in_words
from company.core.text import fold
from company.models import Member, Role
from tasks.actions.creating import create_issue
from tasks.actions.editing import update_issue
from tasks.actions.goals import set_goal
from tasks.actions.notes import save_note
from tasks.actions.projects import DEFAULT_BUDGET, create_project
from tasks.models import Issue, Priority, Status
from tasks.routines.actions import MOST_ROUTINES, create_routine, update_routine
from tasks.routines.schedule import parse_cron, parse_zone

PLACEHOLDER_CRON = "0 9 * * 1"
MOST_GOALS = 500


def add_goals(job: Import) -> Steps:
    front, descriptions = job.package.company.front, job.package.company.ours.section("goals")
    listed = front.get("goals") or []
    listed = listed if isinstance(listed, list) else [listed]
    if len(listed) > MOST_GOALS:
        raise front.fault("goals", f"a package has at most {MOST_GOALS} goals.")
    for title, description in (_wording(goal, descriptions) for goal in listed if goal):
        if fold(title) in job.catalog.goals:
            job.report.matched_names["goal"].append(title)
            continue
        is_held = _would_start(job, ceo_of(job.actor.company_id) or job.actor.member)
        with front.locating_errors("goals"):
            status = Status.BACKLOG if is_held else Status.TODO
            goal = set_goal(job.actor, title=title, description=description, plan_status=status)
        job.catalog.goals[fold(title)] = goal
        job.count("goal", goal, title)
        if is_held:
            _hold_issue(job, "goal", goal.issues.get())
        yield


def _would_start(job: Import, assignee: Member | Role | None) -> bool:
    """Whether work for this assignee could cost money before a person does anything more."""
    if assignee is None:
        return job.actor.company.routes_issues
    if isinstance(assignee, Role):
        return colleagues(job.actor.company_id).filter(role=assignee.pk, paused=False).exists()
    return assignee.is_agent and not assignee.paused


def _hold_issue(job: Import, kind: str, issue: Issue) -> None:
    job.report.held_names[kind].append(issue.title)
    job.starters.append(partial(update_issue, job.actor, issue=issue, status=Status.TODO))


def _wording(goal: Any, descriptions: Fields) -> tuple[str, str]:
    if not isinstance(goal, Fields):
        return str(goal), str(descriptions.values.get(str(goal)) or "")
    if title := goal.text("title") or goal.text("name"):
        return title, goal.text("description")
    # YAML takes a sentence with a colon in it for a mapping.
    return "; ".join(f"{key}: {goal.text(key)}".strip() for key in goal.values), ""


def _goal_of(job: Import, document: Document) -> dict[str, Any]:
    goal = job.stored(job.catalog.goals.get(fold(document.ours.text("goal"))))
    return {"goal": goal} if goal else {}


def add_projects(job: Import) -> Steps:
    for document in job.missing("project"):
        fields: dict[str, Any] = {"name": document.name, "description": document.description}
        fields |= command_settings_in(document.ours)
        budget = amount_in(document.ours, "budgetUsd")
        with document.front.locating_errors():
            project = create_project(job.actor, budget=budget, **fields, **_goal_of(job, document))
        limit = in_words(DEFAULT_BUDGET if budget is None else budget)
        job.add(document, project, name=f"{project} ({limit} a month)")
        report_hosts(job.report, document.ours, str(project))
        yield


def add_tasks(job: Import) -> Steps:
    routines = job.actor.company.routines.count()
    for document in job.missing("task"):
        front, assignee = document.front, _assignee(job, document)
        project = job.follow(document, "project", front.text("project") or document.enclosing_project)
        fields: dict[str, Any] = {
            "title": document.name,
            "description": document.description,
            "priority": _priority(front),
            "project": job.stored(project),
            "assignee": job.stored(assignee),
        }
        is_routine = bool(front.flag("recurring") or front.get("schedule"))
        # A dry run stores no routines, so the action cannot count them.
        if (routines := routines + is_routine) > MOST_ROUTINES:
            raise front.fault("recurring", f"a company has at most {MOST_ROUTINES} routines.")
        with front.locating_errors():
            (_add_routine if is_routine else _add_issue)(job, document, fields, _would_start(job, assignee))
        yield


def _add_issue(job: Import, document: Document, fields: dict[str, Any], would_start: bool) -> None:
    status, labels = _status(job, document.front), document.front.texts("labels")
    is_held = would_start and status == Status.TODO
    status = Status.BACKLOG if is_held else status
    issue = create_issue(job.actor, **fields, **_goal_of(job, document), status=status, labels=labels)
    job.add(document, issue)
    if is_held:
        _hold_issue(job, "task", issue)


def _add_routine(job: Import, document: Document, fields: dict[str, Any], would_start: bool) -> None:
    fields |= _schedule(job, document)
    is_held = would_start and fields["enabled"]
    fields["enabled"] &= not is_held
    routine = create_routine(job.actor, **fields)
    job.add(document, routine, counted_as="routine")
    if is_held:
        job.report.held_names["routine"].append(routine.title)
        job.starters.append(partial(update_routine, job.actor, routine=routine, enabled=True))


def add_notes(job: Import) -> Steps:
    ours = job.package.company.ours
    texts = ours.texts("notes") if isinstance(ours.get("notes"), list) else [ours.text("notes")]
    if len(texts) > MOST_NOTES:
        raise ours.fault("notes", f"a package has at most {MOST_NOTES} notes.")
    for text in filter(None, texts):
        if fold(text) in job.catalog.notes:
            job.report.matched_names["note"].append(text)
            continue
        with ours.locating_errors("notes"):
            job.count("note", save_note(job.actor, text=text), text)
        job.catalog.notes.add(fold(text))
        yield


def _priority(front: Fields) -> Priority:
    name = (front.text("priority") or "medium").upper()
    if name not in Priority.names:
        raise front.fault("priority", "priority must be critical, high, medium or low.")
    return Priority[name]


def _status(job: Import, front: Fields) -> Status:
    """Only a task that is plainly still to do starts by itself."""
    status = front.text("status").lower() or Status.TODO
    if status not in (Status.TODO, Status.BACKLOG):
        job.leave_out(front, f"the status {status}. The issue is in the backlog.")
    return Status.TODO if status == Status.TODO else Status.BACKLOG


def _assignee(job: Import, document: Document) -> Member | Role | None:
    if agent := job.follow(document, "agent", document.front.text("assignee")):
        return agent.member
    return job.catalog.roles.get(document.ours.text("role"))


def _schedule(job: Import, document: Document) -> dict[str, Any]:
    routines = job.package.extension.section("routines")
    names = (document.slug, document.front.text("slug"), document.folder_name)
    settings = routines.section(next((name for name in names if routines.get(name)), ""))
    if others := [key for key in settings.values if key.lower() != "triggers"]:
        job.leave_out(settings, f"{', '.join(others)} of {document.slug}.")
    if others := [key for key in ("labels", "status") if document.front.get(key)]:
        job.leave_out(document.front, f"{', '.join(others)}, which a routine does not have.")
    triggers = settings.sections("triggers")
    timed = next((trigger for trigger in triggers if trigger.text("cronExpression")), None)
    if timed is None:
        note = "its schedule, which no cron expression gives. The routine is switched off until you set one."
        job.leave_out(document.front, note)
        return {"cron": PLACEHOLDER_CRON, "enabled": False}
    if len(triggers) > 1:
        job.leave_out(settings, f"all triggers of {document.slug} but its first schedule.")
    cron, zone = timed.text("cronExpression"), timed.text("timezone") or "UTC"
    with timed.locating_errors("cronExpression"):
        parse_cron(cron)
    with timed.locating_errors():
        parse_zone(zone)
    return {"cron": cron, "timezone": zone, "enabled": timed.flag("enabled", True)}
