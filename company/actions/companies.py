from itertools import count, product
from string import ascii_uppercase
from typing import Any, Unpack

from django.db import IntegrityError
from django.utils.text import slugify

from company.access.actor import Actor, action
from company.access.policy import Archived
from company.actions.activity import record
from company.actions.archiving import set_archived
from company.actions.command_settings import CommandFields, changed_settings
from company.actions.members import add_member
from company.actions.roles import add_built_in_roles
from company.actions.waking import wake_gradually
from company.core.errors import require_between
from company.core.money import DOLLAR
from company.core.text import clean_name, clean_text
from company.db.rows import store
from company.db.transactions import atomically
from company.models import Budget, Company, Member, Revision, User

DEFAULT_BUDGET = 100 * DOLLAR
SYSTEM_NAME = "Pulseboard"


def register_company(user: User, *, name: str, description: str, budget: int | None) -> Actor:
    """The rows that make a company. `tasks.actions.goals.found_company` is the action that users call."""
    company = _create_with_free_prefix(clean_name(name), clean_text("description", description))
    Revision.objects.create(company=company)
    limit = DEFAULT_BUDGET if budget is None else budget
    Budget.objects.create(id=company.id, company=company, scope="company", name=company.name, limit=limit)
    add_member(company, name=SYSTEM_NAME, kind=Member.Kind.SYSTEM)
    own_name = user.first_name or user.username
    owner = Actor(add_member(company, name=own_name, kind=Member.Kind.PERSON, user=user, access="owner"))
    add_built_in_roles(owner)
    record(owner, "company.created", f"founded {company.name}")
    return owner


def _create_with_free_prefix(name: str, description: str) -> Company:
    stem = "".join(filter(str.isalpha, slugify(name)))[:3].upper() or "ORG"
    taken = set(Company.objects.filter(issue_prefix__startswith=stem).values_list("issue_prefix", flat=True))
    prefixes = (stem + "".join(end) for size in count() for end in product(ascii_uppercase, repeat=size))
    try:
        with atomically():
            prefix = next(prefix for prefix in prefixes if prefix not in taken)
            return Company.objects.create(name=name, description=description, issue_prefix=prefix)
    except IntegrityError:
        # Another company took the prefix in the meantime.
        return _create_with_free_prefix(name, description)


class CompanyChanges(CommandFields, total=False):
    name: str
    description: str
    draft_mode: bool
    approves_plans: bool
    routes_issues: bool
    tree_cap: int
    retention_days: int


@action
def update_company(actor: Actor, **changes: Unpack[CompanyChanges]) -> Company:
    actor.require_owner("change its settings")
    company = actor.company
    company.refresh_from_db()
    if "name" in changes:
        changes["name"] = clean_name(changes["name"])
        Budget.objects.filter(pk=company.pk).update(name=changes["name"])
    if "description" in changes:
        changes["description"] = clean_text("description", changes["description"])
    if "retention_days" in changes:
        require_between("retentionDays", changes["retention_days"], 1, 36_500)
    plain = {name: new for name, new in changes.items() if name not in CommandFields.__annotations__}
    changed: dict[str, Any] = {name: new for name, new in plain.items() if getattr(company, name) != new}
    changed |= changed_settings(actor, company, changes)
    if changed:
        store(company, **changed)
        record(actor, "company.changed", f"changed the settings of {company.name}", **changed)
    return company


@action
def set_paused(actor: Actor, *, paused: bool, agent: Member | None = None) -> None:
    """The stop switch of the company, or of one agent. Runs park themselves before their next step."""
    actor.require_person("pause or resume agents")
    if actor.company.archived and not paused:
        raise Archived(actor.company)
    subject = agent or actor.company
    if subject.paused == paused:
        return
    store(subject, paused=paused)
    verb = "paused" if paused else "resumed"
    record(actor, f"{'agent' if agent else 'company'}.{verb}", f"{verb} {subject.name}")
    if not paused:
        due = Member.objects.filter(company=actor.company_id, wake_at__isnull=False).order_by("wake_at")
        wake_gradually([agent.id] if agent else list(due.values_list("id", flat=True)))


@action
def resume_all(actor: Actor) -> None:
    """Lift the company's stop switch and that of each agent."""
    actor.require_person("pause or resume agents")
    paused = list(Member.objects.filter(company=actor.company_id, paused=True, is_active=True))
    for agent in paused:
        store(agent, paused=False)
        record(actor, "agent.resumed", f"resumed {agent.name}")
    wake_gradually([agent.id for agent in paused])
    set_paused(actor, paused=False)


@action(if_archived=True)
def archive_company(actor: Actor, *, row: Company, archived: bool) -> None:
    """It comes back still paused, so that nothing is spent until a person resumes it."""
    if archived and not row.archived:
        set_paused(actor, paused=True)
    set_archived(actor, row, archived, {})
