"""A route for each path that the three apps have declared."""

from itertools import groupby
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.urls import include, path, re_path
from django.views.decorators.csrf import csrf_exempt

from company.core.errors import NotFound
from company.web.api.endpoints import Resource, operations
from company.web.api.errors import error_response


@csrf_exempt
def unknown_path(request: HttpRequest) -> HttpResponse:
    message = "The API has no such path. Paths have no trailing slash, and /api/docs lists them."
    return error_response(NotFound(message, code="unknown_path"))


def _route(pattern: str, whole: str) -> Any:
    view = Resource.as_view(operations=operations[whole])
    return path(pattern.replace("{", "<").replace("}", ">"), view)


def endpoint_routes() -> list[Any]:
    """Call it once every module that declares endpoints has been imported."""
    # Sorting puts agents/me before agents/{agent}. Grouping spares a request most of the patterns.
    groups = groupby(sorted(operations), key=lambda whole: whole.partition("/")[0])
    known = [
        path(head, include([_route(whole.removeprefix(head), whole) for whole in paths]))
        for head, paths in groups
    ]
    return [*known, re_path("", unknown_path)]
