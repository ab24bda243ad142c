"""Browsing and downloading an issue's files."""

import codecs
from pathlib import PurePosixPath
from typing import Any

from django.core.paginator import Paginator
from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import render

from agents.core.syntax import coloured
from agents.workspace.browsing import FILE, FOLDER, LINK, Entry, Files
from agents.workspace.delivery import require_workspace
from company.access.actor import Actor
from company.access.vault import mask_of, redact
from company.core.text import storable
from company.core.web_threads import long_work
from company.web.pages.frame import route
from tasks.pages.files import as_download
from tasks.queries import get_issue
from tasks.text.attachments import picture_type

ENTRIES_A_PAGE, MOST_ENTRIES = 200, 20_000
SHOWN_BYTES, SHOWN_LINES = 300_000, 5000
PICTURE_BYTES = 20 * 2**20


def browse(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    issue, path = get_issue(actor, name), request.GET.get("path", "").strip("/")
    files = Files(require_workspace(issue))
    entry, here = files.entry(path), PurePosixPath(path)
    context: dict[str, Any] = {"issue": issue, "files": files, "entry": entry, "path": path}
    context["folders"] = [(each.name, str(each)) for each in reversed(here.parents) if each.name]
    if entry.kind == FOLDER:
        entries = files.listing(path, MOST_ENTRIES)
        page = context["page"] = Paginator(entries, ENTRIES_A_PAGE).get_page(request.GET.get("page"))
        context["rows"] = [_row(actor, here, each) for each in page]
        context["is_cut"] = len(entries) >= MOST_ENTRIES - 1
    elif picture_type(entry.name) and entry.kind == FILE:
        context["is_picture"] = entry.size <= PICTURE_BYTES
    elif entry.kind in (FILE, LINK):
        context |= _text_of(actor, files, path)
    return render(request, "agents/workspace/files.html", context)


def _row(actor: Actor, folder: PurePosixPath, entry: Entry) -> dict[str, Any]:
    """A name that is not UTF-8, or that holds a secret, cannot be put in an address."""
    label = redact(actor.company, storable(entry.name))
    return {"entry": entry, "label": label, "path": str(folder / label) if label == entry.name else ""}


def _text_of(actor: Actor, files: Files, path: str) -> dict[str, Any]:
    # Read on past the cut, so that a secret which it would split is still masked.
    margin = max((len(value.encode()) for value in mask_of(actor.company).forms), default=0) * 2 + 4
    with files.opened(path) as file:
        data = file.read(SHOWN_BYTES + margin)
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if b"\0" in data and not is_wide:
        return {}
    text = storable(data.decode("utf-16" if is_wide else "utf-8-sig", errors="replace"))
    text = redact(actor.company, redact(actor.company, text).replace("\r\n", "\n"))
    is_cut = len(data) == SHOWN_BYTES + margin
    lines = (text[:-margin] if is_cut else text).removesuffix("\n").split("\n")
    return {"lines": coloured([(path, lines[:SHOWN_LINES])])[0], "is_cut": is_cut or len(lines) > SHOWN_LINES}


def download(request: HttpRequest, actor: Actor, name: str) -> FileResponse:
    files, path = Files(require_workspace(get_issue(actor, name))), request.GET.get("path", "")
    with long_work(actor.company_id):
        return as_download(files.download(path), " ".join(PurePosixPath(path).name.split()))


urlpatterns = [
    route("issues/<name>/files", name="issue-files", get=browse),
    route("issues/<name>/files/download", name="issue-file", get=download),
]
