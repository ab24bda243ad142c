"""An issue's attachments, as an agent and its commands read them."""

import codecs
import os
from collections import defaultdict
from itertools import count
from pathlib import Path
from uuid import UUID

from django.db.models import QuerySet

from agents.core.decoding import WrongEncoding, decode
from agents.models import Workspace
from agents.workspace.conversion import is_pdf
from company.core.errors import NotFound
from company.db.prepared import prepared
from tasks.models import Attachment, Issue

#: As commands see it.
FOLDER = "../attachments/"
#: Holds an empty file for each attachment that is text in an unknown encoding.
_UNDECODED = ".undecoded"


def attachments_of(issue: Issue) -> dict[str, Attachment]:
    """By file name. The newest has the plain name, the issue's own before those of the issues above it.

    Others of that name are numbered from the oldest, as in `sales~1.csv`.
    """
    found = _attached_to([*map(UUID, issue.path), issue.id])
    ordered = sorted(found, key=lambda each: each.issue_id == issue.id)
    newest = {_file_name(each): each for each in ordered}
    older: dict[str, Attachment] = {}
    numbers: defaultdict[str, count[int]] = defaultdict(lambda: count(1))
    for each in ordered:
        if newest[name := _file_name(each)] is not each:
            numbered = _shortened(f"{Path(name).stem}~{next(numbers[name])}{Path(name).suffix}")
            is_taken = numbered in newest or numbered in older
            older[each.id.hex if is_taken else numbered] = each
    return older | newest


@prepared
def _attached_to(issue_ids: list[UUID]) -> QuerySet[Attachment]:
    return Attachment.objects.filter(issue__id__in=issue_ids).order_by("created_at")


def _shortened(name: str) -> str:
    # A file system takes 255 bytes, and the end of a name says what the file is.
    return name.encode()[-255:].decode(errors="ignore")


def _file_name(attachment: Attachment) -> str:
    name = _shortened(attachment.name.replace("/", "_"))
    return name if name.strip(".") and name != _UNDECODED else attachment.id.hex


def is_binary(data: bytes) -> bool:
    return b"\0" in data and not data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))


def copy_attachments(workspace: Workspace) -> None:
    """For commands to read. Unicode text becomes UTF-8 with plain line ends; the rest stays as it came."""
    attachments = attachments_of(workspace.issue)
    for copy in workspace.attachments.rglob("*"):
        if copy.is_file() and copy.name not in attachments:
            copy.unlink()
    for name, attachment in attachments.items():
        copy, stamp = workspace.attachments / name, int(attachment.created_at.timestamp() * 10**6) * 1000
        if copy.exists() and copy.stat().st_mtime_ns == stamp:
            continue
        try:
            data = attachment.read()
        except NotFound:
            # One lost file must not stop every command. read_attachment names the cause.
            continue
        mark = workspace.attachments / _UNDECODED / name
        mark.parent.mkdir(parents=True, exist_ok=True)
        mark.unlink(missing_ok=True)
        try:
            copy.write_bytes(data if is_pdf(data) or is_binary(data) else decode(name, data).encode())
        except WrongEncoding:
            copy.write_bytes(data)
            mark.touch()
        os.utime(copy, ns=(stamp, stamp))


def note_on_encodings(workspace: Workspace) -> str:
    """For a command's result, since a search of such a file finds nothing and gives no error."""
    names = ", ".join(sorted(path.name for path in (workspace.attachments / _UNDECODED).glob("*")))
    return names and f"\n[Not in UTF-8, and left as it came in {FOLDER}: {names}. iconv converts.]"
