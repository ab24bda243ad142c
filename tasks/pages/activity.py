"""The activity log, newest first."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from company.access.actor import Actor
from company.models import Activity
from company.web.pages.frame import route
from tasks.models import Issue
from tasks.pages.fields import whole_number

ROWS = 50


def show_activity(request: HttpRequest, actor: Actor) -> HttpResponse:
    page = newest_first(request, Activity.objects.filter(company=actor.company_id).select_related("actor"))
    issues = Issue.objects.only("identifier", "title").in_bulk({row.issue_id for row in page["rows"]})
    for row in page["rows"]:
        row.issue = issues.get(row.issue_id)
    return render(request, "tasks/activity.html", page)


def newest_first(request: HttpRequest, rows: QuerySet[Any]) -> dict[str, Any]:
    if before := whole_number(request, "before", 0, 2**63 - 1):
        rows = rows.filter(id__lt=before)
    found = list(rows.order_by("-id")[: ROWS + 1])
    return {"rows": found[:ROWS], "older": found[ROWS - 1].id if len(found) > ROWS else None}


urlpatterns = [route("activity", get=show_activity)]
