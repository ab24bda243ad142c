"""The frame around every page of a company: sign-in, polling for changes, and showing refusals."""

from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.contrib.auth import SESSION_KEY
from django.contrib.auth.views import redirect_to_login
from django.db.models import QuerySet
from django.http import (
    HttpRequest,
    HttpResponse,
    HttpResponseBase,
    HttpResponseNotAllowed,
    HttpResponseRedirect,
    JsonResponse,
)
from django.shortcuts import render
from django.urls import URLPattern, path, register_converter, reverse
from django.urls.converters import StringConverter
from django.utils.http import url_has_allowed_host_and_scheme

from company.access.actor import Actor
from company.access.queries import actor_in
from company.core.errors import Forbidden, Refusal
from company.core.labels import snake_case, with_labels
from company.db.prepared import prepared
from company.db.unlocked import restartable
from company.models import Member, Revision
from company.web.pages.forms import Unsettled, is_sent_by_script
from company.web.pages.live import is_redraw, redraw_turn

#: Called with the request, the actor and the URL's parameters. None redirects to the referring page.
View = Callable[..., HttpResponseBase | None]


class IssuePrefix(StringConverter):
    regex = "[A-Z]{1,12}"


register_converter(IssuePrefix, "prefix")


def route(address: str, *, name: str = "", get: View | None = None, post: View | None = None) -> URLPattern:
    """The page at `/PREFIX/address`, for signed-in members of the company with that issue prefix.

    `name` is for `reverse` and `{% url %}`, and defaults to the address.
    """
    views = {method: view for method, view in {"GET": get, "HEAD": get, "POST": post}.items() if view}

    def serve(request: HttpRequest, prefix: str, **parts: Any) -> HttpResponseBase:
        if request.method not in views:
            return HttpResponseNotAllowed(views)
        response = _respond(request, views[request.method], prefix, parts)
        response.headers.setdefault("Cache-Control", "private, no-cache")
        return response

    return path(f"<prefix:prefix>/{address}", serve, name=name or address)


def _respond(request: HttpRequest, view: View, prefix: str, parts: dict[str, Any]) -> HttpResponseBase:
    # Read before the page's own rows, so that a write in between shows at the next poll.
    revision = None if request.method == "POST" else _revision(request, prefix)
    if revision is None or not is_redraw(request):
        return _draw(request, view, prefix, parts, revision)
    with redraw_turn(request, prefix, revision) as is_due:
        return _draw(request, view, prefix, parts, revision) if is_due else HttpResponse(status=204)


def _draw(
    request: HttpRequest, view: View, prefix: str, parts: dict[str, Any], revision: int | None
) -> HttpResponseBase:
    if not request.user.is_authenticated:
        return redirect_to_login(request.get_full_path())
    try:
        actor = actor_in(request.user, company__issue_prefix=prefix)
        vars(request).update(actor=actor, revision=revision)
        response = restartable(lambda: view(request, actor, **parts))
        response = response or HttpResponseRedirect(_came_from(request, prefix))
    except Refusal as refusal:
        return show_refusal(request, refusal)
    if is_sent_by_script(request) and isinstance(response, HttpResponseRedirect):
        return JsonResponse({"location": response.url})
    return response


def _revision(request: HttpRequest, prefix: str) -> int | None:
    if SESSION_KEY not in request.session:
        return None
    return next(iter(_revisions(prefix, int(request.session[SESSION_KEY]))), None)


@prepared
def _revisions(prefix: str, user_id: int) -> QuerySet[Revision, int]:
    return Revision.objects.filter(
        company__issue_prefix=prefix, company__members__user=user_id, company__members__is_active=True
    ).values_list("number", flat=True)


def _came_from(request: HttpRequest, prefix: str) -> str:
    referer = request.headers.get("Referer", "")
    is_ours = url_has_allowed_host_and_scheme(referer, request.get_host())
    return referer if is_ours else reverse("home", args=[prefix])


def show_refusal(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    if is_sent_by_script(request):
        return JsonResponse({"refused": refusal.for_person(), **_details_for_script(refusal)})
    if "HX-Request" in request.headers:
        return render(request, "company/parts/refusal.html", {"refusal": refusal})
    return render(request, "company/refused.html", {"refusal": refusal}, status=refusal.status)


def _details_for_script(refusal: Refusal) -> dict[str, Any]:
    if isinstance(refusal, Unsettled):
        return refusal.details
    field = str(refusal.details.get("field", ""))
    return {"field": snake_case(field), "label": with_labels(field, field)} if field else {}


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    message = "This form is out of date, or cookies are turned off. Reload the page and try again."
    return show_refusal(request, Forbidden(message))


def frame_context(request: HttpRequest) -> dict[str, Any]:
    actor: Actor | None = getattr(request, "actor", None)
    if actor is None:
        return {}
    return {
        "actor": actor,
        "company": actor.company,
        "prefix": actor.company.issue_prefix,
        "can_write": actor.member.access != Member.Access.VIEWER and not actor.company.archived,
        "revision": getattr(request, "revision", None),
        "is_redraw": is_redraw(request),
        "model_is_scripted": settings.SCRIPTED_MODEL,
    }
