from datetime import datetime
from typing import Any, Literal
from uuid import UUID

from django.db.models import QuerySet
from pydantic import Field

from company.actor import Actor
from company.api.callers import Caller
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


class Identity(Reply):
    name: str
    key_id: UUID
    agent_id: UUID | None
    company_ids: list[UUID]
    is_instance_admin: bool


@get("cli-auth/me", Identity)
def get_identity(caller: Caller) -> dict[str, Any]:
    """Whose token this is, a person's or an agent's."""
    user, agent = caller.user, caller.agent
    return {
        "name": user.first_name or user.username if user else caller.actor().member.name,
        "key_id": caller.key.id,
        "agent_id": agent and agent.member.id,
        "company_ids": caller.company_ids(),
        "is_instance_admin": bool(user and user.is_superuser),
    }


@get("companies/{company}/people", list[PersonReply])
def list_people(actor: Actor) -> QuerySet[Member]:
    """The people of a company, in the order in which they joined."""
    return colleagues(actor.company_id).filter(kind=Member.Kind.PERSON).order_by("created_at", "id")


@get("companies/{company}/me", MemberReply)
def get_own_member(actor: Actor) -> Member:
    """The caller, as a member of this company."""
    return actor.member
