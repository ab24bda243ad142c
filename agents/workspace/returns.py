"""What an author is told when its work cannot be merged, here or on a forge."""

from collections.abc import Sequence
from textwrap import indent

from agents.core.tokens import clip

HISTORY_REPLACED = (
    "The project's history has been replaced since this was written. When you go on, your changes will be "
    "on top of the new one. Finish again."
)


def conflict_with(other: str, conflicts: Sequence[str]) -> str:
    why = (
        f"This conflicts with {other}. When you go on, your files will have both versions between conflict "
        "markers. Keep what both meant, then finish again."
    )
    return with_evidence(why, "\n".join(conflicts[:30]))


def with_evidence(why: str, evidence: str) -> str:
    """As a code block, in which an @name mentions nobody."""
    return f"{why}\n\n{indent(clip(evidence, 1500), '    ')}".strip()
