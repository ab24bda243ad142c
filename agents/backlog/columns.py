"""What trackers and spreadsheets call their columns."""

import re
from collections.abc import Sequence

from agents.backlog.sheet import Field, Format

#: Where a file has several names of one field, the earlier name wins, unless the field is in `_JOINED`.
_NAMES = {
    Field.KEY: "issue key, key, identifier, id, issue id, task id, ticket id, work item id, iid, number, #",
    Field.TITLE: "title, summary, issue title, task name, card name, subject, name, task, issue",
    Field.DESCRIPTION: "description, body, details, notes, card description",
    Field.STATUS: "status, state",
    Field.CATEGORY: "status category",
    Field.RESOLUTION: "resolution",
    Field.PRIORITY: "priority",
    Field.LABELS: "labels, label, tags, tag",
    Field.PARENT: "parent key, parent, parent id, parent issue, parent task, parent iid, "
    "custom field epic link, epic link, custom field parent link",
    Field.BLOCKED_BY: "blocked by, inward issue link blocks, inward issue link blocker, blockers, "
    "depends on, dependencies, blocked by dependencies",
    Field.BLOCKS: "blocks, outward issue link blocks, outward issue link blocker, blocking",
    Field.COMMENTS: "comment, comments",
    Field.CREATED: "created, created at, created date, created on, date created, created at utc",
    Field.UPDATED: "updated, updated at, updated date, updated on, last modified, modified, updated at utc",
    Field.ENDED: "ended, resolved, completed, completed at, closed, closed at, closed date, closed at utc",
    Field.CANCELLED: "canceled, cancelled, canceled at",
    Field.ARCHIVED: "archived, archived at",
    Field.DELETED: "deleted, deleted at, is deleted, trashed",
}
_JOINED = {Field.LABELS, Field.PARENT, Field.BLOCKED_BY, Field.BLOCKS, Field.COMMENTS}
OWN_ID = "Pulseboard ID"
_IDS = ("pulseboard id", "issue id", "id", "uuid")


def plain(name: str) -> str:
    """A name without case or punctuation: `createdAt`, `created_at` and `Created At` are one."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name[:200].replace("'", "").replace("’", ""))
    return " ".join(re.findall(r"[^\W_]+|#", spaced.casefold()))


def fields_of(header: Sequence[str]) -> list[Field | None]:
    """The field of each column."""
    names = [plain(name) for name in header]
    chosen: dict[str, Field] = {}
    for field, known in _NAMES.items():
        present = [name for name in known.split(", ") if name in names]
        chosen.update(dict.fromkeys(present if field in _JOINED else present[:1], field))
    return [chosen.get(name, Field.ID if name in _IDS else None) for name in names]


def format_of(header: Sequence[str]) -> Format:
    names = set(map(plain, header))
    if plain(OWN_ID) in names:
        return Format.PULSEBOARD
    if {"summary", "issue key"} <= names:
        return Format.JIRA
    if {"id", "title"} <= names and names & {"team", "cycle number", "parent issue"}:
        return Format.LINEAR
    return Format.CSV
