"""Projects and their settings."""

from collections.abc import Mapping
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from company.access.actor import Actor
from company.access.queries import budgets_of, find
from company.models.lock import company_transaction
from company.web.pages.forms import own_edits
from company.web.pages.frame import route
from tasks.actions.archiving import archive_project
from tasks.actions.forges import webhook_url
from tasks.actions.projects import confirm_source, create_project, update_project
from tasks.models import Project
from tasks.pages.cards import cards_of, first_ids
from tasks.pages.fields import Choices, filled, issue_fields
from tasks.pages.progress import progress_by

LATEST_ISSUES = 8
_TEXTS = (
    *("name", "description", "cwd", "repo_url", "branch", "setup_command", "check_command"),
    *("allowed_hosts", "variables", "delivery", "forge", "forge_token", "forge_api_url", "issue_label"),
)
_SHOWN = [name for name in _TEXTS if name != "forge_token"]
_SWITCHES = ("installs_packages", "allows_network", "is_trusted", "follows_issues")


def show_projects(request: HttpRequest, actor: Actor) -> HttpResponse:
    every = list(actor.company.projects.select_related("goal").order_by("display_name"))
    projects, archived = ([each for each in every if each.archived == state] for state in (False, True))
    progress = progress_by(actor, "project")
    budgets = {budget.id: budget for budget in budgets_of(project.id for project in projects)}
    rows = [(project, progress[project.id], budgets.get(project.id)) for project in projects]
    return render(
        request, "tasks/projects.html", {"rows": rows, "archived": archived, "choices": Choices(actor)}
    )


def show_project(request: HttpRequest, actor: Actor, id: UUID) -> HttpResponse:
    project = find(actor, Project.objects.select_related("goal"), id)
    context = {
        "project": project,
        "webhook_url": webhook_url(project) if actor.is_owner else "",
        "progress": progress_by(actor, "project")[project.id],
        "budget": budgets_of([project.id])[0],
        "cards": cards_of(actor, first_ids(project.issues.order_by("-number"), LATEST_ISSUES)),
        "choices": Choices(actor),
    }
    return render(request, "tasks/project.html", context)


def create(request: HttpRequest, actor: Actor) -> HttpResponse:
    project = create_project(actor, **_fields(actor, request.POST))
    return redirect("project", actor.company.issue_prefix, project.id)


def edit(request: HttpRequest, actor: Actor, id: UUID) -> None:
    with company_transaction(actor.company_id):
        project = find(actor, Project, id)
        update_project(actor, project=project, **_fields(actor, own_edits(request, project, *_SHOWN)))
    messages.success(request, "Saved.")


def follow(request: HttpRequest, actor: Actor, id: UUID) -> None:
    confirm_source(actor, project=find(actor, Project, id))
    messages.success(request, "The project follows its branch as it is now.")


def archive(request: HttpRequest, actor: Actor, id: UUID) -> None:
    archive_project(actor, row=find(actor, Project, id), archived=request.POST.get("archived") == "yes")


def _fields(actor: Actor, given: Mapping[str, Any]) -> dict[str, Any]:
    """Only the fields that were posted: the form leaves out the settings that this person may not change."""
    texts = {name: given[name].replace("\r\n", "\n").strip() for name in _TEXTS if name in given}
    switches = {name: given[name] == "on" for name in _SWITCHES if name in given}
    return texts | switches | issue_fields(actor, filled(given, "goal"))


urlpatterns = [
    route("projects", get=show_projects, post=create),
    route("projects/<uuid:id>", name="project", get=show_project, post=edit),
    route("projects/<uuid:id>/follow", name="project-follow", post=follow),
    route("projects/<uuid:id>/archive", name="project-archive", post=archive),
]
