from pathlib import Path

from django.conf import settings
from django.db import models

from company.models import Company, Member, Row
from tasks.models.goal import Project


class BacklogImport(Row):
    """A file of issues that a worker brings in for the import page. Only a member's latest is kept."""

    company = models.ForeignKey(Company, models.CASCADE, related_name="+", db_index=False)
    member = models.ForeignKey(Member, models.CASCADE, related_name="+")
    name = models.TextField()
    project = models.ForeignKey(Project, models.SET_NULL, null=True, related_name="+", db_index=False)
    date_order = models.CharField(max_length=12, blank=True)

    #: Until when a worker has it. Empty once it has ended.
    lease_expires_at = models.DateTimeField(null=True)
    attempts = models.PositiveSmallIntegerField(default=0)
    percent = models.PositiveSmallIntegerField(default=0)
    report = models.JSONField(null=True)
    error = models.TextField(blank=True)

    @property
    def path(self) -> Path:
        # Backups leave hidden folders out.
        return settings.HOME / ".imports" / str(self.id)
