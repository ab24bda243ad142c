"""Where a person chooses what reaches them, and what their browser asks for."""

from datetime import time
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils import timezone

from agents.notifications.bots import actions as bots
from agents.notifications.preferences import add_own_channel, choose_topics, preferences_of, set_preferences
from company.access.actor import Actor
from company.access.queries import find
from company.actions.channels import remove_channel, try_channel
from company.core.errors import Malformed
from company.core.text import one_line
from company.models import Bot, Channel, Topic
from company.models.lock import company_transaction
from company.web.pages.frame import route
from tasks.pages.fields import whole_number
from tasks.queries import open_items
from tasks.routines.schedule import zone_names
from tasks.rules.notifications import detail, headline, path_of, topic_of

#: More than this at once, as after a night away, become one notification.
MOST_AT_ONCE = 3


def show(request: HttpRequest, actor: Actor, **more: object) -> HttpResponse:
    channels = list(actor.member.channels.order_by("created_at"))
    chosen = preferences_of(actor.member)
    # Until a digest is scheduled, the browser knows the zone better.
    zone = chosen.timezone if chosen.digest_due_at else timezone.get_current_timezone_name()
    context = {
        "chosen": chosen,
        "channels": channels,
        "bots": actor.company.bots.order_by("created_at"),
        "linked": {channel.bot_id for channel in channels},
        "topics": list(Topic),
        "zone": zone,
        "zones": zone_names().values(),
    }
    return render(request, "agents/notifications.html", context | more)


def save(request: HttpRequest, actor: Actor) -> None:
    try:
        digest_time = time.fromisoformat(request.POST.get("digest_time", ""))
    except ValueError:
        raise Malformed("Give the digest a time, such as 08:00.") from None
    with company_transaction(actor.company_id):
        # Only those that the form showed: another tab may have added one.
        for channel in actor.member.channels.all():
            if str(channel.id) in request.POST.getlist("channels"):
                choose_topics(actor, channel=channel, topics=request.POST.getlist(str(channel.id)))
        zone, topics = request.POST.get("timezone", ""), request.POST.getlist("browser")
        set_preferences(actor, browser_topics=topics, timezone=zone, digest_time=digest_time)
    messages.success(request, "Your choices are saved.")


def add(request: HttpRequest, actor: Actor) -> None:
    add_own_channel(actor, name=request.POST.get("name", ""), url=request.POST.get("url", ""))


def send_test(request: HttpRequest, actor: Actor, id: UUID) -> None:
    try_channel(actor, channel=find(actor, Channel, id))
    messages.success(request, "A test message is on its way.")


def remove(request: HttpRequest, actor: Actor, id: UUID) -> None:
    remove_channel(actor, channel=find(actor, Channel, id))


def add_bot(request: HttpRequest, actor: Actor) -> None:
    bots.add_bot(actor, **{name: request.POST.get(name, "") for name in ("kind", "token", "app_token")})


def link_bot(request: HttpRequest, actor: Actor, id: UUID) -> HttpResponse:
    bot = find(actor, Bot, id)
    code = bots.make_link_code(actor, bot=bot)
    return show(request, actor, linking=bot, code=code, link_url=bots.link_url(bot, code))


def remove_bot(request: HttpRequest, actor: Actor, id: UUID) -> None:
    bots.remove_bot(actor, bot=find(actor, Bot, id))


def for_browser(request: HttpRequest, actor: Actor) -> HttpResponse:
    """What has come since the item `after`. A browser that asks for the first time is told nothing old."""
    last = actor.member.inbox.order_by("-id").values_list("id", flat=True).first() or 0
    after, topics = (
        whole_number(request, "after", last, 2**63 - 1),
        preferences_of(actor.member).browser_topics,
    )
    new = open_items(actor.member).filter(id__gt=after, id__lte=last).order_by("-id")
    new = new.select_related("issue__waits_on", "member", "sender", "comment")
    items = [item for item in new[:100] if topic_of(item) in topics]
    if len(items) > MOST_AT_ONCE:
        title, path = (
            f"{len(items)} things are new in {actor.company}",
            f"/{actor.company.issue_prefix}/inbox",
        )
        shown = [(last, title, headline(items[0]), path)]
    else:
        shown = [(item.id, headline(item), detail(item), path_of(item, actor.company)) for item in items]
    notifications = [
        {"id": id, "title": title, "body": one_line(body, 200), "path": path}
        for id, title, body, path in reversed(shown)
    ]
    return JsonResponse({"last": last, "revision": vars(request)["revision"], "notifications": notifications})


urlpatterns = [
    route("notifications", get=show, post=save),
    route("notifications/new", name="new-notifications", get=for_browser),
    route("notifications/channels", name="channel-add", post=add),
    route("notifications/channels/<uuid:id>/test", name="channel-test", post=send_test),
    route("notifications/channels/<uuid:id>/remove", name="channel-remove", post=remove),
    route("notifications/bots", name="bot-add", post=add_bot),
    route("notifications/bots/<uuid:id>/link", name="bot-link", post=link_bot),
    route("notifications/bots/<uuid:id>/remove", name="bot-remove", post=remove_bot),
]
