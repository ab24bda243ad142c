"""Who is acting, and the frame around every action."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Concatenate, ParamSpec, TypeVar
from uuid import UUID

from django.db.models import QuerySet

from company.db import writing
from company.errors import Forbidden
from company.models import Company, Member
from company.prepared import prepared

P = ParamSpec("P")
R = TypeVar("R")


@dataclass(frozen=True)
class Actor:
    member: Member
    #: The run or API key that holds this actor's checkouts.
    holder: UUID | None = None
    run_id: UUID | None = None
    #: The issue that its run belongs to.
    issue_id: UUID | None = None
    #: Called under the company's lock before each action. Raises if the actor may no longer write.
    fence: Callable[[], object] | None = None

    @classmethod
    def system(cls, company: Company | UUID) -> "Actor":
        """Signs what the code does by itself."""
        [member] = _system_member(company.id if isinstance(company, Company) else company)
        return cls(member)

    @property
    def company(self) -> Company:
        return self.member.company

    @property
    def company_id(self) -> UUID:
        return self.member.company_id

    @property
    def is_agent(self) -> bool:
        return self.member.is_agent

    @property
    def is_person(self) -> bool:
        return self.member.is_person

    @property
    def is_owner(self) -> bool:
        return self.member.access == Member.Access.OWNER

    @property
    def is_host(self) -> bool:
        """Whether this is the instance's owner."""
        return self.member.user is not None and self.member.user.is_superuser

    def require_person(self, to: str) -> None:
        if self.is_agent:
            raise Forbidden(f"Only a person may {to}.")

    def require_owner(self, to: str) -> None:
        if not self.is_owner:
            raise Forbidden(f"Only an owner of {self.company.name} may {to}.")

    def require_host(self, to: str) -> None:
        if not self.is_host:
            raise Forbidden(f"Only the owner of this Pulseboard instance may {to}.")


@prepared
def _system_member(company_id: UUID) -> QuerySet[Member]:
    return Member.objects.select_related("company").filter(company=company_id, kind=Member.Kind.SYSTEM)


def action(function: Callable[Concatenate[Actor, P], R]) -> Callable[Concatenate[Actor, P], R]:
    """Run a write in one transaction, under the company's lock, if the actor may write at all."""

    @wraps(function)
    def framed(actor: Actor, /, *args: P.args, **kwargs: P.kwargs) -> R:
        if actor.member.access == Member.Access.VIEWER or not actor.member.is_active:
            raise Forbidden(f"{actor.member.name} can read {actor.company.name} but not change it.")
        with writing(actor.company_id):
            if actor.fence:
                actor.fence()
            return function(actor, *args, **kwargs)

    return framed
