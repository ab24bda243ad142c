from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import CommandError

from agents.backlog.exporting import write_csv
from agents.packages.exporting import export_package, left_behind
from agents.packages.files import zip_of
from company.access.actor import Actor
from company.access.queries import owners
from company.management.base import PulseboardCommand, company_named
from company.models import Company


class Command(PulseboardCommand):
    help = "Write a company as a package, or its issues as CSV, and print its path."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", type=Path, nargs="?", help="a new folder, .zip or .csv file (SLUG.zip)")
        parser.add_argument("--company", help="its id, issue prefix or name, if there are several")

    def handle(self, *, path: Path | None, company: str | None, **_: Any) -> None:
        chosen = Company.objects.all()[:2] if company is None else [company_named(company)]
        if len(chosen) != 1:
            raise CommandError("Name a company with --company." if chosen else "There is no company yet.")
        owner = Actor(owners(chosen[0])[0])
        if path and path.suffix.lower() == ".csv":
            _require_new(path)
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as file:
                write_csv(owner, file)
            self.say(str(path))
            return
        slug, texts = export_package(owner)
        path = path or Path(f"{slug}.zip")
        _require_new(path)
        if path.suffix.lower() == ".zip":
            path.write_bytes(zip_of(texts))
        else:
            for name, text in texts.items():
                (path / name).parent.mkdir(parents=True, exist_ok=True)
                (path / name).write_bytes(text.encode())
        # On standard error, because scripts read the path.
        self.stderr.write(left_behind(owner), style_func=str)
        self.say(str(path))


def _require_new(path: Path) -> None:
    if path.is_file() or (path.is_dir() and any(path.iterdir())):
        raise CommandError(f"{path} exists already. Name a new file or an empty folder.")
