"""How issues and their text are shown, on any page."""

from collections.abc import Collection
from functools import cache
from html import escape

from django.template import Context, Library
from django.utils.html import format_html, format_html_join
from django.utils.safestring import mark_safe

from company.core.text import shorten
from company.templatetags.components import icon
from tasks.actions.delivery import commit_to_accept
from tasks.models import Issue, Priority, Status
from tasks.pages.fields import MORE, Options, option_value
from tasks.rules.next_move import NextMove
from tasks.text.markdown import plain, render, with_issue_links

register = Library()
register.filter(commit_to_accept)


@register.filter
def markdown(text: str, handles: Collection[str] = (), prefix: str = "") -> str:
    # A wide table scrolls by itself, and the keyboard must be able to reach it.
    html = mark_safe(render(text, handles, prefix).replace("<table>", '<table tabindex="0">'))
    return format_html('<div class="prose">{}</div>', html)


@register.simple_tag(takes_context=True)
def chat_markdown(context: Context, text: str) -> str:
    """In a chat, issues' identifiers are links, and a name wakes nobody."""
    return markdown(text, prefix=context["prefix"])


@register.simple_tag(takes_context=True)
def linked_text(context: Context, text: str) -> str:
    return mark_safe(with_issue_links(text, context["prefix"]))


@register.filter
def gist(text: str, length: int) -> str:
    """The start of a Markdown text, without its marks. Cutting the source could leave one unclosed."""
    return shorten(plain(text[: 5 * length]), length)


@register.simple_tag
def issue_status(status: str) -> str:
    return format_html('<span class="status">{}{}</span>', icon(status), Status(status).label)


@register.simple_tag
def issue_link(issue: Issue) -> str:
    if issue.is_chat:
        link = '<a class="issue-link" href="{}">{}<span class="truncate">{}</span></a>'
        return format_html(link, issue.get_absolute_url(), icon("chat"), issue.title)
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
@cache
def issue_priority(priority: int) -> str:
    name = Priority(priority).name.lower()
    words = f"{name.capitalize()} priority"
    return format_html('<span role="img" aria-label="{0}" title="{0}">{1}</span>', words, icon(name))


@register.simple_tag
def move_in_words(move: NextMove | None) -> str:
    if move is None:
        return ""
    if move.kind == "run":
        return format_html('<span class="move live"><span class="dot"></span> {}</span>', move.words)
    return format_html(
        '<span class="move {}">{}</span>', "warn" if move.kind == "person" else "muted", move.words
    )


@register.simple_tag
def sub_issue_progress(issue: Issue) -> str:
    if not issue.sub_issues:
        return ""
    ended = issue.sub_issues - issue.open_sub_issues
    badge = '<span class="badge" title="{0} of {1} sub-issues have ended">{2}{0}/{1}</span>'
    return format_html(badge, ended, issue.sub_issues, icon("branch"))


@register.simple_tag
def options(offered: Options, chosen: object = "") -> str:
    """The options of a menu. The chosen one is among them even if it is no longer on offer."""
    value = option_value(chosen)
    if value and all(value != each for each, _ in offered):
        offered = [(value, str(chosen)), *offered]
    states = {MORE: " disabled", value: " selected"}
    # Django's own escaping takes ten times as long, and a page has hundreds of these.
    rows = (
        f'<option value="{escape(each)}"{states.get(each, "")}>{escape(label)}</option>'
        for each, label in offered
    )
    return mark_safe("".join(rows))


@register.simple_tag
def was(**shown: object) -> str:
    """Notes what an edit form's menus, boxes and short fields show, for `own_edits`."""
    values = [(name, option_value(value)) for name, value in shown.items()]
    return format_html_join("", '<input type="hidden" name="was-{}" value="{}">', values)
