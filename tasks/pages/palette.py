"""What the command palette finds."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from company.access.actor import Actor
from company.access.queries import colleagues
from company.core.text import clean_line, fold
from company.models import Member
from company.web.pages.frame import route
from tasks.queries import issue_named, issues_of
from tasks.search.filter import title_prefix_matches
from tasks.search.index import Kind
from tasks.search.queries import search

FOUND = 8
SHOWN = ("identifier", "title", "status")


def show_found(request: HttpRequest, actor: Actor) -> HttpResponse:
    words = clean_line("The search", request.GET.get("q", ""), required=False)
    issues = issues_of(actor).only(*SHOWN).order_by("-number")
    context: dict[str, object] = {"words": words, "issues": issues[:FOUND]}
    if words:
        name = f"{actor.company.issue_prefix}-{words}" if words.isdecimal() else words
        found = [
            *issues.filter(issue_named(name)),
            *title_prefix_matches(actor.company_id, words).only(*SHOWN)[:FOUND],
            *(hit.issue for hit in search(actor, words, kind=Kind.ISSUE, limit=FOUND)),
        ]
        agents = colleagues(actor.company_id).filter(kind=Member.Kind.AGENT, handle__contains=fold(words))
        context |= {"issues": list(dict.fromkeys(found))[:FOUND], "agents": agents.order_by("handle")[:FOUND]}
    return render(request, "tasks/parts/found.html", context)


urlpatterns = [route("palette", get=show_found)]
