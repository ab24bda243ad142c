from argparse import ArgumentParser
from typing import Any

from django.core.management import CommandError
from django.db.models import Q

from company.actions.companies import set_paused
from company.actor import Actor
from company.management.base import PulseboardCommand
from company.models import Company
from company.queries import as_uuid


class Command(PulseboardCommand):
    help = "Stop all agents before their next step."
    pauses = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--company", help="only the company with this id, issue prefix or name")

    def handle(self, *, company: str | None, **_: Any) -> None:
        companies = Company.objects.order_by("name")
        if company is not None:
            named = Q(pk=as_uuid(company)) | Q(issue_prefix__iexact=company) | Q(name__iexact=company)
            companies = companies.filter(named)
            if len(companies) != 1:
                known = ", ".join(Company.objects.values_list("issue_prefix", flat=True)[:30]) or "none"
                raise CommandError(f"“{company}” does not name one company. Their prefixes are: {known}.")
        for each in companies:
            set_paused(Actor.system(each), paused=self.pauses)
            self.say(f"{'Paused' if self.pauses else 'Resumed'} {each.name}.")
        if not companies:
            self.say("There is no company yet.")
