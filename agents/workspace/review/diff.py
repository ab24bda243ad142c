"""A stored diff, taken apart into files, hunks and numbered lines."""

import codecs
import re
from dataclasses import dataclass, field
from functools import cached_property

from agents.models import LineComment

OLD, NEW = LineComment.Side.OLD.value, LineComment.Side.NEW.value
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@")
_MODES = {"120000": "a symbolic link", "160000": "a submodule", "100755": "executable"}


@dataclass(slots=True)
class Line:
    #: "+", "-" or " ". A hunk's heading has "@", and git's or our remark has "\\".
    mark: str
    text: str
    #: Its numbers before and after the change, or 0.
    old: int = 0
    new: int = 0

    @property
    def side(self) -> str:
        return NEW if self.new else OLD

    @property
    def number(self) -> int:
        return self.new or self.old


@dataclass
class FileDiff:
    path: str
    old_path: str = ""
    #: Such as "new", "deleted" and "binary".
    facts: list[str] = field(default_factory=list)
    body: str = ""

    @property
    def size(self) -> int:
        return self.body.count("\n") + bool(self.body)

    @property
    def added(self) -> int:
        return self.body.count("\n+")

    @property
    def removed(self) -> int:
        return self.body.count("\n-")

    @cached_property
    def lines(self) -> list[Line]:
        # A carriage return is shown only where some lines have one and some do not, as when it is the change.
        is_all_crlf = not re.search(r"(?m)^[-+ ].*(?<!\r)\n(?!\\)", f"{self.body}\n")
        found, old, new = [], 0, 0
        for row in self.body.split("\n") if self.body else ():
            mark, text = row[:1], row[1:].removesuffix("\r" * is_all_crlf)
            if heading := _HUNK.match(row):
                old, new = int(heading[1]), int(heading[2])
                found.append(Line("@", row.rstrip()))
            elif mark in ("+", "-", " "):
                found.append(Line(mark, text, old * (mark != "+"), new * (mark != "-")))
                old, new = old + (mark != "+"), new + (mark != "-")
            else:
                found.append(Line("\\", row.removeprefix("\\ ")))
        return found


def files_in(diff: str) -> list[FileDiff]:
    return [_file(section) for section in f"\n{diff}".rstrip("\n").split("\ndiff --git ")[1:]]


def _file(section: str) -> FileDiff:
    header, start, hunks = section.partition("\n@@ ")
    names, *rows = header.split("\n")
    # Unless the file was renamed, these are "a/PATH b/PATH", and PATH may hold spaces.
    file = FileDiff(_unquoted(names[len(names) // 2 + 1 :])[2:], body=(start + hunks)[1:])
    for row in rows:
        mode = _MODES.get(row.rpartition(" ")[2], "")
        if row.startswith("rename from "):
            file.old_path = _unquoted(row.removeprefix("rename from "))
        elif row.startswith("rename to "):
            file.path = _unquoted(row.removeprefix("rename to "))
        elif row.startswith(("new file", "deleted file")):
            file.facts += filter(None, [row.partition(" ")[0], mode])
        elif row.startswith("new mode"):
            file.facts.append("now executable" if mode else "no longer executable")
        elif row.startswith("index ") and mode not in ("", "executable"):
            file.facts.append(mode)
        elif row.startswith("Binary files "):
            file.facts.append("binary")
        elif row.startswith("[") and not file.body:
            file.body = row
    return file


def _unquoted(name: str) -> str:
    """Git quotes a name that holds a quote, a backslash or a control character, as C does."""
    if not re.fullmatch(r'"(?:[^\\]|\\[abtnvfr"\\]|\\[0-3][0-7]{2})*"', name):
        return name
    return codecs.decode(name[1:-1].encode(), "unicode_escape").encode("latin-1").decode(errors="replace")
