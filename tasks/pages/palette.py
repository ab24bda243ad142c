"""What the command palette finds."""

from django.db.models import Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from company.actor import Actor
from company.models import Member
from company.pages.frame import route
from company.queries import colleagues
from company.text import clean_line, fold
from tasks.queries import issue_named, issues_of
from tasks.search.queries import matching

FOUND = 8
RECENT = 2000


def show_found(request: HttpRequest, actor: Actor) -> HttpResponse:
    words = clean_line("The search", request.GET.get("q", ""), required=False)
    issues = issues_of(actor).only("identifier", "title", "status").order_by("-number")
    context: dict[str, object] = {"words": words, "issues": issues[:FOUND]}
    if words:
        name = f"{actor.company.issue_prefix}-{words}" if words.isdecimal() else words
        # The search index knows whole words, so one that is half typed is looked for in recent titles.
        begun = issues.filter(
            number__gt=Subquery(issues.values("number")[:1]) - RECENT, title__icontains=words
        )
        found = [
            *issues.filter(issue_named(name)),
            *begun[:FOUND],
            *matching(issues, actor.company_id, words)[:FOUND],
        ]
        agents = colleagues(actor.company_id).filter(kind=Member.Kind.AGENT, handle__contains=fold(words))
        context |= {"issues": list(dict.fromkeys(found))[:FOUND], "agents": agents.order_by("handle")[:FOUND]}
    return render(request, "tasks/parts/found.html", context)


urlpatterns = [route("palette", get=show_found)]
