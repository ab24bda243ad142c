from agents.tools.base import Context, Effect, tool, while_working
from agents.tools.reading import page_of
from company.errors import NotFound
from company.text import fold
from tasks.actions import documents
from tasks.queries import get_issue


@tool(Effect.BOARD, core=True, when=while_working, doing="writing a document")
def save_document(context: Context, title: str, content: str) -> str:
    """Save a Markdown deliverable on this issue. The same title makes a new version."""
    document = documents.save_document(context.actor, issue=context.issue, title=title, content=content)
    return f"Saved version {document.version} of “{document}”."


@tool(Effect.READ, core=True, doing="reading")
def read_document(context: Context, title: str, issue: str = "", offset: int = 0) -> str:
    """Read a document of this or another issue."""
    owner = get_issue(context.actor, issue) if issue else context.issue
    latest = list(owner.documents.filter(is_latest=True).defer("content"))
    for document in latest:
        if fold(document.title) == fold(title):
            return page_of(document.content, offset)
    raise NotFound(f"{owner} has no such document. It has: {', '.join(map(str, latest)) or 'none'}.")
