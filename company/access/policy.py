"""Whether a member may act at this moment: its access, the stop switch, draft mode and approval gates."""

from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from company.core.errors import AgainstRule, Forbidden
from company.db.prepared import prepared
from company.models import Archivable, Member

_OF_MEMBER = ("is_active", "access", "role_id", "manager_id", "paused", "draft_mode")
_OF_COMPANY = ("paused", "draft_mode", "approves_plans", "routes_issues", "secrets_version", "archived")


class Paused(AgainstRule):
    code = "paused"


class Archived(AgainstRule):
    code = "archived"

    def __init__(self, row: Archivable, **details: Any) -> None:
        kind = row._meta.verbose_name
        super().__init__(f"The {kind} {row} is archived. An owner can bring it back in the admin.", **details)


class ApprovalRequired(Forbidden):
    """The built-in loop parks on this, MCP says to ask again, and REST, which cannot wait, refuses."""

    code = "gated"

    def __init__(self, why: str, *, code: str = "", title: str = "", **payload: Any) -> None:
        """`title` and `payload` are for an approval that does more than let the call run."""
        super().__init__(f"{why} An agent asks for approval through MCP.", code=code)
        self.why, self.title, self.payload = why, title, payload


def require_allowed(member: Member, does: str = "", *, writes: bool = True, approved: bool = False) -> None:
    """`does` names the agents' tool for this action. Owners set approval gates by that name."""
    gated = reload(member)
    if not member.is_agent:
        return
    if writes:
        require_unpaused(member)
    if does in gated and not approved:
        raise ApprovalRequired(f"{does} is gated for {member}.")
    if writes and (member.draft_mode or member.company.draft_mode) and not approved:
        raise ApprovalRequired("In draft mode a person approves each write.", code="draft_mode")


def require_unpaused(agent: Member) -> None:
    if agent.paused or agent.company.paused:
        raise Paused(f"A person has paused {agent}, so it can only read the board.")


def require_writer(member: Member) -> None:
    if member.access == Member.Access.VIEWER or not member.is_active:
        raise Forbidden(f"{member} can read {member.company} but not change it.")


def require_unarchived(member: Member, arguments: dict[str, Any]) -> None:
    """Nothing changes or starts to use an archived row. What the code does by itself only ends old work."""
    if member.kind == Member.Kind.SYSTEM:
        return
    if member.company.archived:
        raise Archived(member.company)
    for name, row in arguments.items():
        if isinstance(row, Archivable) and row.archived:
            # Sending back a link that is there already, as a whole form does, starts nothing.
            links = (f"{name}_id", f"{name}_role_id")
            if not any(
                getattr(other, link, None) == row.pk for other in arguments.values() for link in links
            ):
                raise Archived(row, field=name)


def reload(member: Member) -> list[str]:
    """Update what rules read of the member and its company. Returns the tools that are gated for it."""
    [(own_gates, role_gates, *values)] = _current(member.id)
    vars(member).update(zip(_OF_MEMBER, values, strict=False))
    vars(member.company).update(zip(_OF_COMPANY, values[len(_OF_MEMBER) :], strict=True))
    # Rights also follow from the role and the chain of command, which are loaded again on use.
    for relation in ("role", "manager"):
        member._state.fields_cache.pop(relation, None)
    return [*own_gates, *(role_gates or ())]


@prepared
def _current(member_id: UUID) -> QuerySet[Member, Any]:
    of_company = (f"company__{name}" for name in _OF_COMPANY)
    return Member.objects.filter(pk=member_id).values_list(
        "gated_tools", "role__gated_tools", *_OF_MEMBER, *of_company
    )
