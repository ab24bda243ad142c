"""Writing a cell of a spreadsheet, and reading it back."""

import csv
import re
from collections.abc import Iterable

# Apostrophes count too, so that text which starts with one comes back as it was.
_FORMULA = re.compile(r"['\s]*[=+\-@＝＋－＠]|'*[\t\r]")


def as_text(cell: str) -> str:
    """An apostrophe in front keeps a spreadsheet from running the cell as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def from_text(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell


def join(items: Iterable[str]) -> str:
    return ", ".join(
        '"' + item.replace('"', '""') + '"' if re.search('[,;"]', item) else item for item in items
    )


def split(cell: str) -> list[str]:
    """The items of a list in one cell."""
    separator = ";" if ";" in cell and not re.search('[,"]', cell) else ","
    rows = csv.reader(cell.split("\n"), delimiter=separator, skipinitialspace=True)
    return [item.strip() for row in rows for item in row if item.strip()]
