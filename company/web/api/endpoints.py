"""How an endpoint is declared:

    @post("companies/{company}/goals", GoalResponse, status=201)
    def create_goal(actor: Actor, body: NewGoal) -> Goal:
        '''Set a goal. This text goes into the OpenAPI schema.'''
        return set_goal(actor, **body.given())

The function asks for what it needs by name: `actor`, `body`, `query`, `file`, `caller`, `request`, and
each `{name}` of the path. One that is annotated with a model arrives as a row of the actor's company.
A GET whose response is a list returns an ordered queryset, and is paged.
"""

import logging
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn, TypeVar

from django.conf import settings
from django.core.exceptions import SuspiciousOperation
from django.core.signals import got_request_exception
from django.http import HttpResponseBase
from rest_framework.authentication import BaseAuthentication
from rest_framework.parsers import BaseParser
from rest_framework.renderers import BaseRenderer, JSONRenderer
from rest_framework.request import Request
from rest_framework.views import APIView

from company.core.disk import DISK_FULL, is_caused_by_full_disk
from company.core.errors import DiskFull, Malformed, Refusal, TooFast
from company.web.api.callers import BearerToken, PerKeyRate
from company.web.api.errors import ServerError, WrongMethod, error_response
from company.web.api.operation import Operation

log = logging.getLogger(__name__)
F = TypeVar("F", bound=Callable[..., Any])

#: By path, then by method.
operations: dict[str, dict[str, Operation]] = defaultdict(dict)


def endpoint(
    method: str, path: str, response_type: Any = None, *, status: int = 200, **options: Any
) -> Callable[[F], F]:
    def register(function: F) -> F:
        if method in operations[path]:
            raise ValueError(f"{method} {path} is declared twice.")
        operations[path][method] = Operation(
            method, path, function, response_type, 204 if response_type is None else status, **options
        )
        return function

    return register


get = partial(endpoint, "GET")
post = partial(endpoint, "POST")
patch = partial(endpoint, "PATCH")
delete = partial(endpoint, "DELETE")


class Resource(APIView):
    """Serves the operations of one path."""

    operations: dict[str, Operation] = {}
    parser_classes: list[type[BaseParser]] = []
    permission_classes = []
    throttle_classes = [PerKeyRate]

    @property
    def allowed_methods(self) -> list[str]:
        return list(self.operations)

    def get_authenticators(self) -> list[BaseAuthentication]:
        return [] if all(operation.public for operation in self.operations.values()) else [BearerToken()]

    def perform_content_negotiation(self, request: Request, force: bool = False) -> tuple[BaseRenderer, str]:
        return JSONRenderer(), JSONRenderer.media_type

    def throttled(self, request: Request, wait: float) -> NoReturn:
        raise TooFast(f"A token may send {settings.API_REQUESTS_PER_SECOND:,} requests a second.")

    def serve(self, request: Request, **ids: str) -> HttpResponseBase:
        operation = self.operations.get("GET" if request.method == "HEAD" else str(request.method))
        if operation is None:
            raise WrongMethod(f"This path takes {', '.join(self.operations)}, not {request.method}.")
        caller: Any = request.auth
        return operation.respond(request._request, caller, ids)

    get = post = put = patch = delete = options = http_method_not_allowed = serve  # type: ignore[assignment]

    def handle_exception(self, exc: Exception) -> Any:
        if isinstance(exc, SuspiciousOperation):
            exc = Malformed(str(exc))
        if not isinstance(exc, Refusal) and is_caused_by_full_disk(exc):
            exc = DiskFull(DISK_FULL)
        if not isinstance(exc, Refusal):
            log.exception("%s %s broke off", self.request.method, self.request.path)
            got_request_exception.send(sender=None, request=self.request._request)
            exc = ServerError("Something went wrong in the server. Its log says what.")
        return error_response(exc)
