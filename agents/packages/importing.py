"""Putting a package into a company: only what is not there yet, and nothing that starts by itself.

Other writes need the lock too, so an import is many short transactions. A dry run, which rolls each of them
back, goes first and finds the package's faults before anything is stored.
"""

from collections.abc import Callable
from functools import partial
from uuid import UUID, uuid4

from agents.models.package import PackageEntry, slug_of
from agents.packages.catalog import Catalog
from agents.packages.command_settings import command_settings_in, report_hosts
from agents.packages.limits import COMPANY_SETTINGS, amount_in, settings_in
from agents.packages.package import Package
from agents.packages.progress import Import, Steps
from agents.packages.report import Report
from agents.packages.staff import add_agents, add_roles, add_skills, add_teams
from agents.packages.work import add_goals, add_notes, add_projects, add_tasks
from company.access.actor import Actor, action
from company.access.queries import actor_in, budgets_of, memberships
from company.actions.activity import record
from company.actions.batches import pause, take_batch
from company.actions.companies import update_company
from company.core.errors import AgainstRule, Refusal
from company.core.money import in_words
from company.db.transactions import atomically, rolled_back
from company.models import ApiKey, Member, User
from company.models.lock import company_transaction
from tasks.actions.goals import found_company


def import_package(
    user: User,
    package: Package,
    *,
    key: ApiKey | None = None,
    as_new: bool = False,
    dry_run: bool = False,
    start: bool = False,
) -> Report:
    """Import into the user's company that has the package's slug. Without one, found a company."""
    if not as_new and (owner := _owner_of(user, package.company.slug, key)):
        return import_into(owner, package=package, dry_run=dry_run, start=start)
    found = partial(_found, user, package)
    with rolled_back():
        job = _begin(found(), package, is_new=True, dry_run=True, start=start)
    _rehearse(job, found)
    if dry_run:
        return job.report
    with atomically():
        # Two imports of one package at once must not each found a company.
        User.objects.select_for_update().get(pk=user.pk)
        rival = None if as_new else _owner_of(user, package.company.slug, key)
        owner = rival or found()
    return _store(owner, package, is_new=rival is None, start=start)


def import_into(actor: Actor, *, package: Package, dry_run: bool = False, start: bool = False) -> Report:
    """Add what the company lacks. With `start`, set it to work once all of it is there."""
    actor.require_owner("import packages")
    job = _begin(actor, package, is_new=False, dry_run=True, start=start)
    _rehearse(job, lambda: actor)
    return job.report if dry_run else _store(actor, package, is_new=False, start=start)


def _owner_of(user: User, slug: str, key: ApiKey | None) -> Actor | None:
    owned = (
        memberships(user).filter(access=Member.Access.OWNER, company__archived=False).order_by("created_at")
    )
    entries = PackageEntry.objects.filter(kind="company", company__in=owned.values("company"))
    imported = entries.filter(slug=slug).order_by("id").values_list("company", flat=True)
    # The export of a company that came from no package has a slug made of its name.
    home_made = owned.exclude(company__in=entries.values("company"))
    named = [member.company_id for member in home_made if Catalog.default_slug(member.company) == slug]
    found = [*imported, *named]
    return actor_in(user, key=key, company=found[0]) if found else None


def _found(user: User, package: Package) -> Actor:
    about = package.company
    with about.front.locating_errors():
        owner = found_company(
            user, name=about.name, description=about.description, budget=amount_in(about.ours, "budgetUsd")
        )
        update_company(owner, **settings_in(about.ours, COMPANY_SETTINGS), **command_settings_in(about.ours))
    owner.company.package_entries.create(
        kind="company", slug=about.slug, subject_id=owner.company_id, kept=about.kept()
    )
    return owner


def _begin(actor: Actor, package: Package, *, is_new: bool, dry_run: bool, start: bool) -> Import:
    report = Report(actor.company, is_new, dry_run, start, left_out=list(package.left_out))
    report.budget = in_words(budgets_of([actor.company_id])[0].limit)
    if is_new:
        report_hosts(report, package.company.ours, "issues with no project")
    report.has_model = actor.company.model_profiles.filter(archived=False).exists()
    return Import(actor, package, Catalog(actor).loaded(), report)


def _rehearse(job: Import, owner: Callable[[], Actor]) -> None:
    steps, has_more = _steps(job), True
    while has_more:
        with rolled_back():
            job.actor = owner()
            has_more = _write_batch(job, steps)
        if has_more:
            pause()


def _store(actor: Actor, package: Package, *, is_new: bool, start: bool) -> Report:
    turn = _take_turn(actor)
    job = _begin(actor, package, is_new=is_new, dry_run=False, start=start)
    steps, has_more = _steps(job), True
    try:
        while has_more:
            with company_transaction(actor.company_id):
                if not actor.company.package_entries.filter(kind="import", subject_id=turn).exists():
                    raise AgainstRule(f"Another import into {actor.company} has begun.", code="overtaken")
                has_more = _write_batch(job, steps)
            if has_more:
                pause()
    except Refusal as refusal:
        refusal.message += f" What was added so far is at rest. An import into {actor.company} adds the rest."
        refusal.args = (refusal.message,)
        raise
    return job.report


@action
def _take_turn(actor: Actor) -> UUID:
    """Of two imports into one company the later one goes on, so that nothing is added twice."""
    actor.require_owner("import packages")
    turn = uuid4()
    actor.company.package_entries.update_or_create(kind="import", slug="", defaults={"subject_id": turn})
    return turn


def _write_batch(job: Import, steps: Steps) -> bool:
    """Returns whether any steps are left."""
    with company_transaction(job.actor.company_id):
        has_more = take_batch(steps)
        job.save_entries()
    return has_more


def _steps(job: Import) -> Steps:
    _keep_attribution(job)
    # Each step may refer to what the ones before it have made.
    for step in (add_roles, add_skills, add_agents, add_teams, add_goals, add_projects, add_tasks, add_notes):
        yield from step(job)
    _list_the_rest(job)
    report = job.report
    if report.added or report.is_new:
        summary = f"imported the package {job.package.company.name}"
        record(job.actor, "package.imported", summary, added=report.added)
    for start in job.starters if report.starts and not report.is_dry_run else ():
        start()
        yield


def _keep_attribution(job: Import) -> None:
    package, company_id = job.package, job.actor.company_id
    here = {(entry.kind, entry.slug): entry for entry in job.catalog.entries}
    if ("company", package.company.slug) not in here:
        if job.catalog.slug != package.company.slug:
            job.tie("company", job.catalog.slug, company_id, job.catalog.kept(job.actor.company))
            what = "its name, description, budget and settings; the company keeps its own."
            job.leave_out(package.company.front, what)
        job.tie("company", package.company.slug, company_id, package.company.kept())
    for name, text in package.licences.items():
        if all(entry.kept.get("text") != text for entry in here.values()):
            free = f"LICENSE-{slug_of(package.company.slug[:30])}" if ("licence", name) in here else name
            job.tie("licence", free, company_id, {"text": text})


def _list_the_rest(job: Import) -> None:
    package = job.package
    front, extension = package.company.front, package.extension
    for reference in front.texts("includes"):
        if not any(package.find(kind, reference) for kind in package.documents):
            job.leave_out(front, f"it includes {reference}, which is not in the package.")
    if unknown := [key for key in extension.values if key.lower() not in ("schema", "agents", "routines")]:
        job.leave_out(extension, f"{', '.join(unknown)}.")
