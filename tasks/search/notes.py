"""Who may read which notes."""

from uuid import UUID

from django.db.models import Q, QuerySet

from company.access.actor import Actor
from company.db.prepared import prepared
from tasks.models.note import Note

NEWEST = 40


def notes_of(actor: Actor) -> QuerySet[Note]:
    """Newest first. A person sees all; an agent, those in its briefing and those that it must review."""
    notes, me = _notes(actor.company_id), actor.member.id
    return notes.filter(_visible(me) | _awaiting(me)) if actor.is_agent else notes


def searchable_notes(actor: Actor) -> QuerySet[Note]:
    notes = _notes(actor.company_id)
    return notes.filter(_visible(actor.member.id)) if actor.is_agent else notes


@prepared
def notes_for_briefing(company_id: UUID, agent_id: UUID) -> QuerySet[Note]:
    """The `NEWEST`, and one more to show whether there are others."""
    return _notes(company_id).filter(_visible(agent_id))[: NEWEST + 1]


@prepared
def notes_awaiting(company_id: UUID, manager_id: UUID) -> QuerySet[Note]:
    """As many of those that the manager's reports have proposed."""
    return _notes(company_id).filter(_awaiting(manager_id))[: NEWEST + 1]


def _notes(company_id: UUID) -> QuerySet[Note]:
    notes = Note.objects.filter(company=company_id).select_related("author", "issue")
    return notes.defer("issue__description").order_by("-number")


def _visible(member_id: UUID) -> Q:
    return Q(status=Note.Status.ACCEPTED) | Q(status=Note.Status.PROPOSED, author=member_id)


def _awaiting(member_id: UUID) -> Q:
    return Q(status=Note.Status.PROPOSED, author__manager=member_id)
