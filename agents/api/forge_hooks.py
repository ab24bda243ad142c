"""Where a forge says that something has changed."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import path
from django.views.decorators.csrf import csrf_exempt

from agents.forge.schedule import poll_soon
from company.core.errors import Refusal
from company.web.api.errors import WrongMethod, error_response


@csrf_exempt
def hook(request: HttpRequest, project_id: UUID, key: str) -> HttpResponse:
    try:
        if request.method != "POST":
            raise WrongMethod(f"A webhook takes POST, not {request.method}.")
        poll_soon(project_id, key)
    except Refusal as refusal:
        return error_response(refusal)
    return JsonResponse({"status": "noted"})


urlpatterns = [path("hooks/forge/<uuid:project_id>/<key>", hook)]
