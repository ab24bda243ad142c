"""Bringing in issues and comments that were written elsewhere. Nobody is notified, and no agent starts."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from company.access.actor import Actor, action
from company.access.vault import scrub
from company.core.text import BODY_LENGTH, NAME_LENGTH, TITLE_LENGTH, clean_line, clean_name, fold, shorten
from company.db.prepared import prepared
from company.db.rows import insert, store
from tasks.actions.creating import create_issue
from tasks.actions.links import set_blockers, set_parent
from tasks.models import ENDED, Comment, Issue, Priority, Project, Status
from tasks.models.issue import EXTERNAL_KEY_LENGTH
from tasks.rules import limits


@dataclass(frozen=True)
class OutsideComment:
    #: The same each time that it is brought in, and no other's on its issue.
    key: str
    body: str
    #: Who wrote it, and where, as in "**alice** wrote".
    heading: str = ""
    created_at: datetime | None = None


@dataclass(frozen=True)
class OutsideIssue:
    key: str
    title: str
    description: str = ""
    status: Status = Status.BACKLOG
    priority: Priority | None = None
    labels: Sequence[str] = ()
    comments: Sequence[OutsideComment] = ()
    created_at: datetime | None = None
    updated_at: datetime | None = None
    ended_at: datetime | None = None


@action
def import_issue(
    actor: Actor,
    *,
    source: str,
    outside: OutsideIssue,
    project: Project | None = None,
    parent: Issue | None = None,
) -> tuple[Issue, bool]:
    """The issue, and whether it is new. One that the source has given before only gains its new comments."""
    actor.require_person("import issues")
    source, key = clean_name(source, "source"), clean_line("key", outside.key, limit=EXTERNAL_KEY_LENGTH)
    known = next(iter(_imported_as(actor.company_id, source, key)), None)
    issue = known or create_issue(
        actor,
        **wording_of(actor, outside),
        status=outside.status,
        priority=outside.priority,
        project=project,
        parent=parent,
        source=source,
        external_key=key,
    )
    import_comments(actor, issue, source, outside.comments)
    if not known:
        created_at = outside.created_at or issue.created_at
        updated_at = outside.updated_at or outside.ended_at or created_at
        ended_at = (outside.ended_at or updated_at) if issue.status in ENDED else None
        store(issue, created_at=created_at, updated_at=updated_at, ended_at=ended_at)
    return issue, not known


@prepared
def _imported_as(company_id: UUID, source: str, key: str) -> QuerySet[Issue]:
    # The last condition is that of the index.
    return Issue.objects.filter(company=company_id, external_key=key, source=source, external_key__gt="")


@action
def import_link(actor: Actor, *, issue: Issue, parent: Issue | None, blocker: Issue | None) -> None:
    """Give an imported issue a parent, if it has none, or one more blocker."""
    actor.require_person("import issues")
    if parent and not issue.parent_id:
        set_parent(actor, issue, parent)
    if blocker:
        set_blockers(issue, list({*issue.blockers.all(), blocker}))


def wording_of(actor: Actor, outside: OutsideIssue) -> dict[str, Any]:
    """Cut to the board's limits, since its writer cannot be asked to."""
    names = (shorten(" ".join(scrub(actor.company, name).split()), NAME_LENGTH) for name in outside.labels)
    title = " ".join(scrub(actor.company, outside.title).split())
    return {
        "title": shorten(title or outside.key, TITLE_LENGTH),
        "description": _text(actor, outside.description),
        "labels": list({fold(name): name for name in names if name}.values())[: limits.LABELS],
    }


def import_comments(
    actor: Actor, issue: Issue, source: str, comments: Sequence[OutsideComment]
) -> list[Comment]:
    """Add the new ones as outside text, and return those. The rest take their edits. Inside an action."""
    if not comments:
        return []
    earlier = issue.comments.exclude(external_key="") if issue.comment_count else ()
    known, added = {comment.external_key: comment for comment in earlier}, list[Comment]()
    author, now = Actor.system(actor.company_id).member, timezone.now()
    for outside in comments:
        body = _text(actor, f"{outside.heading}:\n\n{outside.body}" if outside.heading else outside.body)
        key = clean_line("key", outside.key, limit=EXTERNAL_KEY_LENGTH)
        if key in known:
            if known[key].body != body:
                store(known[key], body=body)
        elif outside.body.strip():
            known[key] = Comment(
                company_id=actor.company_id,
                issue=issue,
                number=issue.comment_count + len(added) + 1,
                author=author,
                body=body,
                source=source,
                external_key=key,
                created_at=outside.created_at or now,
            )
            added.append(insert(known[key]))
    if added:
        store(issue, comment_count=added[-1].number, updated_at=now)
    return added


def _text(actor: Actor, text: str) -> str:
    return shorten(scrub(actor.company, text).replace("\r\n", "\n").strip(), BODY_LENGTH)
