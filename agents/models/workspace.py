from pathlib import Path
from uuid import UUID

from django.conf import settings
from django.db import models

from company.models import Row
from tasks.models import Issue, Project


class Workspace(Row):
    """Where an issue's files are, and what a reviewer needs to know about them. Made on first use."""

    issue = models.ForeignKey(Issue, models.CASCADE, related_name="workspaces")
    #: None for a plain folder. An issue that moves to another project gets another workspace.
    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="+", db_index=False)
    branch = models.CharField(max_length=60)
    is_on_disk = models.BooleanField(default=False)
    #: The checkout of the issue for which accepted work was last brought in.
    caught_up_for = models.CharField(max_length=60, blank=True)

    #: The commit that the diff shows, and that acceptance merges.
    head = models.CharField(max_length=64, blank=True)
    diff = models.TextField(blank=True)
    #: Each changed file's `path`, and its lines `added` and `removed`.
    files = models.JSONField(default=list)
    #: The commit on the integration branch that last took its changes.
    merged_as = models.CharField(max_length=64, blank=True)
    #: Why the files that an agent left behind cannot be committed.
    save_fault = models.TextField(blank=True)

    # The latest check
    checked_head = models.CharField(max_length=64, blank=True)
    check_command = models.TextField(blank=True)
    check_passed = models.BooleanField(null=True)
    check_output = models.TextField(blank=True)
    checked_at = models.DateTimeField(null=True)

    #: Set on an instance that stands for a reply run's throw-away copy of the files. It is not stored.
    copy_for: UUID | None = None

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["issue", "project"], name="one_workspace_per_project"),
            models.UniqueConstraint(
                fields=["issue"], condition=models.Q(project=None), name="one_plain_workspace"
            ),
        ]
        indexes = [models.Index(fields=["issue"], condition=models.Q(is_on_disk=True), name="on_disk")]

    def __str__(self) -> str:
        return self.branch

    @property
    def is_merged(self) -> bool:
        return bool(self.merged_as) and not self.issue.has_changes

    @property
    def has_passed(self) -> bool:
        """Of its last commit. With no sandbox, that means that the instance's owner approved the check."""
        return bool(self.check_passed) and self.checked_head == self.head

    @property
    def root(self) -> Path:
        root = Path(settings.HOME, "workspaces", self.id.hex)
        return root / "copies" / self.copy_for.hex if self.copy_for else root

    @property
    def folder(self) -> Path:
        """The files that the agent works on."""
        return self.root / "work"

    @property
    def git_dir(self) -> Path:
        """Holds the branch. Commands can read it, and only Pulseboard writes to it."""
        return self.root / "git"

    @property
    def home(self) -> Path:
        """The home folder of its commands."""
        return self.root / "home"

    @property
    def attachments(self) -> Path:
        return self.root / "attachments"
