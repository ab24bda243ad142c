from django.db import models

from company.models import ApiKey, Company, Role, Row


class McpServer(Row):
    """An MCP server whose tools agents may be allowed."""

    company = models.ForeignKey(Company, models.CASCADE, related_name="+", db_index=False)
    #: The start of its tools' names.
    name = models.CharField(max_length=24)
    #: A `ServerConfig`, with its secret values masked.
    config = models.JSONField(default=dict)
    #: Set while a worker has yet to ask it for its tools.
    listing_asked_at = models.DateTimeField(null=True)
    #: Why the last listing failed.
    fault = models.TextField(blank=True)

    class Meta:
        verbose_name = "MCP server"
        constraints = [models.UniqueConstraint(fields=["company", "name"], name="one_mcp_server_per_name")]

    def __str__(self) -> str:
        return self.name


class McpTool(Row):
    """A server's tool as it was last listed. Agents read this, so a server cannot reword it unasked."""

    company = models.ForeignKey(Company, models.CASCADE, related_name="+", db_index=False)
    server = models.ForeignKey(McpServer, models.CASCADE, related_name="tools")
    #: What agents call it.
    name = models.CharField(max_length=64)
    remote_name = models.TextField()
    description = models.TextField(blank=True)
    parameters = models.JSONField(default=dict)
    reads_only = models.BooleanField(default=False, help_text="Its server says that it changes nothing.")
    needs_approval = models.BooleanField(default=True, help_text="A person approves each call.")
    roles = models.ManyToManyField(Role, blank=True, related_name="+", help_text="These may use it.")

    class Meta:
        verbose_name = "MCP tool"
        constraints = [models.UniqueConstraint(fields=["company", "name"], name="one_mcp_tool_per_name")]

    def __str__(self) -> str:
        return self.name


class TaintedKey(models.Model):
    """Outside any run, this key has read text through MCP that looks like planted instructions."""

    key = models.OneToOneField(ApiKey, models.CASCADE, primary_key=True, related_name="+")
    until = models.DateTimeField()
