"""Tools that deliver what an agent has found, as a chart or a file."""

import re
from pathlib import PurePosixPath

from django.core.files.base import ContentFile
from pydantic import FiniteFloat

from agents.core import charts
from agents.prompt.context import Context
from agents.tools.base import Effect, tool, while_working
from agents.tools.files import bytes_of
from agents.workspace.lifecycle import open_workspace
from company.access.vault import mask_of
from company.core.errors import Forbidden
from company.core.text import clean_line
from tasks.actions.documents import attach
from tasks.text.attachments import markdown_for


@tool(Effect.BOARD, when=while_working, doing="drawing a chart")
def save_chart(
    context: Context, title: str, kind: charts.Kind, labels: list[str], series: dict[str, list[FiniteFloat]]
) -> str:
    """Attach a chart. A series has a number for each label."""
    title = clean_line("title", title, limit=200)
    words = " ".join(re.sub(r"[\\/:\[\]]", " ", title).split()) or "Chart"
    version = context.issue.attachments.filter(name=f"{words}.svg").count() + 1
    image = ContentFile(charts.draw(title, kind, labels, series), name=f"{words}.svg")
    chart = attach(context.actor, issue=context.issue, file=image)
    return f"Saved version {version}. This line shows it in a document:\n{markdown_for(chart, words)}"


@tool(Effect.OUTSIDE, when=while_working, doing="attaching a file")
def attach_file(context: Context, path: str) -> str:
    """Deliver a file as an attachment."""
    data = bytes_of(context, open_workspace(context.actor, context.issue), path)
    return deliver(context, PurePosixPath(path).name, data)


def deliver(context: Context, name: str, data: bytes) -> str:
    actor = context.actor
    if any(value.encode() in data for value in mask_of(actor.company).forms):
        raise Forbidden(f"{name} holds the value of one of the company's secrets. Take it out first.")
    attachment = attach(actor, issue=context.issue, file=ContentFile(data, name=name))
    link = markdown_for(attachment)
    return f"Attached {attachment.name}. This line shows it in a comment or a document:\n{link}"
