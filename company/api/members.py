from datetime import datetime
from typing import Literal
from uuid import UUID

from django.db.models import QuerySet
from pydantic import Field

from company.actor import Actor
from company.api.routing import get
from company.api.shapes import Reply
from company.models import Member
from company.queries import colleagues


class PersonReply(Reply):
    id: UUID = Field(description="What `assigneeUserId`, `reviewerId` and `reportsTo` take.")
    company_id: UUID
    name: str
    access: Member.Access
    created_at: datetime


class MemberReply(PersonReply):
    kind: Literal["person", "agent"]


@get("companies/{company}/people", list[PersonReply])
def list_people(actor: Actor) -> QuerySet[Member]:
    """The people of a company, in the order in which they joined."""
    return colleagues(actor.company_id).filter(kind=Member.Kind.PERSON).order_by("created_at", "id")


@get("companies/{company}/me", MemberReply)
def get_own_member(actor: Actor) -> Member:
    """The caller, as a member of this company."""
    return actor.member
