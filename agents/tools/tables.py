"""A first look at a table that is too long for one result."""

import re
from collections.abc import Callable

from agents.prompt.context import Context
from agents.workspace.conversion import File
from company.access.vault import redact
from company.core.text import shorten

FIRST_LINES = 20
LINE_CHARACTERS = 2000
_SHEET = re.compile(r"^(?=## )", re.MULTILINE)


def first_rows(context: Context, file: File, text: str, argument_for: Callable[[int], str]) -> str:
    """The top of every sheet, or nothing if the text is better read in order.

    Nobody can add up thousands of rows by eye, and they would hide the sheets after them.
    `argument_for` says how the tool reads on from an offset in the text.
    """
    if not (file.is_table and len(text) > context.page_bytes and context.runs_commands):
        return ""
    shown, offset = [], 0
    for sheet in _SHEET.split(text) if file.is_document else [text]:
        *top, rest = f"{sheet.rstrip()}\n".split("\n", FIRST_LINES)
        # Masked before a line is cut, since the cut could fall inside a secret.
        masked = redact(context.actor.company, "\n".join(top))
        shown += [shorten(line, LINE_CHARACTERS) for line in masked.split("\n")]
        if rest:
            more, argument = rest.count("\n"), argument_for(offset + sum(len(line) + 1 for line in top))
            shown.append(f"[{more:,} more lines. Compute with a command, or go on with {argument}.]")
        offset += len(sheet)
    return "\n".join(shown)
