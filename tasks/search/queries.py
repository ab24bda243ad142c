"""Searching a company's issues, documents, comments, attachments' names and notes."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice, zip_longest
from uuid import UUID

from django.db.models import QuerySet

from company.access.actor import Actor
from tasks.models import Attachment, Comment, Document, Issue
from tasks.models.issue import CHAT
from tasks.models.note import Note
from tasks.queries import issues_of
from tasks.search.excerpts import excerpt_of, marked
from tasks.search.index import Kind, newest_matches
from tasks.search.notes import searchable_notes
from tasks.search.words import clean_query, stems

MOST_HITS = 1000
#: Among this many of the newest matching issues, those that match by title come first.
RANKED_ISSUES = 100

Found = Issue | Document | Comment | Attachment | Note
_WRITTEN: dict[Kind, type[Document | Comment | Attachment | Note]] = {
    Kind.DOCUMENT: Document,
    Kind.COMMENT: Comment,
    Kind.ATTACHMENT: Attachment,
    Kind.NOTE: Note,
}


@dataclass(frozen=True)
class Hit:
    kind: Kind
    row: Found
    #: The stems of the query.
    wanted: set[str]

    @property
    def issue(self) -> Issue | None:
        """Only a note may have none."""
        return self.row if isinstance(self.row, Issue) else self.row.issue

    @cached_property
    def pieces(self) -> list[str]:
        """Text around the first match, parsed only on demand. Every second piece is a matching word."""
        if isinstance(self.row, Issue):
            return excerpt_of(self.row.description, self.wanted)
        if isinstance(self.row, Attachment | Note):
            return marked(self.row.text if isinstance(self.row, Note) else self.row.name, self.wanted)
        return excerpt_of(self.row.body if isinstance(self.row, Comment) else self.row.content, self.wanted)

    @property
    def excerpt(self) -> str:
        return "".join(self.pieces)


def search(actor: Actor, q: str, *, kind: Kind | None = None, limit: int = 30, offset: int = 0) -> list[Hit]:
    """What holds every word of `q`. The kinds take turns, so that none crowds the others out."""
    query, end = clean_query(q), min(offset + limit, MOST_HITS)
    if not (wanted := stems(query)):
        return []
    found = {each: _ids(actor, each, query, end) for each in ([kind] if kind else Kind)}
    turns = zip_longest(*([(each, id) for id in ids] for each, ids in found.items()))
    shown = list(islice(filter(None, chain.from_iterable(turns)), offset, end))
    rows = {each: _rows(actor, each, [id for of, id in shown if of == each]) for each in found}
    return [Hit(each, rows[each][id], wanted) for each, id in shown if id in rows[each]]


def _ids(actor: Actor, kind: Kind, query: str, limit: int) -> list[UUID]:
    if kind == Kind.NOTE:
        ids = [id for id, _ in newest_matches(actor.company_id, kind, query, MOST_HITS)]
        return list(searchable_notes(actor).filter(pk__in=ids).values_list("id", flat=True)[:limit])
    if kind != Kind.ISSUE:
        return [id for id, _ in newest_matches(actor.company_id, kind, query, limit)]
    ids = [id for id, _ in newest_matches(actor.company_id, kind, query, max(limit, RANKED_ISSUES))]
    named = list(issues_of(actor).filter(identifier=query.upper()).values_list("id", flat=True))
    wanted, newest = stems(query), Issue.objects.filter(pk__in=ids[:RANKED_ISSUES])
    by_title = {id for id, title in newest.values_list("id", "title") if wanted <= stems(title)}
    return list(dict.fromkeys(named + sorted(ids, key=lambda id: id not in by_title)))


def _rows(actor: Actor, kind: Kind, ids: list[UUID]) -> dict[UUID, Found]:
    rows: QuerySet[Found] = Issue.objects.all()
    if kind != Kind.ISSUE:
        rows = _WRITTEN[kind].objects.select_related("issue", "author").defer("issue__description")
        rows = rows.exclude(issue__status=CHAT)
    return {row.id: row for row in rows.filter(pk__in=ids) if row.company_id == actor.company_id}
