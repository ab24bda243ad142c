from agents.briefing.wording import told_by
from agents.tools.base import Context, Effect, tool
from tasks.models import Comment, Document
from tasks.search import queries

HITS = 12


@tool(Effect.READ, doing="searching")
def search(context: Context, words: str) -> str:
    """Find the company's issues, comments and documents that hold all these words."""
    hits = queries.search(context.actor, words, limit=HITS)
    lines = [told_by(context, hit.issue, f"{_place_of(hit)}\n  {hit.excerpt}".strip()) for hit in hits]
    return "\n".join(lines) or "Nothing holds all of those words. Try fewer."


def _place_of(hit: queries.Hit) -> str:
    issue = f"{hit.issue} [{hit.issue.status}] {hit.issue.title}"
    if isinstance(hit.row, Comment):
        return f"{issue}, comment #{hit.row.number} by {hit.row.author}"
    return f"{issue}, document “{hit.row}”" if isinstance(hit.row, Document) else issue
