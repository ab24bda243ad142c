from django.db import models

from company.core.hosts import Host


class CommandSettings(models.Model):
    """What agents' commands may reach, and their variables. A company's apply to issues with no project."""

    installs_packages = models.BooleanField(
        "commands may install packages",
        default=True,
        help_text="From the indexes that the server's pip, uv, npm, cargo, Go and Maven use.",
    )
    allowed_hosts = models.TextField(
        blank=True, help_text="What else commands may reach, one a line: host, host:port or *.domain."
    )
    #: Those of the allowed hosts that the instance's owner listed while they were on a private network.
    private_hosts = models.TextField(blank=True, editable=False)
    variables = models.TextField(
        blank=True, help_text="For commands, one NAME=value a line. Every member can read them."
    )

    class Meta:
        abstract = True

    @property
    def hosts(self) -> list[Host]:
        return [Host.parse(each) for each in self.allowed_hosts.split()]

    @property
    def host_names(self) -> list[str]:
        return self.allowed_hosts.split()

    @property
    def environment(self) -> dict[str, str]:
        return dict(line.split("=", 1) for line in self.variables.split("\n") if line)
