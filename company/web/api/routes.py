"""Finding the endpoint of a path. Django would try over a hundred patterns one after another."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from django.http import HttpRequest, HttpResponseBase
from django.urls import re_path
from django.views.decorators.csrf import csrf_exempt

from company.core.errors import NotFound
from company.web.api.endpoints import Resource, operations
from company.web.api.errors import error_response

_ANY = "{}"


@dataclass
class _Node:
    """The declared paths as a tree, with a level for each segment."""

    children: dict[str, "_Node"] = field(default_factory=lambda: defaultdict(_Node))
    view: Callable[..., HttpResponseBase] | None = None
    #: The path's parameters, each with the place of its segment.
    parameters: dict[str, int] = field(default_factory=dict)

    def add(self, path: str) -> None:
        node, parameters = self, {}
        for place, segment in enumerate(path.split("/")):
            if is_parameter := segment.startswith("{"):
                parameters[segment.strip("{}")] = place
            node = node.children[_ANY if is_parameter else segment]
        node.view, node.parameters = Resource.as_view(operations=operations[path]), parameters

    def find(self, segments: list[str]) -> "_Node | None":
        if not segments:
            return self if self.view else None
        # A fixed word comes first, as in agents/me and agents/{agent}.
        for key in (segments[0], _ANY) if segments[0] else ():
            if key in self.children and (found := self.children[key].find(segments[1:])):
                return found
        return None


def endpoint_route() -> Any:
    """Call it once every module that declares endpoints has been imported."""
    root = _Node()
    for path in operations:
        root.add(path)

    @csrf_exempt
    def dispatch(request: HttpRequest) -> HttpResponseBase:
        segments = request.path_info.removeprefix("/api/").split("/")
        if (node := root.find(segments)) and node.view:
            return node.view(request, **{name: segments[place] for name, place in node.parameters.items()})
        message = "The API has no such path. Paths have no trailing slash, and /api/docs lists them."
        return error_response(NotFound(message, code="unknown_path"))

    return re_path("", dispatch)
