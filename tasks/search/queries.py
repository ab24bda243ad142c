"""Searching a company's issues, documents and comments."""

from dataclasses import dataclass
from itertools import chain, islice, pairwise, zip_longest
from uuid import UUID

from django.db.models import Q, QuerySet

from company.actor import Actor
from company.text import clean_line
from tasks.models import Comment, Document, Issue
from tasks.queries import issues_of
from tasks.search.index import Kind, matching_issue_ids, newest_matches
from tasks.search.words import occurrences, stems, without_fillers

QUERY_LENGTH = 500
MOST_HITS = 1000
#: Among this many of the newest matching issues, those that match by title come first.
RANKED_ISSUES = 100
#: A filtered list holds the issues of this many of the newest matching comments, and as many documents.
NEWEST_IN_FILTER = 200
EXCERPT_LENGTH = 240


@dataclass(frozen=True)
class Hit:
    kind: Kind
    row: Issue | Document | Comment
    issue: Issue
    #: Text around the first match, in pieces. Every second piece is a word that was asked for.
    pieces: list[str]

    @property
    def excerpt(self) -> str:
        return "".join(self.pieces)


def matching(issues: QuerySet[Issue], company_id: UUID, q: str) -> QuerySet[Issue]:
    """Those of the issues that hold every word of `q`: in their own text, a comment or a document."""
    query = _clean(q)
    if not stems(query):
        return issues.none() if query else issues
    found = {kind: newest_matches(company_id, kind, query, NEWEST_IN_FILTER) for kind in Kind}
    listed = Q(pk__in={issue_id for matches in found.values() for _, issue_id in matches})
    if len(found[Kind.ISSUE]) < NEWEST_IN_FILTER:
        # Given only ids, the database looks those up and need not walk the company's issues.
        return issues.filter(listed)
    return issues.filter(listed | Q(pk__in=matching_issue_ids(company_id, query)))


def search(actor: Actor, q: str, *, kind: Kind | None = None, limit: int = 30, offset: int = 0) -> list[Hit]:
    """What holds every word of `q`. The kinds take turns, so that none crowds the others out."""
    query, end = _clean(q), min(offset + limit, MOST_HITS)
    if not (wanted := stems(query)):
        return []
    found = {each: _ids(actor, each, query, end) for each in ([kind] if kind else Kind)}
    turns = zip_longest(*([(each, id) for id in ids] for each, ids in found.items()))
    shown = list(islice(filter(None, chain.from_iterable(turns)), offset, end))
    rows = {each: _rows(actor, each, [id for of, id in shown if of == each]) for each in found}
    return [_hit(each, rows[each][id], wanted) for each, id in shown if id in rows[each]]


def _clean(q: str) -> str:
    return without_fillers(clean_line("q", q, limit=QUERY_LENGTH, required=False))


def _ids(actor: Actor, kind: Kind, query: str, limit: int) -> list[UUID]:
    if kind != Kind.ISSUE:
        return [id for id, _ in newest_matches(actor.company_id, kind, query, limit)]
    ids = [id for id, _ in newest_matches(actor.company_id, kind, query, max(limit, RANKED_ISSUES))]
    named = list(issues_of(actor).filter(identifier=query.upper()).values_list("id", flat=True))
    wanted, newest = stems(query), Issue.objects.filter(pk__in=ids[:RANKED_ISSUES])
    by_title = {id for id, title in newest.values_list("id", "title") if wanted <= stems(title)}
    return list(dict.fromkeys(named + sorted(ids, key=lambda id: id not in by_title)))


def _rows(actor: Actor, kind: Kind, ids: list[UUID]) -> dict[UUID, Issue | Document | Comment]:
    rows: QuerySet[Issue] | QuerySet[Document] | QuerySet[Comment] = Issue.objects.all()
    if kind != Kind.ISSUE:
        written = Document.objects.all() if kind == Kind.DOCUMENT else Comment.objects.all()
        rows = written.select_related("issue", "author").defer("issue__description")
    return {row.id: row for row in rows.filter(pk__in=ids) if row.company_id == actor.company_id}


def _hit(kind: Kind, row: Issue | Document | Comment, wanted: set[str]) -> Hit:
    if isinstance(row, Issue):
        return Hit(kind, row, row, _pieces(row.description, wanted))
    return Hit(kind, row, row.issue, _pieces(row.body if isinstance(row, Comment) else row.content, wanted))


def _pieces(text: str, wanted: set[str]) -> list[str]:
    first = next(occurrences(wanted, text), None)
    start = max(first.start() - EXCERPT_LENGTH // 4, 0) if first else 0
    end = start + EXCERPT_LENGTH
    excerpt = "…" * (start > 0) + " ".join(text[start:end].split()) + "…" * (end < len(text))
    cuts = [0, *(edge for word in occurrences(wanted, excerpt) for edge in word.span()), len(excerpt)]
    return [excerpt[left:right] for left, right in pairwise(cuts)]
