from typing import Any
from uuid import UUID

from company.access.actor import Actor
from company.db.rows import append
from company.models import Activity


def record(actor: Actor, verb: str, summary: str, *, issue_id: UUID | None = None, **details: Any) -> None:
    person = actor.on_behalf_of
    append(
        Activity(
            company_id=actor.company_id,
            actor=actor.member,
            verb=verb,
            summary=f"{summary}, as {person} asked" if person else summary,
            details=details,
            issue_id=issue_id,
            # A chat's run is private.
            run_id=None if person else actor.run_id,
        )
    )
