from django.db import models

from company.core.money import DOLLAR
from company.core.text import NAME_LENGTH
from company.models.base import Archivable, OftenRead
from company.models.commands import CommandSettings


class Company(Archivable, CommandSettings):
    name = models.CharField(max_length=NAME_LENGTH)
    description = models.TextField(blank=True)
    issue_prefix = models.CharField(max_length=12, unique=True, editable=False)
    paused = models.BooleanField(default=False, help_text="No agent starts a model call or a command.")
    draft_mode = models.BooleanField(default=False, help_text="A person approves each write by an agent.")
    approves_plans = models.BooleanField(
        default=False, help_text="A person approves the CEO's plan before its issues start."
    )
    routes_issues = models.BooleanField(default=False, help_text="Unassigned issues are routed by rules.")
    tree_cap = models.BigIntegerField(
        default=50 * DOLLAR, help_text="The most that a new issue may cost, with its sub-issues."
    )
    retention_days = models.PositiveIntegerField(
        default=90, help_text="How long the contents of steps are kept. Totals stay."
    )
    secrets_version = models.PositiveIntegerField(default=0, editable=False)

    class Meta:
        verbose_name_plural = "companies"

    def __str__(self) -> str:
        return self.name

    @property
    def display_name(self) -> str:
        """For a list of several companies, whose names may be the same."""
        return f"{self.name} ({self.issue_prefix})"


class Revision(OftenRead):
    """Every write to a company increments this, which takes the company's lock. Pages poll it for changes."""

    company = models.OneToOneField(Company, models.CASCADE, primary_key=True)
    number = models.BigIntegerField(default=0)
