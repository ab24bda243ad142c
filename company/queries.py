"""Reads that decide who may see what."""

from collections.abc import Iterable
from hashlib import sha256
from typing import TypeVar
from uuid import UUID

from django.db.models import Model, Q, QuerySet
from django.utils.text import slugify

from company.actor import Actor
from company.errors import NotFound
from company.models import ApiKey, Budget, Company, Member, Role, User
from company.text import fold, shorten, storable

M = TypeVar("M", bound=Model)


def as_uuid(value: object) -> UUID | None:
    try:
        return value if isinstance(value, UUID) else UUID(str(value))
    except ValueError:
        return None


def find(actor: Actor, rows: QuerySet[M] | type[M], id: object, field: str = "id") -> M:
    """The row with this id in the actor's company. Another company's looks the same as none."""
    rows = rows if isinstance(rows, QuerySet) else rows._default_manager.all()
    try:
        return rows.filter(company=actor.company_id).get(pk=as_uuid(id))
    except rows.model.DoesNotExist:  # type: ignore[attr-defined]
        raise NotFound(f"No {rows.model._meta.verbose_name} has that {field}.", field=field) from None


def memberships(user: User) -> QuerySet[Member]:
    return Member.objects.filter(user=user, is_active=True).select_related("company")


def actor_in(user: User, *, holder: UUID | None = None, **company: object) -> Actor:
    """The user as a member of one company, named by `company=` or `company__issue_prefix=`."""
    try:
        member = memberships(user).get(**company)
    except Member.DoesNotExist:
        raise NotFound("There is no such company.") from None
    member.user = user
    return Actor(member, holder=holder)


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


def answerable_person(member: Member) -> Member:
    """The person who answers for what this member does."""
    person = member.nearest_person()
    return person if person.is_person and person.is_active else owners(member.company_id)[0]


def role_named(actor: Actor, name: str, field: str = "role") -> Role:
    roles = list(Role.objects.filter(company=actor.company_id).defer("instructions"))
    for role in roles:
        if role.slug == slugify(name, allow_unicode=True) or fold(role.name) == fold(name):
            return role
    known = ", ".join(sorted(role.slug for role in roles))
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
    return list(Budget.objects.filter(pk__in=[subject for subject in subjects if subject]))
