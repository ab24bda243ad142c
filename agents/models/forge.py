from django.db import models
from django.db.models import Q
from django.utils import timezone

from agents.models.workspace import Workspace
from company.models import Row
from tasks.models import Issue, Project


class ForgeLink(models.Model):
    """How the polling of a project's forge stands."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="forge_link")
    pulls_due_at = models.DateTimeField(default=timezone.now)
    issues_due_at = models.DateTimeField(default=timezone.now)
    #: The forge has asked for no requests until then.
    quiet_until = models.DateTimeField(default=timezone.now)
    problem = models.TextField(blank=True)
    #: The only kind of polling whose success ends the problem. Empty if any does.
    problem_task = models.CharField(max_length=10, blank=True)
    problem_since = models.DateTimeField(null=True)
    #: The repository and label whose issues have been read, up to this time on the forge's clock.
    issues_of = models.TextField(blank=True)
    issues_read_to = models.DateTimeField(null=True)


class PullRequest(Row):
    """It is stored before the forge is asked to open it, and its id marks it there."""

    class State(models.TextChoices):
        OPEN = "open"
        CLOSED = "closed"
        MERGED = "merged"

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="pull_requests")
    is_watched = models.BooleanField(default=True)
    #: The forge's host and its id for the repository, which outlasts a renaming.
    repository = models.TextField(blank=True)
    number = models.PositiveIntegerField(null=True)
    url = models.TextField(blank=True)
    state = models.CharField(max_length=6, choices=State, default=State.OPEN)

    #: The checked commit that the forge's branch was last brought to.
    pushed = models.CharField(max_length=64, blank=True)
    #: Empty while the branch has to be pushed, even if `pushed` is the last commit.
    pushed_at = models.DateTimeField(null=True)
    push_failures = models.PositiveSmallIntegerField(default=0)
    #: The base's commit and its own, with which the merged result last passed the check.
    checked_merge = models.TextField(blank=True)
    #: When the forge last refused to merge that commit.
    refused_at = models.DateTimeField(null=True)

    #: The keys of the comments and failed CI jobs that have been dealt with.
    seen = models.JSONField(default=list)
    #: A digest of each comment's text as it was last read, by its key. It tells an edit.
    digests = models.JSONField(default=dict)
    #: The forge's thread for each comment on the issue that came from one, by the comment's number.
    threads = models.JSONField(default=dict)
    #: The numbers of the comments that came while the author was at work.
    overtaken = models.JSONField(default=list)
    #: Its author's comments up to this number have been posted, or are not meant for the forge.
    posted_through = models.PositiveIntegerField(default=0)
    #: The number of the first review comment that its author has yet to answer.
    asked_from = models.PositiveIntegerField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["workspace"], condition=Q(is_watched=True), name="one_pull_request"
            )
        ]

    def __str__(self) -> str:
        return f"pull request #{self.number}" if self.number else "its pull request"


class FollowedIssue(models.Model):
    """Ties an issue to the forge's issue that it came from."""

    issue = models.OneToOneField(Issue, models.CASCADE, primary_key=True, related_name="followed")
    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    repository = models.TextField()
    number = models.PositiveIntegerField()
    url = models.TextField()
    #: As the forge last showed it. Only what changes there is changed here, so edits on the board stay.
    seen = models.JSONField(default=dict)
    #: The ending of the issue that the forge knows of.
    reported = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "repository", "number"], name="one_followed_issue")
        ]
