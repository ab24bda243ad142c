"""The import page's part for files of issues, and the export as CSV."""

from typing import Any

from django.http import FileResponse, HttpRequest

from agents.backlog.background import latest_import, start_import
from agents.backlog.dates import DateOrder
from agents.backlog.exporting import csv_download
from agents.backlog.importing import import_backlog
from agents.backlog.reading import read_backlog
from agents.backlog.report import Report
from agents.packages.uploads import keep_upload, take_upload
from company.access.actor import Actor
from company.access.queries import find
from company.core.text import one_line, storable
from company.web.pages.frame import route
from tasks.models import Project


def preview(request: HttpRequest, actor: Actor, name: str, data: bytes) -> dict[str, Any]:
    assert actor.member.user
    project, order = _options(request, actor)
    report = import_backlog(actor, read_backlog(name, data, order), project=project, dry_run=True)
    form = {"name": report.name, "project": project.id if project else "", "date_order": order or ""}
    return {"issues": report, "form": form | {"confirm": keep_upload(actor.member.user, data)}}


def confirm(request: HttpRequest, actor: Actor) -> None:
    assert actor.member.user
    project, order = _options(request, actor)
    data = take_upload(actor.member.user, request.POST.get("confirm", ""))
    name = one_line(storable(request.POST["name"]), 200)
    start_import(actor, name=name, data=data, project=project, date_order=order)


def progress(actor: Actor) -> dict[str, Any]:
    job = latest_import(actor)
    return {"job": job, "issues": Report(**job.report) if job and job.report else None}


def _options(request: HttpRequest, actor: Actor) -> tuple[Project | None, DateOrder | None]:
    project_id, order = request.POST.get("project"), request.POST.get("date_order")
    project = find(actor, Project, project_id, "project") if project_id else None
    return project, next((each for each in DateOrder if each == order), None)


def download(request: HttpRequest, actor: Actor) -> FileResponse:
    return csv_download(actor)


urlpatterns = [route("issues.csv", name="issues-export", get=download)]
