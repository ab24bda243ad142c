"""Everyone's name, for @ completion and for the menus of a large team."""

from django.http import HttpRequest, JsonResponse

from company.actor import Actor
from company.models import Member
from company.pages.frame import route
from company.queries import colleagues


def list_members(request: HttpRequest, actor: Actor) -> JsonResponse:
    rows = colleagues(actor.company_id).order_by("handle").values_list("id", "name", "access")
    members = [
        {"id": id, "name": name, "works": access != Member.Access.VIEWER, "isMe": id == actor.member.id}
        for id, name, access in rows
    ]
    return JsonResponse({"members": members})


urlpatterns = [route("members", get=list_members)]
