"""Turns what forms and addresses say into the values that actions and queries take."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.http import HttpRequest

from company.access.actor import Actor
from company.access.queries import colleagues, find
from company.core.errors import Malformed
from company.db.prepared import prepared
from company.models import Member, Role
from tasks.models import Goal, Issue, Label, Priority, Project, Status
from tasks.queries import get_issue

NOBODY = "none"
#: Stands for the rest of a large team, which the browser fetches when the menu is used.
MORE = "more"
MEMBERS_IN_MENU = 50
_ROLE = "role:"


def issue_fields(actor: Actor, given: Mapping[str, Any]) -> dict[str, Any]:
    """Parse the issue fields that are present in a form or a query string."""
    readers: dict[str, Callable[[str], Any]] = {
        "title": str,
        "description": str,
        "status": lambda text: _choice(Status, text),
        "priority": lambda text: _choice(Priority, text),
        "assignee": lambda text: _assignee(actor, text),
        "reviewer": lambda text: find(actor, Member, text) if text else None,
        "project": lambda text: find(actor, Project, text) if text else None,
        "goal": lambda text: find(actor, Goal, text),
        "parent": lambda text: get_issue(actor, text, "parent") if text.strip() else None,
        "blockers": lambda text: _issues(actor, text),
        "labels": lambda text: [name for name in text.split(",") if name.strip()],
    }
    return {name: read(given[name]) for name, read in readers.items() if name in given}


def present(given: Mapping[str, Any], *names: str) -> dict[str, Any]:
    return {name: given[name] for name in names if name in given}


def filled(given: Mapping[str, Any], *names: str) -> dict[str, Any]:
    return {name: given[name] for name in names if given.get(name)}


def _choice(choices: type[Status] | type[Priority], text: str) -> Status | Priority:
    for choice in choices:
        if choice.name.lower() == text:
            return choice
    known = ", ".join(choices.names).lower()
    raise Malformed(f"The {choices.__name__.lower()} must be one of: {known}.")


def _assignee(actor: Actor, text: str) -> Member | Role | None:
    if text in ("", NOBODY):
        return None
    return (
        find(actor, Role, text.removeprefix(_ROLE)) if text.startswith(_ROLE) else find(actor, Member, text)
    )


def _issues(actor: Actor, text: str) -> list[Issue]:
    return [get_issue(actor, name, "issue") for name in dict.fromkeys(text.upper().replace(",", " ").split())]


def whole_number(request: HttpRequest, name: str, default: int, most: int = 2**31 - 1) -> int:
    text = request.GET.get(name, "")
    return min(int(text), most) if text.isdecimal() and len(text) < 20 else default


Options = list[tuple[str, str]]


@dataclass
class Choices:
    """What the menus of a form offer, as (value, label). Each is loaded when a template first asks."""

    actor: Actor
    statuses = Status.choices
    forges, deliveries = Project.Forge.choices, Project.Delivery.choices
    priorities = [(priority.name.lower(), priority.label) for priority in Priority]

    @cached_property
    def members(self) -> Options:
        first = [(str(id), name) for id, name in _first_workers(self.actor.company_id)]
        return first if len(first) <= MEMBERS_IN_MENU else [*first[:MEMBERS_IN_MENU], (MORE, "More…")]

    @cached_property
    def assignees(self) -> Options:
        roles = self._options(Role.objects.filter(archived=False), "display_name")
        return self.members + [(_ROLE + id, f"Any {name}") for id, name in roles]

    @cached_property
    def projects(self) -> Options:
        return self._options(Project.objects.filter(archived=False), "display_name")

    @cached_property
    def goals(self) -> Options:
        return self._options(Goal.objects.filter(status=Goal.Status.ACTIVE), "title")

    @cached_property
    def labels(self) -> Options:
        return self._options(Label.objects.all(), "name")

    def _options(self, rows: Any, label: str) -> Options:
        mine = rows.filter(company=self.actor.company_id).order_by(label)
        return [(str(id), text) for id, text in mine.values_list("id", label)]


@prepared
def _first_workers(company_id: UUID) -> QuerySet[Member, tuple[UUID, str]]:
    workers = colleagues(company_id).exclude(access=Member.Access.VIEWER)
    return workers.order_by("handle").values_list("id", "name")[: MEMBERS_IN_MENU + 1]


def option_value(value: object) -> str:
    """How a menu names this value."""
    if isinstance(value, Priority):
        return value.name.lower()
    if isinstance(value, Role):
        return f"{_ROLE}{value.pk}"
    return str(getattr(value, "pk", value) or "")
