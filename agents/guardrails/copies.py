"""A run that has read planted instructions can copy them onto the board, where other runs read them."""

from uuid import UUID

from agents.guardrails.outside import looks_planted
from agents.models import Run, TaintedKey


def looks_copied(text: str, author_id: UUID) -> bool:
    """Only an agent that has read flagged text counts, so a team can still write about such phrases."""
    return looks_planted(text) and (
        Run.objects.filter(agent=author_id, tainted=True).exists()
        or TaintedKey.objects.filter(key__member=author_id).exists()
    )
