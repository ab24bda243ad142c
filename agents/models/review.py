from django.db import models

from agents.models.workspace import Workspace
from company.models import Company, Member, Row


class LineComment(Row):
    """A person's remark on one line of a diff. Nobody else sees it until they send their review."""

    class Side(models.TextChoices):
        #: A removed line, numbered as in the file before the change.
        OLD = "old"
        NEW = "new"

    company = models.ForeignKey(Company, models.CASCADE, related_name="+", db_index=False)
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="line_comments")
    author = models.ForeignKey(Member, models.CASCADE, related_name="+", db_index=False)
    #: The commit whose diff they were reading.
    commit = models.CharField(max_length=64)
    path = models.TextField()
    side = models.CharField(max_length=3, choices=Side)
    line = models.PositiveIntegerField()
    #: The line's text, which finds it again after a new commit.
    code = models.TextField(blank=True)
    body = models.TextField()
    sent_at = models.DateTimeField(null=True)
