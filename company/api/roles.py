from datetime import datetime
from uuid import UUID

from django.db.models import QuerySet
from pydantic import Field

from company.actions import roles
from company.actor import Actor
from company.api.routing import get, patch, post
from company.api.shapes import OMITTED, Body, Reply, omitted
from company.models import Role


class RoleReply(Reply):
    id: UUID
    company_id: UUID
    slug: str = Field(description="What `role` and `assigneeRole` name.")
    name: str
    instructions: str
    version: int
    tools: list[str]
    gated_tools: list[str]
    creates_top_level: bool
    created_at: datetime


class RoleChanges(Body):
    name: str = OMITTED
    instructions: str = OMITTED
    tools: list[str] = omitted(description="Tools beyond those that every agent has.")
    gated_tools: list[str] = omitted(description="A person approves each use of these.")
    creates_top_level: bool = omitted(description="It may create top-level issues and projects.")


class NewRole(RoleChanges):
    name: str
    slug: str = omitted(description="By default it is made from the name.")


@get("companies/{company}/roles", list[RoleReply])
def list_roles(actor: Actor) -> QuerySet[Role]:
    """The built-in roles and the company's own."""
    return Role.objects.filter(company=actor.company_id).order_by("slug")


@post("companies/{company}/roles", RoleReply, status=201)
def create_role(actor: Actor, body: NewRole) -> Role:
    """Add a role."""
    return roles.create_role(actor, **body.given())


@get("roles/{role}", RoleReply)
def get_role(role: Role) -> Role:
    """One role."""
    return role


@patch("roles/{role}", RoleReply)
def update_role(actor: Actor, role: Role, body: RoleChanges) -> Role:
    """Change a role. New instructions become its next version."""
    return roles.update_role(actor, role=role, **body.given())
