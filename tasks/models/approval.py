from uuid import UUID

from django.db import models

from company.models import Company, Member, Row
from tasks.models.issue import Issue


class Approval(Row):
    """Something that an agent may do only once a person has said yes."""

    class Kind(models.TextChoices):
        TOOL = "tool"
        PLAN = "plan"

    class Status(models.TextChoices):
        PENDING = "pending"
        APPROVED = "approved"
        REJECTED = "rejected"

    company = models.ForeignKey(Company, models.CASCADE, related_name="approvals", db_index=False)
    issue = models.ForeignKey(Issue, models.CASCADE, related_name="approvals")
    requester = models.ForeignKey(Member, models.RESTRICT, related_name="+", db_index=False)
    kind = models.CharField(max_length=8, choices=Kind)
    title = models.TextField()
    #: For a tool: `tool`, its exact `arguments`, and `why` it needs approval.
    payload = models.JSONField(default=dict)
    owners_only = models.BooleanField(default=False)
    #: Names the call that waits for the answer.
    key = models.CharField(max_length=120, null=True, unique=True)
    status = models.CharField(max_length=8, choices=Status, default=Status.PENDING)
    expires_at = models.DateTimeField()
    decided_by = models.ForeignKey(Member, models.RESTRICT, null=True, related_name="+", db_index=False)
    decided_at = models.DateTimeField(null=True)
    note = models.TextField(blank=True)

    class Meta:
        indexes = [
            models.Index(fields=["company", "status", "created_at"]),
            models.Index(fields=["status", "expires_at"]),
        ]

    def __str__(self) -> str:
        return self.title

    @property
    def private_to(self) -> UUID | None:
        return self.issue.private_to
