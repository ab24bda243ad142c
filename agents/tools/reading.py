"""Tools that fetch what a briefing or a result left out."""

from agents.models import Step
from agents.prompt.context import Context
from agents.prompt.wording import comment_text, issue_text, result_text
from agents.tools.base import Effect, tool
from company.core.errors import NotFound
from tasks.queries import get_issue

COMMENTS_PER_PAGE = 20


def page_of(context: Context, text: str, offset: int) -> str:
    start, size = max(offset, 0), context.page_bytes
    page = text[start : start + size].encode(errors="replace")[:size].decode(errors="ignore")
    end = start + len(page)
    more = f"\n[{len(text):,} characters in all. Go on with offset={end}.]"
    return page + more if end < len(text) else page


@tool(Effect.READ, core=True, doing="reading")
def read_issue(context: Context, issue: str = "", from_comment: int = 0) -> str:
    """Read an issue in full, or its later comments."""
    found = get_issue(context.actor, issue or context.issue.id)
    first = min(from_comment, found.comment_count) or found.comment_count - COMMENTS_PER_PAGE + 1
    comments = found.comments.filter(number__gte=first).select_related("author").order_by("number")
    parts = []
    if not from_comment:
        parts.append(issue_text(context, found))
        parts += [result_text(context, child) for child in found.children.order_by("number")[:50]]
    parts += [comment_text(context, found, comment) for comment in comments[:COMMENTS_PER_PAGE]]
    return "\n\n".join([*parts, f"[{found} has {found.comment_count} comments.]"])


@tool(Effect.READ, core=True, when=lambda context: context.live is not None, doing="reading")
def read_output(context: Context, step: int, offset: int = 0) -> str:
    """Read more of a result that was cut."""
    found = Step.objects.filter(run=context.actor.run_id, kind=Step.Kind.TOOL, number=step).first()
    if found is None:
        raise NotFound(f"Step {step} of this run is not a tool's result.")
    return page_of(context, found.data.get("whole", found.text), offset)
