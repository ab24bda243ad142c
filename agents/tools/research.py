"""Tools for finding evidence and showing it."""

import re
from pathlib import PurePosixPath
from typing import Literal

from django.core.files.base import ContentFile
from pydantic import FiniteFloat

from agents.core import charts, web
from agents.core.decoding import WrongEncoding, decode
from agents.prompt.context import Context
from agents.tools.base import Effect, tool, while_working
from agents.tools.files import bytes_of
from agents.tools.reading import page_of
from agents.tools.viewing import pictures_for, scans_in
from agents.workspace.attachments import attachments_of, is_binary
from agents.workspace.lifecycle import open_workspace
from company.access.actor import Actor
from company.access.vault import secrets_in
from company.core.errors import Forbidden, Malformed, NotFound
from company.core.text import clean_line, fold
from tasks.actions.documents import attach
from tasks.models import Attachment

OldEncoding = Literal[
    "cp1250", "cp1251", "cp1252", "koi8-r", "mac-roman", "cp932", "cp949", "gb18030", "big5"
]


@tool(Effect.READ, when=lambda context: bool(attachments_of(context.issue)), doing="reading an attachment")
def read_attachment(
    context: Context, name: str = "", offset: int = 0, page: int = 0, encoding: OldEncoding | None = None
) -> str:
    """Read an attachment: text, picture, PDF or Office file. page shows a PDF's page as a picture.

    encoding is only for text that is refused as not UTF-8.
    """
    known = attachments_of(context.issue)
    matches = [each for each in known if each == name] or [x for x in known if fold(name) in ("", fold(x))]
    if len(matches) != 1:
        raise NotFound(f"Name one of the attachments: {', '.join(list(known)[:50]) or 'there are none'}.")
    file, source = context.file(matches[0], known[matches[0]].read()), f"the attachment {matches[0]}"
    if pictures := pictures_for(context, file, page):
        return context.from_outside(source, pictures)
    if is_binary(file.data) and not file.is_document:
        raise Malformed(f"{file.name} is not text, a picture, a PDF or an Office file. Try a command.")
    try:
        text = file.text() if file.is_document else decode(file.name, file.data, encoding)
    except WrongEncoding as error:
        raise Malformed(f"{error} Ask for that, or name its encoding if you know it.") from None
    shown = page_of(context, text, offset)
    return context.from_outside(source, shown) + scans_in(context, file, shown)


# An outside effect, since a URL can carry data out. After planted instructions it therefore needs approval.
@tool(Effect.OUTSIDE, repeatable=True, doing="reading a web page")
def fetch_page(context: Context, url: str, offset: int = 0, page: int = 0) -> str:
    """Read a public web page or file. page shows a PDF's page as a picture."""
    url = clean_line("url", url, limit=2000)
    body, content_type = web.fetch(url, context.should_stop)
    file = context.file(web.file_name(url, content_type), body)
    if pictures := pictures_for(context, file, page):
        return context.from_outside(url, pictures)
    shown = page_of(context, file.text() if file.is_document else web.text_of(body, content_type), offset)
    return context.from_outside(url, shown) + scans_in(context, file, shown)


@tool(Effect.BOARD, when=while_working, doing="drawing a chart")
def save_chart(
    context: Context, title: str, kind: charts.Kind, labels: list[str], series: dict[str, list[FiniteFloat]]
) -> str:
    """Draw a chart and attach it. series maps a name to one number for each label."""
    title = clean_line("title", title, limit=200)
    words = " ".join(re.sub(r"[\\/:\[\]]", " ", title).split()) or "Chart"
    version = context.issue.attachments.filter(name=f"{words}.svg").count() + 1
    image = ContentFile(charts.draw(title, kind, labels, series), name=f"{words}.svg")
    chart = attach(context.actor, issue=context.issue, file=image)
    address = _address(context.actor, chart)
    return f"Saved version {version}. This line shows it in a document:\n![{words}]({address})"


@tool(Effect.OUTSIDE, when=while_working, doing="attaching a file")
def attach_file(context: Context, path: str) -> str:
    """Deliver a workspace file as an attachment."""
    data = bytes_of(context, open_workspace(context.actor, context.issue), path)
    return deliver(context, PurePosixPath(path).name, data)


def deliver(context: Context, name: str, data: bytes) -> str:
    actor = context.actor
    if any(value.encode() in data for value in secrets_in(actor.company)):
        raise Forbidden(f"{name} holds the value of one of the company's secrets. Take it out first.")
    attachment = attach(actor, issue=context.issue, file=ContentFile(data, name=name))
    is_picture = name.lower().endswith((".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg"))
    label = re.sub(r"[\\\[\]`<]", " ", attachment.name)
    link = f"{'!' * is_picture}[{label}]({_address(actor, attachment)})"
    return f"Attached {attachment.name}. This line shows it in a comment or a document:\n{link}"


def _address(actor: Actor, attachment: Attachment) -> str:
    return f"/{actor.company.issue_prefix}/attachments/{attachment.id}"
