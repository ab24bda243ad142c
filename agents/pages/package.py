"""Importing and exporting company packages, and files of issues."""

from io import BytesIO
from typing import Any

from django.contrib.auth.decorators import login_required
from django.db.models import Count
from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.cache import never_cache

from agents.backlog.reading import is_backlog
from agents.packages.exporting import left_behind, package_download
from agents.packages.files import read_archive
from agents.packages.importing import import_into, import_package
from agents.packages.package import Package
from agents.packages.uploads import keep_upload, take_upload
from agents.pages import backlog
from company.access.actor import Actor
from company.core.errors import Refusal
from company.core.web_threads import long_work
from company.models import User
from company.web.api.parsing import read_upload
from company.web.pages.frame import route

SHOWN = 200


def show(request: HttpRequest, actor: Actor, **more: Any) -> HttpResponse:
    company = actor.company
    skills = company.skills.defer("body", "files").annotate(agent_count=Count("agents")).order_by("slug")
    teams = company.teams.select_related("manager__member").prefetch_related("agents__member")
    context = {"skills": skills[:SHOWN], "teams": teams.order_by("name")[:SHOWN], **more}
    context["projects"] = company.projects.filter(archived=False).order_by("name")
    if not more:
        context |= backlog.progress(actor)
    context["left_behind"] = left_behind(actor)
    return render(request, "agents/package.html", context)


def upload(request: HttpRequest, actor: Actor) -> HttpResponse:
    assert actor.member.user
    with long_work(actor.company_id):
        if "confirm" not in request.POST:
            file = read_upload(request)
            if is_backlog(file.name or "", file):
                return show(request, actor, **backlog.preview(request, actor, file.name or "", file.read()))
        elif "name" in request.POST:
            backlog.confirm(request, actor)
            return redirect("package", actor.company.issue_prefix)
        return show(request, actor, **_import(request, actor.member.user, actor))


@never_cache
@login_required
def first_import(request: Any) -> HttpResponse:
    """For somebody who has no company yet."""
    context = {}
    try:
        if request.method == "POST":
            with long_work(None):
                context = _import(request, request.user, None)
    except Refusal as refusal:
        context = {"refusal": refusal}
    return render(request, "agents/start/package.html", context)


def _import(request: HttpRequest, user: User, actor: Actor | None) -> dict[str, Any]:
    """An upload gets a preview. Only its confirmation imports."""
    digest, target = request.POST.get("confirm", ""), request.POST.get("target", "")
    archive = take_upload(user, digest) if digest else read_upload(request).read()
    package = Package(read_archive(BytesIO(archive)))
    options = {"dry_run": not digest, "start": bool(digest) and "start" in request.POST}
    if actor and target == "here":
        report = import_into(actor, package=package, **options)
    else:
        report = import_package(user, package, key=None, as_new=target == "new", **options)
    return {"report": report, "target": target, "digest": "" if digest else keep_upload(user, archive)}


def download(request: HttpRequest, actor: Actor) -> FileResponse:
    return package_download(actor)


urlpatterns = [
    route("package", get=show, post=upload),
    route("package/export", name="package-export", get=download),
    path("start/package", first_import, name="start-package"),
]
