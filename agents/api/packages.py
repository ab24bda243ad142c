from typing import Any
from uuid import UUID

from django.core.files.uploadedfile import UploadedFile
from django.db.models import QuerySet
from django.http import FileResponse
from pydantic import Field

from agents.backlog.dates import DateOrder
from agents.backlog.exporting import csv_download
from agents.backlog.importing import import_backlog
from agents.backlog.reading import is_backlog, read_backlog
from agents.models.package import Team
from agents.packages import importing
from agents.packages.exporting import package_download
from agents.packages.files import read_archive
from agents.packages.package import Package
from company.access.actor import Actor
from company.access.queries import find
from company.core.errors import Forbidden, Malformed
from company.db.unlocked import unlocked
from company.models import ApiKey
from company.web.api.callers import Caller
from company.web.api.endpoints import get, post
from company.web.api.schemas import Query, Response, omitted
from tasks.models import Project


class ImportResponse(Response):
    company_id: UUID | None = Field(description="Null in the dry run of a new company, as is its prefix.")
    issue_prefix: str | None
    is_new: bool
    is_dry_run: bool
    added: dict[str, int] = Field(description="Counts by kind.")
    already_here: dict[str, int]
    held: dict[str, int] = Field(description="Put in the backlog or switched off, so that nothing is spent.")
    added_names: dict[str, list[str]]
    matched_names: dict[str, list[str]]
    left_out: list[str] = Field(description="Whatever did not carry over.")
    mapping: dict[str, list[str]] = Field(description="How a file of issues was read. Empty for a package.")


class ImportOptions(Query):
    dry_run: bool = Field(False, description="Answer what it would do, and store nothing.")
    start: bool = Field(False, description="Resume the new agents and start the new work.")


class FoundingOptions(ImportOptions):
    new: bool = Field(False, description="Found a company even if the package was imported before.")


class AddingOptions(ImportOptions):
    project_id: UUID = omitted(description="The project that a file's issues go into.")
    date_order: DateOrder = omitted(description="For a file of issues whose dates do not show it.")


class TeamResponse(Response):
    id: UUID
    name: str
    description: str
    manager_id: UUID | None
    agent_ids: list[UUID]


@post("packages", ImportResponse, status=201)
def import_package(caller: Caller, file: UploadedFile, query: FoundingOptions) -> dict[str, Any]:
    """Import a package from a zip or tar archive. A repeat goes to the company that it founded."""
    if caller.user is None:
        raise Forbidden("Only a person may import a company.")
    # An Idempotency-Key opens a transaction, which must not last for the whole import.
    return unlocked(_import, caller.key, file, query.dry_run, query.start, query.new)


@post("companies/{company}/package", ImportResponse, status=201)
def import_package_into(actor: Actor, file: UploadedFile, query: AddingOptions) -> dict[str, Any]:
    """Add what this company lacks of a package, a Jira or Linear CSV, a Beads JSONL or another CSV."""
    if is_backlog(file.name or "", file):
        if query.start:
            raise Malformed("start is for packages. Assign imported issues to start them.", field="start")
        project = find(actor, Project, query.project_id, "projectId") if query.project_id else None
        return unlocked(_import_issues, actor, file, query.dry_run, project, query.date_order or None)
    return unlocked(_import, actor, file, query.dry_run, query.start, False)


def _import_issues(
    actor: Actor, file: UploadedFile, dry_run: bool, project: Project | None, order: DateOrder | None
) -> dict[str, Any]:
    backlog = read_backlog(file.name or "", file.read(), order)
    report = import_backlog(actor, backlog, project=project, dry_run=dry_run)
    added = {"issue": len(report.added_names), "comment": report.comments}
    return vars(report) | {
        "company_id": actor.company_id,
        "issue_prefix": actor.company.issue_prefix,
        "is_new": False,
        "added": {kind: count for kind, count in added.items() if count},
        "already_here": {"issue": len(report.matched_names)} if report.matched_names else {},
        "held": {},
        "added_names": {"issue": report.added_names},
        "matched_names": {"issue": report.matched_names},
    }


def _import(
    who: Actor | ApiKey, file: UploadedFile, dry_run: bool, start: bool, as_new: bool
) -> dict[str, Any]:
    package = Package(read_archive(file))
    if isinstance(who, Actor):
        report = importing.import_into(who, package=package, dry_run=dry_run, start=start)
    else:
        assert who.user
        report = importing.import_package(
            who.user, package, key=who, as_new=as_new, dry_run=dry_run, start=start
        )
    company = report.stored_company
    counts = {"added": report.added, "already_here": report.already_here, "held": report.held}
    place = {"company_id": company and company.id, "issue_prefix": company and company.issue_prefix}
    return vars(report) | counts | place | {"mapping": {}}


@get("companies/{company}/package", bytes)
def export_package(actor: Actor) -> FileResponse:
    """The company as a package, in a zip archive."""
    return package_download(actor)


@get("companies/{company}/issues.csv", bytes)
def export_issues(actor: Actor) -> FileResponse:
    """Every issue with its comments, as CSV that is safe to open in a spreadsheet."""
    return csv_download(actor)


@get("companies/{company}/teams", list[TeamResponse])
def list_teams(actor: Actor) -> QuerySet[Team]:
    """The teams that packages have brought."""
    return actor.company.teams.prefetch_related("agents").order_by("created_at", "id")
