"""A company's issues as CSV, which a spreadsheet opens safely and an import reads again."""

import csv
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from io import TextIOWrapper
from tempfile import TemporaryFile
from typing import IO, Any
from uuid import UUID

from django.db.models import Max
from django.http import FileResponse

from agents.backlog import cells
from agents.backlog.columns import OWN_ID
from company.access.actor import Actor
from company.core.web_threads import long_work
from tasks.models import Blocker, Comment, Issue, Priority, Status
from tasks.models.issue import MADE_UP_KEY
from tasks.queries import issues_of

PAGE = 500
_COLUMNS = {
    "Key": "identifier",
    "Title": "title",
    "Description": "description",
    "Status": "status",
    "Priority": "priority",
    "Labels": None,
    "Parent": "parent__identifier",
    "Blocked by": None,
    "Assignee": "assignee__name",
    "Role": "assignee_role__slug",
    "Project": "project__name",
    "Goal": "goal__title",
    "Created": "created_at",
    "Updated": "updated_at",
    "Ended": "ended_at",
    "Old key": "external_key",
    OWN_ID: "id",
}


def csv_download(actor: Actor) -> FileResponse:
    file = TemporaryFile()  # noqa: SIM115 (the response closes it)
    with long_work(actor.company_id):
        write_csv(actor, file)
    file.seek(0)
    name = f"{actor.company.issue_prefix}-issues.csv"
    return FileResponse(file, as_attachment=True, filename=name, content_type="text/csv; charset=utf-8")


def write_csv(actor: Actor, file: IO[bytes]) -> None:
    # Without a byte order mark, Excel reads the file in the machine's old code page.
    text = TextIOWrapper(file, encoding="utf-8-sig", newline="")
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    most = issues_of(actor).aggregate(most=Max("comment_count"))["most"] or 0
    writer.writerow([*_COLUMNS, *["Comment"] * most])
    for values, comments in _rows(actor):
        # A comment that was written during the export has no column.
        writer.writerow(map(cells.as_text, [*values, *comments[:most], *[""] * (most - len(comments))]))
    text.detach()


def _rows(actor: Actor) -> Iterator[tuple[list[str], list[str]]]:
    issues, last = issues_of(actor).order_by("number").values("number", *filter(None, _COLUMNS.values())), 0
    while page := list(issues.filter(number__gt=last)[:PAGE]):
        ids, last = [issue["id"] for issue in page], page[-1]["number"]
        labelled = Issue.labels.through.objects.filter(issue__in=ids).order_by("label__handle")
        labels = _by_issue(labelled.values_list("issue", "label__name"))
        links = Blocker.objects.filter(issue__in=ids).order_by("blocker__number")
        blockers = _by_issue(links.values_list("issue", "blocker__identifier"))
        comments = _by_issue(_comments(ids))
        for issue in page:
            row = {column: _text(issue[field]) if field else "" for column, field in _COLUMNS.items()}
            row["Status"], row["Priority"] = Status(issue["status"]).label, Priority(issue["priority"]).label
            row["Labels"], row["Blocked by"] = (
                cells.join(labels[issue["id"]]),
                cells.join(blockers[issue["id"]]),
            )
            if row["Old key"].startswith(MADE_UP_KEY):
                row["Old key"] = ""
            yield list(row.values()), comments[issue["id"]]


def _comments(ids: list[UUID]) -> Iterator[tuple[UUID, str]]:
    """In Jira's form: date, author and text."""
    comments = Comment.objects.filter(issue__in=ids).order_by("issue", "number")
    for id, at, author, source, body in comments.values_list(
        "issue", "created_at", "author__name", "source", "body"
    ):
        # An imported comment names its author in its text. Some spreadsheets start a new cell at a semicolon.
        name = "" if source else author.replace(";", ",")
        yield id, f"{_text(at)};{cells.as_text(name)};{cells.as_text(body)}"


def _by_issue(pairs: Iterable[tuple[UUID, str]]) -> dict[UUID, list[str]]:
    grouped = defaultdict(list)
    for id, text in pairs:
        grouped[id].append(text)
    return grouped


def _text(value: Any) -> str:
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%dT%H:%M:%SZ}"
    return "" if value is None else str(value)
