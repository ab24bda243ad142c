"""A chat is an issue, since every run and charge belongs to one. `Issue.objects` keeps it off the board."""

from uuid import UUID, uuid5

from company.access.actor import Actor
from company.actions.activity import record
from company.db.rows import insert
from company.models import Member
from tasks.models import Goal, Issue
from tasks.models.issue import CHAT

#: Chats are numbered from here, so that the board's numbers have no gaps.
_FIRST_NUMBER = 2_000_000_000


def chat_id(person_id: UUID, agent_id: UUID) -> UUID:
    return uuid5(person_id, str(agent_id))


def open_chat(person: Member, agent: Member) -> Issue:
    """The one chat of these two, made on first use. Runs under the company's lock."""
    id, company = chat_id(person.id, agent.id), person.company
    if chat := Issue.with_chats.filter(pk=id).first():
        return chat
    place = Issue.with_chats.filter(company=company, status=CHAT).count()
    return insert(
        Issue(
            id=id,
            company=company,
            number=_FIRST_NUMBER + place,
            identifier=f"{company.issue_prefix}-c{place}",
            title=f"Chat with {agent}",
            status=CHAT,
            goal=Goal.objects.get(company=company, is_standing=True),
            creator=person,
            sponsor=person,
            assignee=agent,
        )
    )


def record_on(actor: Actor, issue: Issue, verb: str, summary: str) -> None:
    """`record`, for what can also happen in a chat, which leaves no activity."""
    if not issue.is_chat:
        record(actor, verb, summary, issue_id=issue.id)
