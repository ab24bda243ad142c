"""The forms that create an issue and change it."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from company.access.actor import Actor
from company.models.lock import company_transaction
from company.web.pages.forms import confirm, own_edits
from company.web.pages.frame import route
from tasks.actions.creating import create_issue
from tasks.actions.documents import attach_all
from tasks.actions.editing import update_issue
from tasks.pages.fields import Choices, filled, issue_fields
from tasks.pages.questions import before_moving
from tasks.queries import get_issue

#: What the form's address may fill in.
_PRESETS = ("status", "assignee", "project", "goal", "parent")


def show_form(request: HttpRequest, actor: Actor) -> HttpResponse:
    given = issue_fields(actor, filled(request.GET, *_PRESETS))
    in_dialog = "HX-Request" in request.headers
    template = "tasks/parts/new_issue_form.html" if in_dialog else "tasks/new_issue.html"
    return render(request, template, {"given": given, "choices": Choices(actor), "in_dialog": in_dialog})


def create(request: HttpRequest, actor: Actor) -> HttpResponse | None:
    # A quick typist sends the dialog before its menus have come, and gets what they would have shown.
    form = {"reviewer": str(actor.member.id)} | filled(request.GET, *_PRESETS) | request.POST.dict()
    given = filled(form, "description", "priority", "reviewer", *_PRESETS)
    with company_transaction(actor.company_id):
        issue = create_issue(actor, title=request.POST.get("title", ""), **issue_fields(actor, given))
        attach_all(actor, issue, request.FILES.getlist("files"))
    messages.success(request, f"Created {issue}.")
    return None if "stay" in request.POST else redirect(issue)


def edit(request: HttpRequest, actor: Actor, name: str) -> None:
    with company_transaction(actor.company_id):
        issue = get_issue(actor, name)
        changes = issue_fields(actor, own_edits(request, issue, "title", "description"))
        confirm(request, before_moving([issue], changes.get("status")))
        goal_id = issue.goal_id
        update_issue(actor, issue=issue, commit=request.POST.get("commit", ""), **changes)
    if issue.goal_id != goal_id and "goal" not in changes:
        origin = "parent" if changes.get("parent") else "project"
        messages.info(request, f"{issue} now has the goal of its {origin}: “{issue.goal}”.")


urlpatterns = [
    route("new-issue", get=show_form, post=create),
    route("issues/<name>/edit", name="issue-edit", post=edit),
]
