"""Tools that read the web.

Each is an outside effect, since an address or a query can carry data out. After planted instructions it
therefore needs approval.
"""

from agents.core import web
from agents.core.tokens import clip
from agents.llm.search import Hit, search
from agents.models import SearchService
from agents.prompt.context import Context
from agents.tools.base import Effect, tool
from agents.tools.reading import page_of
from agents.tools.viewing import pictures_for, scans_in
from company.core.errors import AgainstRule
from company.core.text import clean_line, shorten
from tasks.rules.rights import require_editor

SNIPPET_TOKENS = 400


def has_search(context: Context) -> bool:
    return SearchService.objects.filter(company=context.actor.company_id).exists()


@tool(Effect.OUTSIDE, when=has_search, repeatable=True, doing="searching the web")
def web_search(context: Context, query: str) -> str:
    """Search the web."""
    query = clean_line("query", " ".join(query.split()), limit=400)
    service = SearchService.objects.filter(company=context.actor.company_id).select_related("key").first()
    if service is None:
        raise AgainstRule("Web search is no longer set up.")
    if not (context.live or context.is_reply):
        # The issue pays for it.
        require_editor(context.actor, context.issue)
    try:
        hits = search(context.actor, context.issue, service, query, context.should_stop)
    except AgainstRule as failure:
        # It may quote the service.
        context.screen(failure.message)
        raise
    found = "\n\n".join(map(_text_of, hits))
    return context.from_outside("a web search", found) if hits else "Nothing was found. Try other words."


def _text_of(hit: Hit) -> str:
    title = shorten(" ".join(hit.title.split()), 200) + (hit.date and f" ({shorten(hit.date, 30)})")
    return f"{title}\n{shorten(hit.url, 2000)}\n{clip(' '.join(hit.snippet.split()), SNIPPET_TOKENS)}"


@tool(Effect.OUTSIDE, repeatable=True, doing="reading a web page")
def fetch_page(context: Context, url: str, offset: int = 0, page: int = 0) -> str:
    """Read a public web page or file."""
    url = clean_line("url", url, limit=2000)
    body, content_type = web.fetch(url, context.should_stop)
    file = context.file(web.file_name(url, content_type), body)
    if pictures := pictures_for(context, file, page):
        return context.from_outside(url, pictures)
    shown = page_of(context, file.text() if file.is_document else web.text_of(body, content_type), offset)
    return context.from_outside(url, shown) + scans_in(context, file, shown)
