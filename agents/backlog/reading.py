"""From a file's bytes to the issues in it. Nothing here touches the database."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from hashlib import sha256
from pathlib import PurePath
from typing import IO

from agents.backlog.beads import read_beads
from agents.backlog.dates import DateOrder, order_of, parse_date
from agents.backlog.sheet import MOST_BYTES, Field, Format, RawComment, Row, Sheet
from agents.backlog.table import read_table
from agents.backlog.vocabulary import is_deleted, priority_of, status_of
from agents.backlog.wiki import to_markdown
from agents.core.decoding import decode
from company.core.errors import Malformed, TooLarge
from company.core.text import BODY_LENGTH, NAME_LENGTH, TITLE_LENGTH, fold, one_line, storable
from tasks.actions.importing import OutsideComment, OutsideIssue
from tasks.models.issue import EXTERNAL_KEY_LENGTH, MADE_UP_KEY
from tasks.rules import limits

#: Of one issue, which is stored in one transaction.
MOST_COMMENTS = 10_000
#: A longer text is split. The rest of the board's limit is for a heading.
PART_LENGTH = BODY_LENGTH - 1000
_DATES = (Field.CREATED, Field.UPDATED, Field.ENDED, Field.CANCELLED)
_WORKBOOKS = (".xlsx", ".xls", ".ods", ".numbers")
_PACKAGES = (".zip", ".tar", ".gz", ".tgz", ".md")


@dataclass(slots=True)
class Entry:
    """One issue of the file. Its links name others as the file does: by key, id or title."""

    outside: OutsideIssue
    #: What the report calls it.
    name: str
    ids: list[str]
    parents: list[str]
    blocked_by: list[str]
    blocks: list[str]


@dataclass
class Backlog:
    name: str
    format: Format
    #: By key.
    entries: dict[str, Entry] = field(default_factory=dict)
    #: Lines for the preview, under their headings.
    mapping: dict[str, list[str]] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)


def is_backlog(name: str, file: IO[bytes]) -> bool:
    """Whether the file is meant as a list of issues, not as a company package."""
    suffix, start = PurePath(name).suffix.lower(), file.read(512)
    file.seek(0)
    is_archive = (
        suffix in _PACKAGES or start.startswith((b"PK\3\4", b"\x1f\x8b")) or start[257:262] == b"ustar"
    )
    return suffix in _WORKBOOKS or not is_archive


def read_backlog(name: str, data: bytes, date_order: DateOrder | None = None) -> Backlog:
    name = one_line(storable(name), 200)
    if len(data) > MOST_BYTES:
        raise TooLarge(f"{name} is over the limit of {MOST_BYTES // 2**20} MB. Split it.", field="file")
    if name.lower().endswith(_WORKBOOKS):
        raise Malformed(f"{name} is a workbook. Save it as CSV in UTF-8.", field="file")
    text = storable(decode(name, data))
    if not text.strip():
        raise Malformed(f"{name} is empty.", field="file")
    is_json = re.match(r"\s*\{", text) or name.lower().endswith((".jsonl", ".ndjson", ".json"))
    return _Reader(read_beads(name, text) if is_json else read_table(name, text), date_order).read()


class _Reader:
    def __init__(self, sheet: Sheet, date_order: DateOrder | None) -> None:
        self.sheet = sheet
        self.order = date_order or order_of(sheet.name, self._dates(), sheet.other_dates)
        self.backlog = Backlog(sheet.name, sheet.format)
        self.statuses, self.priorities, self.keyless = Counter[str](), Counter[str](), Counter[str]()
        self.lines: dict[str, int] = {}

    def _dates(self) -> Iterator[tuple[int, str]]:
        for row in self.sheet.rows:
            yield from ((row.line, row.first(name)) for name in _DATES)
            yield from ((row.line, comment.date) for comment in row.comments)

    def read(self) -> Backlog:
        columns, left_out = self.sheet.columns, self.backlog.left_out
        if unused := [name for name, use in columns.items() if not use]:
            left_out.append(f"Columns with no place here: {', '.join(unused)}.")
        left_out += self.sheet.left_out
        for row in self.sheet.rows:
            self._add(row)
        self.backlog.mapping = {
            "Columns": [f"{name} → {use}" for name, use in columns.items() if use],
            "Statuses": [f"{change} ({count:,})" for change, count in self.statuses.items()],
            "Priorities": [f"{change} ({count:,})" for change, count in self.priorities.items()],
            "Dates": [f"Read {self.order.replace('-', ' ')}"] if self.order else [],
        }
        return self.backlog

    def _add(self, row: Row) -> None:
        given, title = " ".join(row.first(Field.KEY).split()), row.first(Field.TITLE)
        name = one_line(given, 60) or (f"“{one_line(title, 60)}”" if title else f"Line {row.line}")
        key = given or self._make_up_key(row)
        # Beads appends a line for each change, so there the last one counts.
        earlier = self.backlog.entries.pop(key, None) if self.sheet.format == Format.BEADS else None
        if is_deleted(row):
            self._note(name, "was deleted or archived there.")
        elif not title:
            self._note(name, "has no title.")
        elif not given and row is self.sheet.rows[-1] and fold(title) in ("total", "grand total"):
            self._note(name, "is taken for the sheet's last line of sums.")
        elif len(key) > EXTERNAL_KEY_LENGTH:
            self._note(name, f"has a key of over {EXTERNAL_KEY_LENGTH} characters.")
        elif key in self.backlog.entries and self.backlog.entries[key].outside.title == title:
            self._note(name, f"is on line {self.lines[key]} and again on line {row.line}; the first counts.")
        else:
            if key in self.backlog.entries:
                self._note(
                    name, f"is the key of line {self.lines[key]}, so line {row.line} comes without it."
                )
                key = self._make_up_key(row)
            if earlier:
                self._note(
                    name, f"is on line {self.lines[key]} and again on line {row.line}; the last counts."
                )
            links = (row.all(each) for each in (Field.ID, Field.PARENT, Field.BLOCKED_BY, Field.BLOCKS))
            self.backlog.entries[key], self.lines[key] = (
                Entry(self._issue(row, key, name), name, *links),
                row.line,
            )

    def _make_up_key(self, row: Row) -> str:
        """From the row's words, so that it lasts when rows are sorted, added or given another status."""
        words = _digest(row.first(Field.TITLE), *row.all(Field.DESCRIPTION))
        self.keyless[words] += 1
        return f"{MADE_UP_KEY}{words}{self.keyless[words]}"

    def _issue(self, row: Row, key: str, name: str) -> OutsideIssue:
        status, priority = status_of(row), priority_of(row, self.sheet.format)
        self.statuses[f"{one_line(row.first(Field.STATUS), 60) or 'None'} → {status.label}"] += 1
        self.priorities[f"{one_line(row.first(Field.PRIORITY), 60) or 'None'} → {priority.label}"] += 1
        title, labels = row.first(Field.TITLE), row.all(Field.LABELS)
        if len(row.comments) > MOST_COMMENTS:
            raise TooLarge(f"{name} has over {MOST_COMMENTS:,} comments.", field="file")
        description = self._markdown("\n\n".join(row.all(Field.DESCRIPTION)))
        if len(title) > TITLE_LENGTH:
            description = f"{title}\n\n{description}"
        if len(set(map(fold, labels))) > limits.LABELS or any(len(label) > NAME_LENGTH for label in labels):
            self._note(name, "has more or longer labels than fit here, so its description lists them all.")
            description = f"{description}\n\nLabels: {', '.join(map(_escaped, labels))}".lstrip()
        description, *rest = _parts(description)
        created, updated, ended, cancelled = (self._date(name, row.first(each)) for each in _DATES)
        comments = [
            *(
                OutsideComment(_digest(part, str(n)), part, "The description goes on", created)
                for n, part in enumerate(rest)
            ),
            *self._comments(row.comments),
        ]
        dates = {"created_at": created, "updated_at": updated, "ended_at": ended or cancelled}
        return OutsideIssue(key, title, description, status, priority, labels, comments, **dates)

    def _comments(self, comments: list[RawComment]) -> Iterator[OutsideComment]:
        seen = Counter[str]()
        for date, author, body in comments:
            written = parse_date(date, self.order) if date else None
            if date and not written:
                # What looked like a date may be the start of the text.
                author, body = "", f"{date};{author};{body}"
            if body.strip():
                # Not by its date, which is written in the time zone and format of whoever exports.
                seen[words := _digest(author, body)] += 1
                heading = f"**{_escaped(one_line(author, NAME_LENGTH))}** wrote" if author.strip() else ""
                key, (first, *rest) = f"{words}{seen[words]}", _parts(self._markdown(body))
                yield OutsideComment(key, first, heading, written)
                for place, part in enumerate(rest):
                    yield OutsideComment(f"{key}+{place}", part, "The comment goes on", written)

    def _markdown(self, text: str) -> str:
        return "".join(map(to_markdown, _parts(text))) if self.sheet.format == Format.JIRA and text else text

    def _date(self, name: str, text: str) -> datetime | None:
        moment = parse_date(text, self.order) if text else None
        if text and not moment:
            self._note(name, f"has “{one_line(text, 60)}” for a date, which cannot be read.")
        return moment

    def _note(self, name: str, what: str) -> None:
        self.backlog.left_out.append(f"{name} {what}")


def _parts(text: str) -> list[str]:
    return [text[start : start + PART_LENGTH] for start in range(0, len(text), PART_LENGTH)] or [""]


def _digest(*texts: str) -> str:
    return sha256("\0".join(map(fold, texts)).encode()).hexdigest()[:20]


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<]", r"\\\g<0>", text)
