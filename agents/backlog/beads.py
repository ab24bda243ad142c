"""Reading the `issues.jsonl` of Beads: one JSON object a line."""

from collections import Counter
from typing import Any

import orjson

from agents.backlog.sheet import Field, Format, RawComment, Row, Sheet
from company.core.errors import Malformed
from company.core.text import one_line

_FIELDS = {
    "id": Field.KEY,
    "title": Field.TITLE,
    "description": Field.DESCRIPTION,
    "status": Field.STATUS,
    "priority": Field.PRIORITY,
    "labels": Field.LABELS,
    "parent": Field.PARENT,
    "created_at": Field.CREATED,
    "updated_at": Field.UPDATED,
    "closed_at": Field.ENDED,
    "deleted_at": Field.DELETED,
    "ephemeral": Field.DELETED,
    "is_template": Field.DELETED,
}
#: Each becomes a part of the description, under this heading.
_SECTIONS = {
    "design": "Design",
    "acceptance_criteria": "Acceptance criteria",
    "notes": "Notes",
    "close_reason": "Why it was closed",
}
_LINKS = {"parent-child": Field.PARENT, "blocks": Field.BLOCKED_BY, "waits-for": Field.BLOCKED_BY}
_USES = _FIELDS | dict.fromkeys(_SECTIONS, Field.DESCRIPTION) | {"comments": Field.COMMENTS}


def read_beads(name: str, text: str) -> Sheet:
    sheet, other_links = Sheet(name, Format.BEADS), Counter[str]()
    # Not `splitlines`, which also breaks at characters that JSON allows inside a string.
    for line, source in enumerate(text.split("\n"), start=1):
        if not source.strip():
            continue
        record = _parse(name, line, source)
        if record.get("_type", "issue") != "issue":
            sheet.left_out.append(f"Line {line} is no issue.")
            continue
        row = _row(line, record)
        for link in _objects(record.pop("dependencies", None)):
            kind = one_line(_text(link.get("type")), 50) or "blocks"
            if kind in _LINKS:
                row.cells[_LINKS[kind]] += filter(None, [_text(link.get("depends_on_id"))])
                sheet.columns[f"dependencies ({kind})"] = _LINKS[kind]
            else:
                other_links[kind] += 1
        sheet.columns.update(
            (key[:80], _USES.get(key)) for key, value in record.items() if value or value == 0
        )
        sheet.add(row)
    sheet.left_out += [f"Links of the kind “{kind}”: {count:,}." for kind, count in other_links.items()]
    return sheet


def _parse(name: str, line: int, source: str) -> dict[str, Any]:
    try:
        record = orjson.loads(source)
    except orjson.JSONDecodeError as error:
        cause = "git has left a merge conflict here" if source.startswith("<<<<<<<") else error.msg
        raise Malformed(f"{name}, line {line}: this is not one JSON object ({cause}).", line=line) from None
    if not isinstance(record, dict):
        raise Malformed(f"{name}, line {line}: each line must be one JSON object.", line=line)
    return {key.strip().lower(): value for key, value in record.items()}


def _row(line: int, record: dict[str, Any]) -> Row:
    row = Row(line)
    for key, field in _FIELDS.items():
        if (value := record.get(key)) is not None:
            row.cells[field] += filter(None, map(_text, value if isinstance(value, list) else [value]))
    for key, heading in _SECTIONS.items():
        # "Closed" is the reason that Beads writes when it is given none.
        if (body := _text(record.get(key))) not in ("", "Closed"):
            row.cells[Field.DESCRIPTION].append(f"## {heading}\n\n{body}")
    for comment in _objects(record.get("comments")):
        row.comments.append(
            RawComment(*(_text(comment.get(key)) for key in ("created_at", "author", "text")))
        )
    return row


def _objects(value: Any) -> list[dict[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def _text(value: Any) -> str:
    return str(value).strip() if isinstance(value, str | int | float) else ""
