from agents.guardrails.links import unopened_links
from agents.prompt.context import Context
from agents.tools.base import Effect, tool, while_working
from agents.tools.reading import page_of
from company.core.errors import NotFound
from company.core.text import fold
from tasks.actions import documents
from tasks.queries import get_issue


@tool(Effect.BOARD, core=True, when=while_working, doing="writing a document")
def save_document(context: Context, title: str, content: str) -> str:
    """Save a Markdown deliverable. The same title makes a new version."""
    # What an outside agent has read with tools of its own is not known here.
    unopened = unopened_links(context.issue, content) if context.live else []
    document = documents.save_document(
        context.actor, issue=context.issue, title=title, content=content, unopened_links=unopened
    )
    flagged = f" Readers are told that you never opened: {', '.join(unopened[:10])}" if unopened else ""
    return f"Saved version {document.version} of “{document}”.{flagged}"


@tool(Effect.READ, core=True, doing="reading")
def read_document(context: Context, title: str, issue: str = "", offset: int = 0) -> str:
    """Read a document of this or another issue."""
    owner = get_issue(context.actor, issue) if issue else context.issue
    latest = list(owner.documents.filter(is_latest=True).defer("content"))
    for document in latest:
        if fold(document.title) == fold(title):
            return context.from_member(document.author_id, page_of(context, document.content, offset))
    raise NotFound(f"{owner} has no such document. It has: {', '.join(map(str, latest)) or 'none'}.")
