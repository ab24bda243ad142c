"""An issue's attachments, as an agent and its commands read them."""

import os
from functools import lru_cache
from pathlib import Path

from agents.models import Workspace
from agents.workspace.text import decode, is_pdf, pdf_text
from company.errors import Malformed
from tasks.models import Attachment, Issue

_ORIGINALS = ".originals"


def attachments_of(issue: Issue) -> dict[str, Attachment]:
    """By file name: the newest of each name, the issue's own before those of the issues above it."""
    found = Attachment.objects.filter(issue__in=[*issue.path, issue.id]).order_by("created_at")
    ordered = sorted(found, key=lambda each: each.issue_id == issue.id)
    return {_file_name(each): each for each in ordered}


def _file_name(attachment: Attachment) -> str:
    # A file system takes 255 bytes, and the end of a name says what the file is.
    name = attachment.name.replace("/", "_").encode()[-255:].decode(errors="ignore")
    return name if name.strip(".") and name != _ORIGINALS else attachment.id.hex


@lru_cache(maxsize=4)
def text_of(attachment: Attachment) -> tuple[str, str]:
    """Its text, and what that was read as."""
    data = Path(attachment.file.path).read_bytes()
    if is_pdf(data):
        return pdf_text(data), "PDF"
    if (decoded := decode(data)) is None:
        raise Malformed(f"{attachment} is neither text nor a PDF.")
    text, encoding = decoded
    if not _is_guess(data, encoding):
        return text, "text"
    return text, f"{encoding}, which is a guess: if letters or signs look wrong, ask for it in UTF-8"


def _is_guess(data: bytes, encoding: str) -> bool:
    return not (data.isascii() or encoding.lower().startswith("utf"))


def copy_attachments(workspace: Workspace) -> None:
    """For commands to read. Text becomes UTF-8 with plain line ends, however it was saved."""
    for name, attachment in attachments_of(workspace.issue).items():
        copy, stamp = workspace.attachments / name, int(attachment.created_at.timestamp() * 10**6) * 1000
        if copy.exists() and copy.stat().st_mtime_ns == stamp:
            continue
        data = Path(attachment.file.path).read_bytes()
        decoded = None if is_pdf(data) else decode(data)
        original = workspace.attachments / _ORIGINALS / name
        original.parent.mkdir(parents=True, exist_ok=True)
        original.unlink(missing_ok=True)
        if decoded and _is_guess(data, decoded[1]):
            original.write_bytes(data)
        copy.write_bytes(decoded[0].encode(errors="replace") if decoded else data)
        os.utime(copy, ns=(stamp, stamp))


def warning_of_guesses(workspace: Workspace) -> str:
    """For a command's result, since a wrong guess changes letters and currency signs without any error."""
    names = ", ".join(sorted(path.name for path in (workspace.attachments / _ORIGINALS).glob("*")))
    return names and (
        f"\n[The encoding of {names} was guessed, so letters and currency signs may be wrong. "
        f"../attachments/{_ORIGINALS}/ has the bytes as they came.]"
    )
