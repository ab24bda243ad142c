from django.db import models

from company.core.text import NAME_LENGTH, TITLE_LENGTH
from company.models import CommandSettings, Company, Member, Named, Row, Secret


class Goal(Row):
    class Status(models.TextChoices):
        ACTIVE = "active"
        ACHIEVED = "achieved"
        CANCELLED = "cancelled"

    company = models.ForeignKey(Company, models.CASCADE, related_name="goals")
    title = models.CharField(max_length=TITLE_LENGTH)
    description = models.TextField(blank=True)
    status = models.CharField(max_length=10, choices=Status, default=Status.ACTIVE)
    set_by = models.ForeignKey(Member, models.RESTRICT, related_name="+")
    #: Takes the work that belongs to no other goal.
    is_standing = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["company"], condition=models.Q(is_standing=True), name="one_standing_goal"
            )
        ]

    def __str__(self) -> str:
        return self.title


class Project(Named, CommandSettings):
    class Delivery(models.TextChoices):
        MERGE = "merge", "Merge here"
        PULL_REQUEST = "pull_request", "Pull requests"

    class Forge(models.TextChoices):
        GITHUB = "github", "GitHub"
        GITLAB = "gitlab", "GitLab"
        GITEA = "gitea", "Gitea or Forgejo"

    company = models.ForeignKey(Company, models.CASCADE, related_name="projects")
    goal = models.ForeignKey(Goal, models.RESTRICT, related_name="projects")
    name = models.CharField(max_length=NAME_LENGTH)
    description = models.TextField(blank=True)
    cwd = models.TextField("local repository", blank=True)
    repo_url = models.TextField("repository URL", blank=True)
    #: The instance's owner named the URL, so git may reach it with the server's own credentials.
    repo_is_hosts = models.BooleanField(default=False, editable=False)
    branch = models.CharField(
        max_length=255, blank=True, help_text="The branch to follow. By default the one that is checked out."
    )
    #: Why agents cannot follow the source until a person decides, such as a rewritten history.
    source_problem = models.TextField(blank=True, editable=False)
    #: A person has just chosen or confirmed the source, so it is followed whatever its history.
    source_confirmed = models.BooleanField(default=False, editable=False)
    setup_command = models.TextField(blank=True, help_text="Installs dependencies in each new checkout.")
    check_command = models.TextField(blank=True, help_text="Must pass before an agent's work is finished.")
    #: What the set-up command reached on the owner's code, one a line, and the commit that it last ran on.
    setup_hosts = models.TextField(blank=True, editable=False)
    setup_hosts_commit = models.CharField(max_length=40, blank=True, editable=False)
    allows_network = models.BooleanField(
        "commands use the server's whole network",
        default=False,
        help_text="Unsafe: they reach all that the server can, itself included, whatever is allowed.",
    )
    is_trusted = models.BooleanField(
        default=False, help_text="Where no sandbox works, commands run without one and without approval."
    )
    secrets = models.ManyToManyField(Secret, blank=True, help_text="Given to commands as variables.")

    delivery = models.CharField(max_length=12, choices=Delivery, default=Delivery.MERGE)
    forge = models.CharField(max_length=6, choices=Forge, blank=True)
    forge_api_url = models.TextField(
        "API address", blank=True, help_text="Only if it does not follow from the repository URL."
    )
    #: The instance's owner named the API's address, so it may be on a private network.
    forge_is_hosts = models.BooleanField(default=False, editable=False)
    forge_secret = models.ForeignKey(Secret, models.RESTRICT, null=True, editable=False, related_name="+")
    follows_issues = models.BooleanField(default=False, help_text="Bring the forge's open issues in.")
    issue_label = models.CharField(
        max_length=255, blank=True, help_text="Follow only the issues that have this label."
    )

    @property
    def uses_pull_requests(self) -> bool:
        return self.delivery == self.Delivery.PULL_REQUEST

    @property
    def source(self) -> str:
        return self.cwd or self.repo_url

    @property
    def git_address(self) -> str:
        """GitLab redirects an address without the ending, and git follows no redirect with a token."""
        if self.forge == self.Forge.GITLAB and self.repo_url.startswith("http"):
            return f"{self.repo_url.rstrip('/').removesuffix('.git')}.git"
        return self.source

    @property
    def setup_host_names(self) -> list[str]:
        return self.setup_hosts.split()


class Tally(models.Model):
    """Running totals, so that counts and costs take as long to read at 100,000 issues as at ten."""

    company = models.ForeignKey(Company, models.CASCADE, related_name="+")
    goal = models.ForeignKey(Goal, models.CASCADE, related_name="tallies", db_index=False)
    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="tallies")
    status = models.CharField(max_length=12)
    issues = models.IntegerField(default=0)
    #: Cost stays under the status in which it was spent, so only its sum over a goal or project is useful.
    cost = models.BigIntegerField(default=0)

    class Meta:
        indexes = [models.Index(fields=["goal", "project", "status"])]
