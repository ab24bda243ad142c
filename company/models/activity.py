from django.core.serializers.json import DjangoJSONEncoder
from django.db import models
from django.utils import timezone

from company.models.company import Company
from company.models.member import Member


class Activity(models.Model):
    """One thing that somebody did. Within a company, ids rise in the order of commits."""

    company = models.ForeignKey(Company, models.CASCADE, related_name="+", db_index=False)
    actor = models.ForeignKey(Member, models.CASCADE, related_name="+", db_index=False)
    #: What kind of thing, such as `issue.moved`.
    verb = models.CharField(max_length=40)
    #: The end of a sentence that starts with the actor's name.
    summary = models.TextField()
    details = models.JSONField(default=dict, encoder=DjangoJSONEncoder)
    issue_id = models.UUIDField(null=True)
    run_id = models.UUIDField(null=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name_plural = "activity"
        indexes = [models.Index(fields=["company", "id"]), models.Index(fields=["issue_id", "id"])]

    def __str__(self) -> str:
        return self.summary
