"""The sidebar's count."""

from uuid import UUID

from django.db.models import QuerySet
from django.template import Library
from django.utils.html import format_html

from agents.needs.query import PAGE, find_needs, updates_for
from company.access.actor import Actor
from company.db.prepared import prepared
from tasks.models import InboxItem

register = Library()


@register.simple_tag
def needs_badge(actor: Actor) -> str:
    """How many things need the person. With none, a dot says that there is something to read."""
    if count := len(find_needs(actor.member)):
        return format_html('<span class="count" title="Needs you">{}</span>', needs_count(count))
    if _first_update(actor.member.id):
        return format_html('<span class="count" role="img" aria-label="{0}" title="{0}">•</span>', "Unread")
    return ""


@register.filter
def needs_count(count: int) -> str:
    return str(count) if count < PAGE else f"{PAGE - 1}+"


@prepared
def _first_update(member_id: UUID) -> QuerySet[InboxItem, int]:
    return updates_for(member_id).values_list("id", flat=True)[:1]
