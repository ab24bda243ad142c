"""The comment box."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from company.actor import Actor
from company.models import Member
from company.pages.frame import route
from company.queries import colleagues
from company.text import clean_text
from tasks.actions.comments import add_comment, audience
from tasks.models import Issue
from tasks.queries import get_issue


def comment(request: HttpRequest, actor: Actor, name: str) -> None:
    add_comment(actor, issue=get_issue(actor, name), body=request.POST.get("body", ""))


def preview(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    body = clean_text("body", request.POST.get("body", ""))
    context = {"body": body, **mention_context(actor, get_issue(actor, name), body)}
    return render(request, "tasks/issue/preview.html", context)


def mention_context(actor: Actor, issue: Issue, body: str = "") -> dict[str, object]:
    """Who can be mentioned, and whom this comment would reach."""
    members: list[Member] = list(colleagues(actor.company_id).order_by("handle"))
    reached = audience(actor, issue, body)
    return {
        "colleagues": members,
        "handles": frozenset(member.handle for member in members),
        "reached": [member for member in members if member.id in reached],
    }


urlpatterns = [route("issues/<name>/comments", post=comment), route("issues/<name>/preview", post=preview)]
