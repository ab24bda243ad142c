"""What has been learned in earlier runs."""

from agents.core.tokens import tokens_in
from agents.prompt.compose import Use, source
from agents.prompt.context import Context
from agents.prompt.wording import note_text
from tasks.models.note import Note
from tasks.search.notes import NEWEST, notes_awaiting, notes_for_briefing


@source("Notes from earlier work", place=45, weight=6, use=Use.BOTH)
def notes(context: Context, tokens: int) -> str:
    rows = notes_for_briefing(context.actor.company_id, context.actor.member.id)
    return _newest(rows, tokens, "search finds them by their words.")


@source("Your reports' notes: accept_note those that are true and of use to others", place=85, weight=2)
def notes_to_review(context: Context, tokens: int) -> str:
    rows = notes_awaiting(context.actor.company_id, context.actor.member.id)
    return _newest(rows, tokens, "They wait for a person.")


def _newest(rows: list[Note], tokens: int, rest: str) -> str:
    """Whole notes only, and oldest first, so that a new one changes the end of a cached prompt."""
    lines: list[str] = []
    gap = f"[Older notes are left out. {rest}]"
    tokens -= tokens_in(gap)
    for line in map(note_text, rows):
        tokens -= tokens_in(line) + 1
        if tokens < 0 or len(lines) == NEWEST:
            lines.append(gap)
            break
        lines.append(line)
    return "\n".join(reversed(lines))
