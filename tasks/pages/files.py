"""An issue's documents and attachments."""

from typing import IO
from uuid import UUID

from django.http import FileResponse, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render

from company.access.actor import Actor
from company.access.queries import find
from company.core.errors import Malformed
from company.models.lock import company_transaction
from company.web.pages.forms import own_edits
from company.web.pages.frame import route
from tasks.actions.documents import attach, remove_attachment, save_document
from tasks.models import Attachment, Document
from tasks.queries import get_issue
from tasks.text.attachments import markdown_for, picture_type
from tasks.text.download import document_file


def show_document(request: HttpRequest, actor: Actor, id: UUID) -> HttpResponse:
    document = find(actor, Document.objects.select_related("issue", "author"), id)
    versions = document.issue.documents.filter(title=document.title).select_related("author").defer("content")
    return render(
        request, "tasks/document.html", {"document": document, "versions": versions.order_by("-version")}
    )


def download_document(request: HttpRequest, actor: Actor, id: UUID) -> FileResponse:
    return as_download(*document_file(find(actor, Document, id)))


def show_new_form(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    return render(request, "tasks/document_form.html", {"issue": get_issue(actor, name), "document": None})


def write(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    title, content = request.POST.get("title", ""), request.POST.get("content", "")
    document = save_document(actor, issue=get_issue(actor, name), title=title, content=content, is_new=True)
    return redirect("document", actor.company.issue_prefix, document.id)


def show_edit_form(request: HttpRequest, actor: Actor, id: UUID) -> HttpResponse:
    document = _latest_version(actor, id)
    return render(request, "tasks/document_form.html", {"issue": document.issue, "document": document})


def edit(request: HttpRequest, actor: Actor, id: UUID) -> HttpResponse:
    with company_transaction(actor.company_id):
        latest = _latest_version(actor, id)
        content = own_edits(request, latest, "content").get("content", latest.content)
        document = save_document(actor, issue=latest.issue, title=latest.title, content=content)
    return redirect("document", actor.company.issue_prefix, document.id)


def _latest_version(actor: Actor, id: UUID) -> Document:
    document = find(actor, Document.objects.defer("content"), id)
    return document.issue.documents.get(title=document.title, is_latest=True)


def upload(request: HttpRequest, actor: Actor, name: str) -> HttpResponse | None:
    if not (file := request.FILES.get("file")):
        raise Malformed("Choose a file to attach.")
    attachment = attach(actor, issue=get_issue(actor, name), file=file)
    # A file that is pasted into a text gets a line there.
    return JsonResponse({"markdown": markdown_for(attachment)}) if "pasted" in request.POST else None


def download_attachment(request: HttpRequest, actor: Actor, id: UUID) -> FileResponse:
    attachment = find(actor, Attachment, id)
    return as_download(attachment.open(), attachment.name)


def remove(request: HttpRequest, actor: Actor, id: UUID) -> None:
    remove_attachment(actor, attachment=find(actor, Attachment, id))


def as_download(file: IO[bytes], name: str) -> FileResponse:
    """Whatever the file holds, a browser saves it and never runs it."""
    kind = picture_type(name) or "application/octet-stream"
    headers = {"Content-Security-Policy": "sandbox; default-src 'none'; style-src 'unsafe-inline'"}
    return FileResponse(file, as_attachment=True, filename=name, content_type=kind, headers=headers)


urlpatterns = [
    route("documents/<uuid:id>", name="document", get=show_document),
    route("documents/<uuid:id>/download", name="document-download", get=download_document),
    route("documents/<uuid:id>/edit", name="document-edit", get=show_edit_form, post=edit),
    route("issues/<name>/documents", name="issue-documents", get=show_new_form, post=write),
    route("issues/<name>/attachments", name="issue-attachments", post=upload),
    route("attachments/<uuid:id>", name="attachment", get=download_attachment),
    route("attachments/<uuid:id>/remove", name="attachment-remove", post=remove),
]
