"""Getting an issue's work out of Pulseboard."""

from uuid import UUID

from django.contrib import messages
from django.http import FileResponse, HttpRequest

from agents.workspace.delivery import bundle_of, require_workspace
from agents.workspace.fast_forward import fast_forward
from company.access.actor import Actor
from company.access.queries import find
from company.web.pages.frame import route
from tasks.models import Project
from tasks.queries import get_issue


def bundle(request: HttpRequest, actor: Actor, reference: str) -> FileResponse:
    return bundle_of(require_workspace(get_issue(actor, reference)))


def bring_accepted_work(request: HttpRequest, actor: Actor, id: UUID) -> None:
    messages.success(request, fast_forward(actor, project=find(actor, Project, id)))


urlpatterns = [
    route("issues/<reference>/bundle", name="issue-bundle", get=bundle),
    route("projects/<uuid:id>/fast-forward", name="project-fast-forward", post=bring_accepted_work),
]
