"""Who is acting, and the decorator that wraps every action."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial, wraps
from typing import Any, Concatenate, ParamSpec, TypeVar, overload
from uuid import UUID

from django.core.exceptions import ObjectDoesNotExist
from django.db.models import Model, QuerySet

from company.access import policy
from company.core.errors import Forbidden, NotFound
from company.db.prepared import prepared
from company.db.unlocked import restartable
from company.models import Company, Member
from company.models.base import Row
from company.models.lock import company_transaction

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
    #: The approval that a person has given to the call that it is making.
    approval_id: UUID | None = None
    #: The person whom an agent acts for in their chat. It can change nothing that they could not.
    on_behalf_of: Member | None = None

    @classmethod
    def system(cls, company: Company | UUID) -> "Actor":
        """The actor for changes that the code makes by itself."""
        [member] = _system_member(company.id if isinstance(company, Company) else company)
        return cls(member)

    @property
    def initiator(self) -> Member:
        """Whose wish this is."""
        return self.on_behalf_of or self.member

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

    def require_allowed(self, does: str = "", *, writes: bool = True) -> None:
        """For what `@action` cannot declare: one branch of an action, or a tool that calls none."""
        policy.require_allowed(self.member, does, writes=writes, approved=self.approval_id is not None)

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


Action = Callable[Concatenate[Actor, P], R]


@overload
def action(function: Action[P, R], /) -> Action[P, R]: ...
@overload
def action(
    *, does: str = "", exempt: bool = False, if_archived: bool = False, for_viewers: bool = False
) -> Callable[[Action[P, R]], Action[P, R]]: ...
def action(
    function: Any = None,
    /,
    *,
    does: str = "",
    exempt: bool = False,
    if_archived: bool = False,
    for_viewers: bool = False,
) -> Any:
    """Run a write in one transaction, under the company's lock, on rows that are read again under it.

    For an agent the stop switch and draft mode hold, and so does a gate on the tool named by `does`. An
    `exempt` action only does bookkeeping, so none of those stops it. An archived company or row is refused,
    unless the action is `exempt` or also runs `if_archived`. One that is `for_viewers` changes only the
    actor's own settings, or checks the right itself.
    """
    if function is None:
        return partial(action, does=does, exempt=exempt, if_archived=if_archived, for_viewers=for_viewers)

    def attempt(actor: Actor, arguments: dict[str, Any]) -> Any:
        with company_transaction(actor.company_id, reads_first=True):
            reloads = _ask_for_rows(arguments.values())
            if actor.fence:
                actor.fence()
            actor.require_allowed(does, writes=not exempt)
            if not (for_viewers and actor.member.is_active):
                policy.require_writer(actor.member)
            if actor.on_behalf_of:
                policy.reload(actor.on_behalf_of)
                policy.require_writer(actor.on_behalf_of)
            _reload_rows(reloads)
            if not (exempt or if_archived):
                policy.require_unarchived(actor.member, arguments)
            return function(actor, **arguments)

    @wraps(function)
    def framed(actor: Actor, /, **arguments: Any) -> Any:
        return restartable(lambda: attempt(actor, arguments))

    return framed


def _ask_for_rows(arguments: Iterable[Any]) -> list[tuple[Model, Callable[[], None]]]:
    rows = [row for row in arguments if isinstance(row, Model)]
    return [(row, row.refresh_ahead() if isinstance(row, Row) else row.refresh_from_db) for row in rows]


def _reload_rows(reloads: list[tuple[Model, Callable[[], None]]]) -> None:
    for row, reload in reloads:
        try:
            reload()
        except ObjectDoesNotExist:
            raise NotFound(f"That {row._meta.verbose_name} has been deleted.") from None
