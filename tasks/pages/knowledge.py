from uuid import UUID

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from company.access.actor import Actor
from company.access.queries import find
from company.web.pages.frame import route
from tasks.actions.notes import accept_note, save_note, withdraw_note
from tasks.models.note import NOTE_LENGTH, Note
from tasks.search.index import Kind
from tasks.search.notes import notes_of
from tasks.search.queries import MOST_HITS, search
from tasks.search.words import QUERY_LENGTH

PER_PAGE = 30
NOTE_TABS = {
    Note.Status.ACCEPTED: "Shared",
    Note.Status.PROPOSED: "To review",
    Note.Status.WITHDRAWN: "Withdrawn",
}


def show_search(request: HttpRequest, actor: Actor) -> HttpResponse:
    q, kind = request.GET.get("q", ""), next((each for each in Kind if each == request.GET.get("kind")), None)
    page = Paginator(range(MOST_HITS), PER_PAGE).get_page(request.GET.get("page"))
    hits = search(actor, q, kind=kind, limit=PER_PAGE + 1, offset=page.start_index() - 1)
    context = {"q": q, "kind": kind, "kinds": list(Kind), "page": page, "longest": QUERY_LENGTH}
    return render(
        request, "tasks/search.html", context | {"hits": hits[:PER_PAGE], "has_more": len(hits) > PER_PAGE}
    )


def show_notes(request: HttpRequest, actor: Actor) -> HttpResponse:
    notes = notes_of(actor).select_related("decided_by")
    proposed = notes.filter(status=Note.Status.PROPOSED).count()
    status = request.GET.get("status")
    if status not in NOTE_TABS:
        status = Note.Status.ACCEPTED
    page = Paginator(notes.filter(status=status), PER_PAGE).get_page(request.GET.get("page"))
    context = {"tabs": NOTE_TABS, "status": status, "proposed": proposed, "longest": NOTE_LENGTH}
    return render(request, "tasks/notes.html", context | {"page": page, "has_more": page.has_next()})


def add(request: HttpRequest, actor: Actor) -> None:
    save_note(actor, text=request.POST.get("text", ""))


def accept(request: HttpRequest, actor: Actor, id: UUID) -> None:
    accept_note(actor, note=find(actor, Note, id))


def withdraw(request: HttpRequest, actor: Actor, id: UUID) -> None:
    withdraw_note(actor, note=find(actor, Note, id))


urlpatterns = [
    route("search", get=show_search),
    route("notes", get=show_notes, post=add),
    route("notes/<uuid:id>/accept", name="note-accept", post=accept),
    route("notes/<uuid:id>/withdraw", name="note-withdraw", post=withdraw),
]
