"""Reading what is attached to an issue, or to one above it."""

from typing import Annotated, Literal, get_args

from pydantic import WithJsonSchema

from agents.core.decoding import WrongEncoding, decode
from agents.prompt.context import Context
from agents.tools.base import Effect, tool
from agents.tools.reading import page_of
from agents.tools.tables import first_rows
from agents.tools.viewing import pictures_for, scans_in
from agents.workspace.attachments import FOLDER, attachments_of, is_binary
from agents.workspace.conversion import File
from company.core.errors import Malformed, NotFound
from company.core.text import fold

OldEncoding = Literal[
    "cp1250", "cp1251", "cp1252", "koi8-r", "mac-roman", "cp932", "cp949", "gb18030", "big5"
]
# The choices would cost tokens in every request. The refusal that calls for one lists them.
Encoding = Annotated[OldEncoding | None, WithJsonSchema({"type": "string"})]


@tool(Effect.READ, offered=lambda context: bool(attachments_of(context.issue)), doing="reading an attachment")
def read_attachment(
    context: Context, name: str = "", offset: int = 0, page: int = 0, encoding: Encoding = None
) -> str:
    """Read text, a picture, an Office file, or a PDF or its page."""
    file = attached_file(context, name)
    if pictures := pictures_for(context, file, page):
        return from_attachment(context, file, pictures)
    text = text_of(file, encoding)
    shown = "" if offset else first_rows(context, file, text, "offset={}".format)
    shown = shown or page_of(context, text, offset)
    return from_attachment(context, file, shown) + scans_in(context, file, shown)


def attached_file(context: Context, name: str) -> File:
    """By its name, its path as commands see it, or its address in a comment."""
    known, name = attachments_of(context.issue), name.removeprefix(FOLDER)
    matches = [each for each, row in known.items() if each == name or name.endswith(str(row.id))]
    matches = matches or [each for each in known if fold(name) in ("", fold(each))]
    if len(matches) != 1:
        raise NotFound(f"Name one of the attachments: {', '.join(list(known)[:50]) or 'there are none'}.")
    return context.file(matches[0], known[matches[0]].read())


def text_of(file: File, encoding: str | None = None) -> str:
    if file.is_document:
        return file.text()
    if is_binary(file.data):
        raise Malformed(f"{file.name} is not text, a picture, a PDF or an Office file. Try a command.")
    try:
        return decode(file.name, file.data, encoding)
    except WrongEncoding as error:
        known = ", ".join(get_args(OldEncoding))
        raise Malformed(f"{error} Ask for that, or give read_attachment its encoding: {known}.") from None


def from_attachment(context: Context, file: File, text: str) -> str:
    return context.from_outside(f"the attachment {file.name}", text)
