"""Lines of code as HTML. There may be thousands on a page, which is too many for a template's loop."""

from html import escape
from typing import Any

from django import template
from django.utils.safestring import SafeString, mark_safe

from agents.core.syntax import Coloured
from agents.workspace.review.layout import Row
from company.templatetags.verbatim import exactly

register = template.Library()

SHOWN_CHARACTERS = 5000
_ELEMENTS = {"+": "ins", "-": "del", " ": "span"}


@register.simple_tag(takes_context=True)
def diff_rows(context: template.Context, rows: list[Row]) -> SafeString:
    is_open, html = context.get("takes_comments") and context.get("can_write"), []
    for row in rows:
        line = row.line
        if not line.number:
            html.append(f'<div class="code-note">{_html(row.parts)}</div>')
            continue
        numbers, tag = (
            f'<i data-n="{line.old or ""}"></i><i data-n="{line.new or ""}"></i>',
            _ELEMENTS[line.mark],
        )
        if is_open:
            label = f"Comment on {'removed ' * (not line.new)}line {line.number}"
            numbers = f'<button type="button" tabindex="-1" aria-label="{label}">{numbers}</button>'
        place = f'data-side="{line.side}" data-line="{line.number}"'
        html.append(
            f'<div class="code-line" {place}>{numbers}<{tag}>{line.mark}{_html(row.parts)}</{tag}></div>'
        )
        html += (_comment(context, each) for each in row.comments)
    return mark_safe("".join(html))


@register.simple_tag
def file_rows(lines: list[Coloured]) -> SafeString:
    rows = (
        f'<div class="code-line"><i data-n="{at}"></i><span>{_html(x)}</span></div>'
        for at, x in enumerate(lines, 1)
    )
    return mark_safe("".join(rows))


def _comment(context: Any, comment: object) -> str:
    with context.push(comment=comment):
        return context.template.engine.get_template("agents/review/comment.html").render(context)


def _html(parts: Coloured) -> str:
    html = []
    for kind, text in parts:
        more = len(text) - SHOWN_CHARACTERS
        safe = escape(exactly(text[:SHOWN_CHARACTERS]), quote=False)
        html.append(f'<b class="{kind}">{safe}</b>' if kind and text else safe)
        if more > 0:
            html.append(f'<b class="comment"> … and {more:,} more characters</b>')
    return "".join(html)
