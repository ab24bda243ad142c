"""Which part of a diff one page shows, with its colours and its comments."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import groupby

from agents.core.syntax import Coloured, Piece, coloured
from agents.models import LineComment
from agents.workspace.review.actions import line_of
from agents.workspace.review.diff import FileDiff, Line


@dataclass(slots=True)
class Row:
    line: Line
    parts: Coloured
    comments: list[LineComment] = field(default_factory=list)


@dataclass
class Shown:
    file: FileDiff
    rows: list[Row]

    @property
    def is_folded(self) -> bool:
        return bool(self.file.size and not self.rows)


def within(files: list[FileDiff], lines: int, lines_a_file: int) -> list[Shown]:
    """A file that does not fit is folded, and later ones that do fit are still shown."""
    shown = []
    for file in files:
        # Long lines count as several.
        size = max(file.size, len(file.body) // 200)
        fits = size <= min(lines, lines_a_file)
        lines -= size * fits
        shown.append(part_of(file, file.lines if fits else []))
    return shown


def part_of(file: FileDiff, lines: Iterable[Line]) -> Shown:
    return Shown(file, [Row(line, [("", line.text)]) for line in lines])


def add_colours(files: list[Shown]) -> None:
    """Each hunk is coloured twice, as the code that it was and as the code that it is."""
    pieces: list[tuple[Piece, list[Row]]] = []
    for shown in files:
        for _, hunk in groupby(shown.rows, key=lambda row: row.line.mark == "@"):
            rows = list(hunk)
            old = [row for row in rows if row.line.old] if any(row.line.mark == "-" for row in rows) else []
            for side in filter(None, (old, [row for row in rows if row.line.new])):
                pieces.append(((shown.file.path, [row.line.text for row in side]), side))
    for (_, rows), lines in zip(pieces, coloured([piece for piece, _ in pieces]), strict=True):
        for row, parts in zip(rows, lines, strict=True):
            row.parts = parts


def add_comments(files: list[Shown], comments: Iterable[LineComment], head: str) -> list[LineComment]:
    """Put each under its line. Returns those whose line is not on this page, or is gone."""
    diffs, by_line = [each.file for each in files], defaultdict(list)
    for comment in comments:
        by_line[id(line_of(comment, diffs, head))].append(comment)
    for row in (row for each in files for row in each.rows):
        row.comments = by_line.pop(id(row.line), [])
    return [comment for others in by_line.values() for comment in others]
