"""What every format is read into first: rows of text, under our own names for the fields."""

from collections import defaultdict
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from company.core.errors import TooLarge

MOST_BYTES = 200 * 2**20
MOST_ROWS = 100_000


class Format(StrEnum):
    JIRA = "Jira"
    LINEAR = "Linear"
    BEADS = "Beads"
    PULSEBOARD = "Pulseboard"
    CSV = "CSV"


class Field(StrEnum):
    """The values are what the preview shows."""

    KEY = "old key"
    ID = "id that links refer to"
    TITLE = "title"
    DESCRIPTION = "description"
    STATUS = "status"
    CATEGORY = "status, where its name is unknown"
    RESOLUTION = "done or cancelled"
    PRIORITY = "priority"
    LABELS = "labels"
    PARENT = "parent"
    BLOCKED_BY = "blocked by"
    BLOCKS = "blocks"
    COMMENTS = "comments"
    CREATED = "created"
    UPDATED = "updated"
    ENDED = "ended"
    CANCELLED = "cancelled on"
    ARCHIVED = "left out, unless it has ended"
    DELETED = "left out"


class RawComment(NamedTuple):
    """A comment as the file has it."""

    date: str
    author: str
    body: str


@dataclass(slots=True)
class Row:
    line: int
    #: Only cells that are filled. A column that repeats gives several.
    cells: defaultdict[Field, list[str]] = field(default_factory=lambda: defaultdict(list))
    comments: list[RawComment] = field(default_factory=list)

    def all(self, name: Field) -> list[str]:
        return self.cells.get(name, [])

    def first(self, name: Field) -> str:
        return next(iter(self.all(name)), "")


@dataclass
class Sheet:
    name: str
    format: Format
    rows: list[Row] = field(default_factory=list)
    #: By the file's name for a column. None for one that holds something and has no place here.
    columns: dict[str, Field | None] = field(default_factory=dict)
    #: Cells of unused columns that show whether the file puts days or months first.
    other_dates: set[str] = field(default_factory=set)
    left_out: list[str] = field(default_factory=list)

    def add(self, row: Row) -> None:
        if len(self.rows) == MOST_ROWS:
            raise TooLarge(f"{self.name} has over {MOST_ROWS:,} issues. Split it.", field="file")
        self.rows.append(row)
