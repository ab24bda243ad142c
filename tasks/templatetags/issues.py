"""How issues and their text are shown, on any page."""

from collections.abc import Collection

from django.template import Library
from django.utils.html import format_html

from company.actor import Actor
from company.templatetags.components import icon
from tasks.markdown import render
from tasks.models import Issue, Status
from tasks.queries import open_items

register = Library()
_MOST_UNREAD = 99


@register.filter
def markdown(text: str, handles: Collection[str] = ()) -> str:
    return format_html('<div class="prose">{}</div>', render(text, handles))


@register.simple_tag
def issue_status(status: str) -> str:
    return format_html('<span class="status">{}{}</span>', icon(status), Status(status).label)


@register.simple_tag
def issue_link(issue: Issue) -> str:
    return format_html(
        '<a class="issue-link" href="{}"><span role="img" aria-label="{}">{}</span>'
        '<span class="identifier">{}</span> <span class="truncate">{}</span></a>',
        issue.get_absolute_url(),
        Status(issue.status).label,
        icon(issue.status),
        issue.identifier,
        issue.title,
    )


@register.simple_tag
def unread_count(actor: Actor) -> str:
    count = open_items(actor.member)[: _MOST_UNREAD + 1].count()
    return f"{_MOST_UNREAD}+" if count > _MOST_UNREAD else str(count or "")
