from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import CommandError
from django.db.models import Q

from agents.backlog.dates import DateOrder
from agents.backlog.importing import import_backlog
from agents.backlog.reading import is_backlog, read_backlog
from agents.backlog.report import Report as IssuesReport
from agents.backlog.sheet import MOST_BYTES
from agents.packages.files import read_path
from agents.packages.importing import import_into, import_package
from agents.packages.package import Package
from agents.packages.report import Report
from company.access.actor import Actor
from company.access.queries import actor_in, as_uuid
from company.actions.keys import instance_owner
from company.management.base import PulseboardCommand, company_named
from company.models import Company
from tasks.models import Project


class Command(PulseboardCommand):
    help = "Import a company package or a file of issues, and print the company's id last."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "path", type=Path, help="a package (folder, .zip, .tar, .tar.gz), or issues (.csv, .jsonl)"
        )
        target = parser.add_mutually_exclusive_group()
        target.add_argument("--company", help="add it to the company with this id, issue prefix or name")
        target.add_argument(
            "--new", action="store_true", help="found a company even if it was imported before"
        )
        parser.add_argument("--dry-run", action="store_true", help="list what it would do, and store nothing")
        parser.add_argument(
            "--start", action="store_true", help="set what it adds to work, which costs money"
        )
        parser.add_argument("--project", help="the name or id of the project that issues go into")
        parser.add_argument(
            "--date-order",
            choices=[order.value for order in DateOrder],
            help="if a file's dates do not show it",
        )

    def handle(self, *, path: Path, company: str | None, dry_run: bool, **options: Any) -> None:
        actor = None if company is None else actor_in(instance_owner(), company=company_named(company))
        if (data := _issues_in(path)) is not None:
            if actor is None or options["start"]:
                raise CommandError(
                    f"{path.name} is taken for a file of issues, which needs --company and no --start."
                )
            self._import_issues(actor, path.name, data, dry_run, options)
            return
        if options["project"] or options["date_order"]:
            raise CommandError("--project and --date-order are for a file of issues, not for a package.")
        package, given = Package(read_path(path)), {"dry_run": dry_run, "start": options["start"]}
        if actor:
            report = import_into(actor, package=package, **given)
        else:
            report = import_package(instance_owner(), package, as_new=options["new"], **given)
        self._print(report, report.company)

    def _import_issues(
        self, actor: Actor, name: str, data: bytes, dry_run: bool, options: dict[str, Any]
    ) -> None:
        order = DateOrder(options["date_order"]) if options["date_order"] else None
        project = _project_named(actor, options["project"]) if options["project"] else None
        backlog, shown = read_backlog(name, data, order), 0

        def show_progress(percent: int) -> None:
            nonlocal shown
            if percent >= shown + 5 or shown < percent == 100:
                shown = percent
                self.stderr.write(f"Importing {len(backlog.entries):,} issues: {percent}%", style_func=str)

        report = import_backlog(actor, backlog, project=project, dry_run=dry_run, on_progress=show_progress)
        self._print(report, actor.company)

    def _print(self, report: Report | IssuesReport, company: Company) -> None:
        lines = []
        for heading, entries in report.lists.items():
            if report.is_dry_run or entries is report.left_out:
                lines += [f"{heading}:", *(f"  {entry}" for entry in entries)]
        last = "This was a dry run, so nothing was stored." if report.is_dry_run else str(company.id)
        for line in [*lines, report.headline, *report.totals, *report.advice, last]:
            # A file's text must not steer the terminal.
            self.say("".join(letter if letter.isprintable() else " " for letter in line))


def _issues_in(path: Path) -> bytes | None:
    """None for a package."""
    if not path.is_file():
        return None
    try:
        with path.open("rb") as file:
            return file.read(MOST_BYTES + 1) if is_backlog(path.name, file) else None
    except OSError as error:
        raise CommandError(f"{path} cannot be read: {error.strerror}.") from None


def _project_named(actor: Actor, text: str) -> Project:
    found = actor.company.projects.filter(Q(pk=as_uuid(text)) | Q(name__iexact=text))
    if len(found) != 1:
        raise CommandError(f"“{text}” does not name one project of {actor.company}.")
    return found[0]
