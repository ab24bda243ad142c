"""Looking words up in the database's own full-text index, which the migrations build."""

import json
from collections.abc import Iterable
from uuid import UUID

from django.db import connection, models
from django.db.models.expressions import RawSQL

from tasks.search.words import stems

#: PostgreSQL's index has no order, so a common word is quicker to find among the newest entries.
NEWEST_READ, FURTHEST_READ = 3000, 60_000

_WORDS = "plainto_tsquery('tasks_words', tasks_search_text(%s))"
_POSTGRESQL_NEWEST = f"""
    SELECT source_id, issue_id
    FROM (SELECT * FROM tasks_search WHERE scope = %s ORDER BY id DESC LIMIT %s) newest
    WHERE words @@ {_WORDS} ORDER BY id DESC LIMIT %s"""
_POSTGRESQL_ALL = f"FROM tasks_search WHERE words @@ (%s::tsquery && {_WORDS}) AND numnode({_WORDS}) > 0"
# CROSS JOIN makes SQLite start from the full-text index.
_SQLITE_ALL = """
    FROM tasks_search_words CROSS JOIN tasks_search ON id = tasks_search_words.rowid
    WHERE tasks_search_words MATCH %s"""
# IS TRUE keeps PostgreSQL from reading all of a common word's entries in the full-text index.
_POSTGRESQL_AMONG = f"""
    SELECT issue FROM unnest(%s::uuid[]) issue, LATERAL (
        SELECT FROM tasks_search
        WHERE issue_id = issue AND (words @@ (SELECT {_WORDS})) IS TRUE LIMIT 1) one"""
# Reading an entry's stems takes a small part of the time of looking that one entry up with MATCH.
_SQLITE_AMONG = """
    SELECT value FROM json_each(%s) WHERE EXISTS (
        SELECT 1 FROM tasks_search CROSS JOIN tasks_search_words ON tasks_search_words.rowid = tasks_search.id
        WHERE issue_id = value AND {has_every_stem})"""


class Kind(models.TextChoices):
    ISSUE = "issue"
    DOCUMENT = "document"
    COMMENT = "comment"
    ATTACHMENT = "attachment"
    NOTE = "note"


#: A note is no part of its issue, and its entry has its own id in place of the issue's.
ON_ISSUES = [kind for kind in Kind if kind != Kind.NOTE]


def newest_matches(company_id: UUID, kind: Kind, query: str, limit: int) -> list[tuple[UUID, UUID]]:
    """The ids of what holds every word of the query, each with its issue's id, newest first."""
    matches, values = _all_matches(company_id, kind, query)
    if connection.vendor == "sqlite":
        order = "ORDER BY tasks_search_words.rowid DESC LIMIT %s"
        return _fetch(f"SELECT source_id, issue_id {matches} {order}", [*values, limit])
    for span in (NEWEST_READ, FURTHEST_READ):
        found = _fetch(_POSTGRESQL_NEWEST, [_scope(company_id, kind), span, query, limit])
        if len(found) == limit:
            return found
        # At this rate, reading further back would not fill the page either.
        if len(found) * FURTHEST_READ < limit * span:
            break
    return _fetch(f"SELECT source_id, issue_id {matches} ORDER BY id DESC LIMIT %s", [*values, limit])


def matching_issue_ids(company_id: UUID, query: str) -> RawSQL:
    """A subquery for the issue of every match. Under an OR, PostgreSQL would run it again for each issue."""
    parts = [_all_matches(company_id, kind, query) for kind in ON_ISSUES]
    sql = " UNION ALL ".join(f"SELECT issue_id {matches}" for matches, _ in parts)
    return RawSQL(sql, [value for _, values in parts for value in values])


def matching_among(issue_ids: list[UUID], query: str) -> set[UUID]:
    """Those of the issues that have a match, found through each one's own entries."""
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            wanted = [f" {stem} " for stem in stems(query)]
            sql = _SQLITE_AMONG.format(has_every_stem=" AND ".join(["instr(words || ' ', %s)"] * len(wanted)))
            cursor.execute(sql, [json.dumps([id.hex for id in issue_ids]), *wanted])
        else:
            cursor.execute(_POSTGRESQL_AMONG, [issue_ids, query])
        return {UUID(str(id)) for (id,) in cursor.fetchall()}


def as_subquery(numbers: Iterable[int]) -> RawSQL:
    """The numbers as a subquery with one parameter, since databases limit how many a query may have."""
    listed = ",".join(map(str, numbers))
    if connection.vendor == "sqlite":
        return RawSQL("SELECT value FROM json_each(%s)", [f"[{listed}]"])
    return RawSQL("SELECT unnest(%s::integer[])", [f"{{{listed}}}"])


def _all_matches(company_id: UUID, kind: Kind, query: str) -> tuple[str, list[str]]:
    scope = _scope(company_id, kind)
    if connection.vendor == "sqlite":
        return _SQLITE_ALL, [_phrases([*stems(query), scope])]
    return _POSTGRESQL_ALL, [scope, query, query]


def _phrases(words: Iterable[str]) -> str:
    # Stems are letters and digits. In quotes, none is an operator.
    return " ".join(f'"{word}"' for word in words)


def _scope(company_id: UUID, kind: Kind) -> str:
    """A word that every entry has. No text can yield it, because it starts with a sign."""
    return f"§{kind[0]}{company_id.hex}"


def _fetch(sql: str, values: list[str | int]) -> list[tuple[UUID, UUID]]:
    with connection.cursor() as cursor:
        cursor.execute(sql, values)
        return [(UUID(str(source)), UUID(str(issue))) for source, issue in cursor.fetchall()]
