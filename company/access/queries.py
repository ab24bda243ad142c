"""Reads that decide who may see what."""

from collections.abc import Iterable
from functools import cache
from hashlib import sha256
from typing import Any, TypeVar
from uuid import UUID

from django.db.models import Model, Q, QuerySet
from django.utils.text import slugify

from company.access.actor import Actor
from company.core.errors import NotFound
from company.core.text import fold, shorten, storable
from company.db.prepared import prepared
from company.models import ApiKey, Budget, Company, Member, Role, User

M = TypeVar("M", bound=Model)


def as_uuid(value: object) -> UUID | None:
    try:
        return value if isinstance(value, UUID) else UUID(str(value))
    except ValueError:
        return None


def find(actor: Actor, rows: QuerySet[M] | type[M], id: object, field: str = "id") -> M:
    """The row with this id in the actor's company. Another company's looks the same as none."""
    if isinstance(rows, QuerySet):
        model, found = rows.model, list(rows.filter(company=actor.company_id, pk=as_uuid(id)))
    else:
        model, found = rows, _finder(rows)(actor.company_id, as_uuid(id))
    if not (found and can_see(actor, found[0])):
        raise NotFound(f"No {model._meta.verbose_name} has that {field}.", field=field)
    return found[0]


def can_see(actor: Actor, row: Model) -> bool:
    """For a row of the actor's company. One that has a `private_to` is for that member alone."""
    return getattr(row, "private_to", None) in (None, actor.member.id)


@cache
def _finder(model: type[Model]) -> Any:
    return prepared(lambda company_id, id: model._default_manager.filter(company=company_id, pk=id))


def find_member(actor: Actor, kind: Member.Kind, id: object, field: str) -> Member:
    member = find(actor, Member, id, field)
    if member.kind != kind:
        raise NotFound(f"No {kind} has that {field}.", field=field)
    return member


def memberships(user: User | int) -> QuerySet[Member]:
    return Member.objects.filter(user=user, is_active=True).select_related("company")


def admits(member: Member, key: ApiKey) -> bool:
    """A person's key ends in a company when they are removed from it, even if they are invited back."""
    return member.removed_at is None or member.removed_at < key.created_at


def actor_in(
    user: User,
    *,
    key: ApiKey | None = None,
    company: object = None,
    company__issue_prefix: str | None = None,
) -> Actor:
    """The user as a member of the company with this id or this prefix; with neither, of their first."""
    company_id = company.pk if isinstance(company, Company) else company and (as_uuid(company) or UUID(int=0))
    for member in _membership(user.pk, company_id, company__issue_prefix):
        member.user = user
        if key is None or admits(member, key):
            return Actor(member, holder=key.id if key else None)
    raise NotFound("There is no such company.")


@prepared
def _membership(user_id: int, company_id: Any, prefix: str | None) -> QuerySet[Member]:
    named = {"company": company_id, "company__issue_prefix": prefix}
    return (
        memberships(user_id)
        .select_related("company__revision")
        .filter(**{name: value for name, value in named.items() if value is not None})[:1]
    )


def digest_of(token: str) -> str:
    return sha256(storable(token).encode()).hexdigest()


def live_keys() -> QuerySet[ApiKey]:
    return ApiKey.objects.filter(Q(user__is_active=True) | Q(member__is_active=True), revoked_at=None)


def colleagues(company: Company | UUID) -> QuerySet[Member]:
    """Everyone who can be named, mentioned or given work."""
    return Member.objects.filter(company=company, is_active=True).exclude(kind=Member.Kind.SYSTEM)


def owners(company: Company | UUID) -> QuerySet[Member]:
    people = Member.objects.filter(company=company, kind=Member.Kind.PERSON, is_active=True)
    return people.filter(access=Member.Access.OWNER).order_by("created_at")


def ceo_of(company: Company | UUID) -> Member | None:
    return colleagues(company).filter(role__slug="ceo").order_by("created_at").first()


def responsible_person(member: Member) -> Member:
    """The person who answers for what this member does."""
    person = member.nearest_person()
    return person if person.is_person and person.is_active else owners(member.company_id)[0]


def role_named(actor: Actor, name: str, field: str = "role") -> Role:
    roles = list(Role.objects.filter(company=actor.company_id).defer("instructions"))
    by_slug = [role for role in roles if role.slug == slugify(name, allow_unicode=True)]
    for role in by_slug or [role for role in roles if fold(role.display_name) == fold(name)]:
        return role
    known = ", ".join(sorted(role.slug for role in roles if not role.archived))
    raise NotFound(f"{field} “{shorten(storable(name), 80)}” is not one of: {known}.", field=field)


def member_or_role_named(actor: Actor, name: str, field: str) -> Member | Role:
    everyone = colleagues(actor.company_id)
    if member := everyone.filter(handle=fold(storable(name).strip().removeprefix("@"))).first():
        return member
    try:
        return role_named(actor, name)
    except NotFound:
        known = ", ".join(everyone.order_by("created_at").values_list("name", flat=True)[:30])
        message = f"{field} “{shorten(storable(name), 80)}” is neither a member nor a role. Members: {known}."
        raise NotFound(message, field=field) from None


def budgets_of(subjects: Iterable[UUID | None]) -> list[Budget]:
    return _budgets([subject for subject in subjects if subject])


@prepared
def _budgets(ids: list[UUID]) -> QuerySet[Budget]:
    return Budget.objects.filter(pk__in=ids)
