"""Reading a CSV file."""

import csv
import re
from collections.abc import Iterator
from io import StringIO
from itertools import islice

from agents.backlog import cells
from agents.backlog.columns import fields_of, format_of
from agents.backlog.dates import NUMERIC
from agents.backlog.sheet import MOST_BYTES, Field, Format, RawComment, Row, Sheet
from company.core.errors import Malformed, TooLarge
from company.core.text import one_line

#: How far down the header may be, below a title or Excel's `sep=` line.
HEADER_ROWS = 20
MOST_COLUMNS = 10_000
# A file with one column has no separator, so a comma in it is text.
_NO_SEPARATOR = "\x1f"
_COMMENT = re.compile(r"([^;\n]{0,12}\d[^;\n]{5,50});([^;\n]{0,200});(.*)", re.S)
_KEYS = {Field.KEY, Field.ID, Field.PARENT}
_LISTS = {Field.LABELS, Field.BLOCKED_BY, Field.BLOCKS}

# The default refuses a whole file for one long description.
csv.field_size_limit(MOST_BYTES)


def read_table(name: str, text: str) -> Sheet:
    separator, place, header = _find_header(name, text)
    sheet, fields = Sheet(name, format_of(header)), fields_of(header)
    filled: set[int] = set()
    for line, values in islice(_records(name, text, separator), place + 1, None):
        if any(value.strip() for value in values[len(header) :]):
            raise Malformed(
                f"{name}, line {line}: this row has more cells than the header. "
                "Put text that holds the separator in double quotes.",
                line=line,
            )
        given = {at: value.strip() for at, value in enumerate(values) if value and not value.isspace()}
        # Exports that were joined end to end repeat their header, and a pasted one may end in a fence.
        if given and values not in (header, ["```"]):
            filled.update(given)
            sheet.add(_row(sheet, line, [(fields[at], value) for at, value in given.items()]))
    for at in sorted(filled):
        sheet.columns.setdefault(one_line(header[at], 80) or f"Column {at + 1}", fields[at])
    return sheet


def _find_header(name: str, text: str) -> tuple[str, int, list[str]]:
    """The separator, and the place and cells of the first rows' best candidate."""
    start, best, found = text[: 2**20], 0, None
    for separator in ",;\t|":
        rows = csv.reader(StringIO(start), delimiter=separator, skipinitialspace=True)
        for place, values in enumerate(islice(rows, HEADER_ROWS)):
            if len(values) > MOST_COLUMNS:
                raise TooLarge(f"{name} has over {MOST_COLUMNS:,} columns.", field="file")
            fields = set(fields_of(values)) - {None}
            score = 2 * len(fields) + (len(values) > 1)
            if Field.TITLE in fields and score > best:
                best, found = score, (separator if len(values) > 1 else _NO_SEPARATOR, place, values)
            # Below a header with no title column, a cell such as "Task" would be taken for one.
            if (Field.TITLE in fields and len(values) > 1) or len(fields) > 2:
                break
    if found is None:
        first = one_line(start.lstrip().partition("\n")[0], 120)
        raise Malformed(f"{name} has no column called Title, Summary or Name. It starts “{first}”.")
    return found


def _records(name: str, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    # Strictly, or a quote that is never closed would swallow the rows after it.
    reader = csv.reader(StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for values in reader:
            yield line, values
            line = reader.line_num + 1
    except csv.Error:
        message = "a quoted cell does not end where it should. Write a quote inside one as two quotes."
        raise Malformed(f"{name}, line {line}: {message}", line=line) from None


def _row(sheet: Sheet, line: int, given: list[tuple[Field | None, str]]) -> Row:
    row = Row(line)
    unescape = cells.from_text if sheet.format in (Format.LINEAR, Format.PULSEBOARD) else str
    for field, cell in given:
        # A column of numbers with gaps comes back from a data frame as 10001.0.
        value = re.sub(r"^(\d+)\.0$", r"\1", cell) if field in _KEYS else unescape(cell)
        if field is None:
            if date := NUMERIC.match(value):
                sheet.other_dates.add(date[0])
        elif field == Field.COMMENTS:
            signed = _COMMENT.fullmatch(value)
            row.comments.append(
                RawComment(*map(unescape, signed.groups())) if signed else RawComment("", "", value)
            )
        else:
            row.cells[field] += cells.split(value) if field in _LISTS else [value]
    return row
