"""The diff of an issue, and a person's review of it."""

from functools import partial
from uuid import UUID

from django.core.paginator import Paginator
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from agents.models import LineComment
from agents.workspace.delivery import require_workspace
from agents.workspace.review import actions, layout
from agents.workspace.review.diff import files_in
from company.access.actor import Actor
from company.access.queries import find
from company.models.lock import company_transaction
from company.web.pages.forms import own_edits
from company.web.pages.frame import route
from tasks.queries import get_issue

PAGE_LINES, FILE_LINES = 3000, 800
COMMENTS_SHOWN = 500


def show(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    issue = get_issue(actor, name)
    workspace = require_workspace(issue)
    # Together, since a commit may come between two reads.
    workspace.refresh_from_db(fields=["head", "diff", "files"])
    files, page = files_in(workspace.diff), None
    if chosen := [file for file in files if file.path == request.GET.get("file")]:
        page = Paginator(chosen[-1].lines, PAGE_LINES).get_page(request.GET.get("page"))
        shown = [layout.part_of(chosen[-1], page)]
    else:
        shown = layout.within(files, PAGE_LINES, FILE_LINES)
    layout.add_colours(shown)
    visible = workspace.line_comments.filter(Q(author=actor.member) | Q(sent_at__isnull=False))
    comments = list(visible.select_related("author").order_by("-created_at")[:COMMENTS_SHOWN])[::-1]
    elsewhere = layout.add_comments(shown, comments, workspace.head)
    context = {
        "issue": issue,
        "workspace": workspace,
        "files": shown,
        "page": page,
        "unlisted": max(len(workspace.files) - len(files), 0),
        "draft_count": actions.drafts_of(actor, workspace).count(),
        "other_drafts": [comment for comment in elsewhere if not comment.sent_at],
        "takes_comments": True,
    }
    return render(request, "agents/review/page.html", context)


def add_comment(request: HttpRequest, actor: Actor, name: str) -> None:
    given = {field: request.POST.get(field, "") for field in ("commit", "path", "side", "code", "body")}
    line = request.POST.get("line", "")
    number = int(line) if line.isdecimal() and len(line) < 10 else 0
    actions.add_line_comment(actor, issue=get_issue(actor, name), line=number, **given)


def change_comment(request: HttpRequest, actor: Actor, id: UUID) -> None:
    with company_transaction(actor.company_id):
        comment = find(actor, LineComment.objects.filter(author=actor.member), id)
        body = own_edits(request, comment, "body").get("body", comment.body)
        actions.change_line_comment(actor, comment=comment, body=body)


def delete_comment(request: HttpRequest, actor: Actor, id: UUID) -> None:
    actions.delete_line_comment(actor, comment=find(actor, LineComment, id))


def send(verdict: actions.Verdict, request: HttpRequest, actor: Actor, name: str) -> HttpResponse | None:
    issue, note, commit = get_issue(actor, name), request.POST.get("note", ""), request.POST.get("commit", "")
    actions.send_review(actor, issue=issue, verdict=verdict, note=note, commit=commit)
    return redirect(issue) if "from-diff" in request.POST else None


urlpatterns = [
    route("issues/<name>/diff", name="issue-diff", get=show),
    route("issues/<name>/line-comments", name="line-comments", post=add_comment),
    route("line-comments/<uuid:id>", name="line-comment", post=change_comment),
    route("line-comments/<uuid:id>/delete", name="line-comment-delete", post=delete_comment),
    route("issues/<name>/accept", name="issue-accept", post=partial(send, "accept")),
    route(
        "issues/<name>/request-changes", name="issue-request-changes", post=partial(send, "request_changes")
    ),
    route("issues/<name>/review", name="issue-review", post=partial(send, "comment")),
]
