from django.db import models
from django.db.models import Q

from agents.models.agent import Agent
from agents.models.run import Run
from company.models import Company, Row, User
from tasks.models import Issue, Project


class Charge(Row):
    """Money set aside for one call, and then what the call cost."""

    class State(models.TextChoices):
        RESERVED = "reserved"
        SETTLED = "settled"
        #: The call's outcome is unknown, so it is charged at its reservation.
        ESTIMATE = "estimate"
        #: An outside agent spent it by itself.
        REPORTED = "reported"

    company = models.ForeignKey(Company, models.CASCADE, related_name="+", db_index=False)
    #: Empty for a call that the code makes for the company, such as routing.
    agent = models.ForeignKey(Agent, models.RESTRICT, null=True, related_name="+", db_index=False)
    issue = models.ForeignKey(Issue, models.RESTRICT, null=True, related_name="+", db_index=False)
    run = models.ForeignKey(Run, models.RESTRICT, null=True, related_name="charges")
    model_name = models.CharField(max_length=200)
    state = models.CharField(max_length=10, choices=State, default=State.RESERVED)
    budget_ids = models.JSONField(default=list)
    reserved = models.BigIntegerField(default=0)
    #: After this the call cannot still be under way.
    expires_at = models.DateTimeField(null=True)
    #: While the call is under way, the end of what the model has written.
    preview = models.TextField(blank=True)
    amount = models.BigIntegerField(default=0)
    input_tokens = models.BigIntegerField(default=0)
    output_tokens = models.BigIntegerField(default=0)

    class Meta:
        indexes = [
            models.Index(fields=["company", "created_at"]),
            models.Index(
                fields=["expires_at"], condition=Q(expires_at__isnull=False), name="open_reservations"
            ),
        ]

    def __str__(self) -> str:
        return f"A call to {self.model_name}"


class UnbookedCall(Row):
    """A test call from the first page, until its maker starts the company whose bill it goes on."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    model_name = models.CharField(max_length=200)
    amount = models.BigIntegerField()
    is_estimate = models.BooleanField()
    input_tokens = models.BigIntegerField()
    output_tokens = models.BigIntegerField()


class DailySpend(models.Model):
    """Charges summed by day, agent, project and model together."""

    company = models.ForeignKey(Company, models.CASCADE, related_name="+", db_index=False)
    day = models.DateField()
    agent = models.ForeignKey(Agent, models.RESTRICT, null=True, related_name="+", db_index=False)
    project = models.ForeignKey(Project, models.RESTRICT, null=True, related_name="+", db_index=False)
    model_name = models.CharField(max_length=200)
    amount = models.BigIntegerField(default=0)
    #: The part of `amount` that is estimated.
    estimated = models.BigIntegerField(default=0)

    class Meta:
        indexes = [models.Index(fields=["company", "day", "agent"])]


class SpendTotal(models.Model):
    """Charges summed for one subject, so that a page reads no more rows as the team grows."""

    class Kind(models.TextChoices):
        #: A day of the company, a role or an agent.
        DAY = "day"
        #: These three are a month's, and are dated its first day.
        AGENT = "agent"
        PROJECT = "project"
        MODEL = "model"

    company = models.ForeignKey(Company, models.CASCADE, related_name="+", db_index=False)
    kind = models.CharField(max_length=8, choices=Kind)
    #: An id or a model's name. Empty for spend that has no agent or no project.
    subject = models.CharField(max_length=200)
    day = models.DateField()
    amount = models.BigIntegerField(default=0)
    estimated = models.BigIntegerField(default=0)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["company", "kind", "day", "subject"], name="one_total_per_subject"
            )
        ]
        indexes = [models.Index(fields=["subject", "day"])]
