"""Tools for what the company knows."""

from agents.prompt.context import Context
from agents.prompt.wording import mark_if_outside, note_text
from agents.tools.base import Effect, if_tainted, tool
from company.core.errors import NotFound
from tasks.actions import notes
from tasks.models import Attachment, Comment, Document, Issue
from tasks.models.note import Note
from tasks.search import queries
from tasks.search.notes import notes_awaiting, notes_of

HITS = 15


@tool(Effect.READ, doing="searching")
def search(context: Context, words: str) -> str:
    """Find the company's past work that holds all these words."""
    hits = queries.search(context.actor, words, limit=HITS)
    lines = [note_text(hit.row) for hit in hits if isinstance(hit.row, Note)]
    lines += [
        _text_of(context, hit.issue, hit) for hit in hits if hit.issue and not isinstance(hit.row, Note)
    ]
    return "\n".join(lines) or "Nothing holds all of those words. Try fewer."


def _text_of(context: Context, issue: Issue, hit: queries.Hit) -> str:
    text = f"{_place_of(issue, hit.row)}\n  {hit.excerpt}".strip()
    if isinstance(hit.row, Comment) and hit.row.source:
        return context.from_outside(hit.row.source, text)
    if isinstance(hit.row, Comment | Document):
        context.from_member(hit.row.author_id, text)
    return mark_if_outside(context, issue, text)


def _place_of(issue: Issue, row: queries.Found) -> str:
    place = f"{issue} [{issue.status}] {issue.title}"
    if isinstance(row, Comment):
        return f"{place}, comment #{row.number} by {row.author}"
    if isinstance(row, Attachment):
        return f"{place}, attachment"
    return f"{place}, document “{row}”" if isinstance(row, Document) else place


@tool(Effect.BOARD, core=True, gate=if_tainted)
def save_note(context: Context, text: str) -> str:
    """Keep one short, lasting fact for your later runs."""
    note = notes.save_note(context.actor, text=text, issue=context.issue)
    unshared = " Others are told it once a manager or a person accepts it."
    return f"Saved {note}.{unshared if note.status == Note.Status.PROPOSED else ''}"


def _has_notes_to_review(context: Context) -> bool:
    return context.live is None or bool(notes_awaiting(context.actor.company_id, context.actor.member.id))


@tool(Effect.BOARD, core=True, when=_has_notes_to_review, gate=if_tainted)
def accept_note(context: Context, number: int) -> str:
    """Share a report's note with every agent."""
    note = notes_of(context.actor).filter(number=number).first()
    if note is None:
        raise NotFound(f"You have no note {number} to accept.")
    return f"Accepted {notes.accept_note(context.actor, note=note)}."
