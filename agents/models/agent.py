from django.db import models

from agents.models.profile import ModelProfile
from company.core.money import DOLLAR
from company.models import Company, Member


class Agent(models.Model):
    """An agent's runtime, model and limits. Its name, role and manager are on the Member with the same id."""

    class Adapter(models.TextChoices):
        LLM = "llm", "Built-in loop"
        PROCESS = "process", "Program"
        HTTP = "http", "Web service"
        EXTERNAL = "external", "Polls by itself"

    member = models.OneToOneField(Member, models.CASCADE, primary_key=True, related_name="+")
    company = models.ForeignKey(Company, models.CASCADE, related_name="+")
    title = models.CharField(max_length=200, blank=True)
    instructions = models.TextField(blank=True, help_text="Added to those of its role.")
    version = models.PositiveIntegerField(default=0, editable=False)
    adapter = models.CharField(max_length=10, choices=Adapter, default=Adapter.LLM)
    adapter_config = models.JSONField(default=dict, blank=True)
    model = models.ForeignKey(ModelProfile, models.RESTRICT, null=True, blank=True, related_name="agents")
    heartbeat_seconds = models.PositiveIntegerField(
        default=300, help_text="A heartbeat with no work is free."
    )
    next_heartbeat_at = models.DateTimeField(db_index=True, editable=False)
    concurrency = models.PositiveIntegerField(default=1, help_text="How many issues it works on at once.")
    run_cap = models.BigIntegerField(default=20 * DOLLAR, help_text="The most that one run may cost.")
    max_model_calls = models.PositiveIntegerField(default=150, help_text="In one run.")
    max_run_seconds = models.PositiveIntegerField(default=3600, help_text="Time spent parked does not count.")

    def __str__(self) -> str:
        return self.member.name
