"""Which issues of a file the company has already."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from typing import NamedTuple
from uuid import UUID

from agents.backlog.reading import Backlog
from agents.backlog.sheet import Format
from company.access.actor import Actor
from company.access.queries import as_uuid
from company.core.text import fold
from company.models import Activity
from tasks.actions.importing import wording_of
from tasks.models import Comment, Issue
from tasks.models.issue import MADE_UP_KEY


class Stored(NamedTuple):
    id: UUID
    title: str
    status: str
    path: list[str]
    created_at: datetime


@dataclass
class Known:
    #: What the file's issues have, or will have, as their `source`.
    source: str
    #: By key. It includes those of earlier files, to which this one may link.
    issues: dict[str, Stored]
    #: The keys of those that an export of this very company lists. They are left alone.
    own: set[str]
    #: Those that somebody has changed here. A repeat does not bring their old links back.
    changed: set[UUID]
    comment_keys: dict[UUID, set[str]]


def find_known(actor: Actor, backlog: Backlog) -> Known:
    sources = (f"{backlog.format} ({number})" if number > 1 else str(backlog.format) for number in count(1))
    for source in sources:
        rows = Issue.objects.filter(company=actor.company_id, source=source, external_key__gt="")
        issues = {key: Stored(*rest) for key, *rest in rows.values_list("external_key", *Stored._fields)}
        events = Activity.objects.filter(issue_id__in=rows.values("id"))
        renamed = events.filter(verb="issue.changed", summary__startswith="changed the title")
        if not _is_another_list(actor, backlog, issues, set(renamed.values_list("issue_id", flat=True))):
            break
    changes = events.filter(verb__in=["issue.changed", "issue.moved", "issue.assigned"])
    comment_keys = defaultdict(set)
    for issue_id, key in Comment.objects.filter(issue__in=rows, source=source).values_list(
        "issue", "external_key"
    ):
        comment_keys[issue_id].add(key)
    own = _own_issues(actor, backlog)
    changed = set(filter(None, changes.values_list("issue_id", flat=True)))
    return Known(source, issues | own, set(own), changed, comment_keys)


def _is_another_list(
    actor: Actor, backlog: Backlog, issues: dict[str, Stored], renamed: set[UUID | None]
) -> bool:
    """Two spreadsheets may both number their rows from 1. Then most shared keys name different issues."""
    if backlog.format == Format.JIRA:
        return False
    shared = [key for key in backlog.entries.keys() & issues.keys() if not key.startswith(MADE_UP_KEY)]
    alike = 0
    for key in shared:
        stored, outside = issues[key], backlog.entries[key].outside
        # A bare day says too little.
        is_as_old = stored.created_at == outside.created_at and bool(stored.created_at.timestamp() % 86400)
        alike += (
            is_as_old
            or stored.id in renamed
            or fold(stored.title) == fold(wording_of(actor, outside)["title"])
        )
    return 2 * alike < len(shared)


def _own_issues(actor: Actor, backlog: Backlog) -> dict[str, Stored]:
    if backlog.format != Format.PULSEBOARD:
        return {}
    keys = {as_uuid(id): key for key, entry in backlog.entries.items() for id in entry.ids}
    rows = Issue.objects.filter(company=actor.company_id).values_list(*Stored._fields)
    return {keys[row[0]]: Stored(*row) for row in rows.iterator() if row[0] in keys}
