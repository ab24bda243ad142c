from uuid import UUID

from django.db import models
from django.db.models import Q
from django.utils import timezone

from agents.models.agent import Agent
from company.models import Company, Row
from tasks.models import Approval, Issue, Reason, Wait


class Run(Row):
    """One stretch of an agent's work on an issue."""

    class Kind(models.TextChoices):
        WORK = "work"
        #: Holds no checkout: it answers, reviews or unblocks.
        REPLY = "reply"
        #: Answers a person in their chat with the agent.
        CHAT = "chat"

    class Status(models.TextChoices):
        RUNNING = "running"
        #: Holds no thread and no lease, and will go on from its last step.
        PARKED = "parked"
        SUCCEEDED = "succeeded"
        FAILED = "failed"
        CANCELLED = "cancelled"

    company = models.ForeignKey(Company, models.CASCADE, related_name="+", db_index=False)
    agent = models.ForeignKey(Agent, models.RESTRICT, related_name="runs", db_index=False)
    issue = models.ForeignKey(Issue, models.CASCADE, related_name="+", db_index=False)
    kind = models.CharField(max_length=8, choices=Kind)
    #: Empty when a heartbeat found the work.
    wake_reason = models.CharField(max_length=20, choices=Reason, blank=True)
    woken_at = models.DateTimeField(null=True)
    status = models.CharField(max_length=10, choices=Status, default=Status.RUNNING)
    #: The tool that ended it, or one of `limit`, `failure`, `stopped` and `overruled`.
    outcome = models.CharField(max_length=80, blank=True)
    #: Why it was parked or cut short, in words.
    reason = models.TextField(blank=True)
    finished_at = models.DateTimeField(null=True)

    #: New each time a worker takes the run, so that an earlier worker cannot write.
    lease_token = models.UUIDField(null=True)
    lease_expires_at = models.DateTimeField(null=True)

    parked_for = models.CharField(max_length=12, choices=Wait, blank=True)
    resume_at = models.DateTimeField(null=True)
    approval = models.ForeignKey(Approval, models.SET_NULL, null=True, related_name="+", db_index=False)
    #: The worst case of the last step that a budget refused, in money or in tokens of a free model.
    needs_amount = models.BigIntegerField(default=0)
    needs_tokens = models.BigIntegerField(default=0)
    # Deferrals after failed calls, and lost workers, each counted since the last step that succeeded.
    deferrals = models.PositiveIntegerField(default=0)
    crashes = models.PositiveIntegerField(default=0)

    #: It has read outside text that looks like planted instructions.
    tainted = models.BooleanField(default=False)
    #: What its commands have reached through the sandbox's proxy, and what they were refused.
    reached_hosts = models.JSONField(default=list)
    refused_hosts = models.JSONField(default=list)
    model_name = models.CharField(max_length=200, blank=True)
    role_version = models.PositiveIntegerField(default=0)
    agent_version = models.PositiveIntegerField(default=0)

    step_count = models.PositiveIntegerField(default=0)
    model_calls = models.PositiveIntegerField(default=0)
    fallback_calls = models.PositiveIntegerField(default=0)
    seconds = models.FloatField(default=0)
    input_tokens = models.BigIntegerField(default=0)
    output_tokens = models.BigIntegerField(default=0)
    cost = models.BigIntegerField(default=0)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["agent", "issue"], condition=Q(finished_at=None), name="one_open_run_per_issue"
            ),
        ]
        indexes = [
            models.Index(fields=["company", "created_at"]),
            models.Index(fields=["company", "finished_at"]),
            models.Index(fields=["agent", "created_at"]),
            models.Index(fields=["issue", "created_at"]),
            # With the time in it, SQLite never walks all of a company's runs to put a few in order.
            models.Index(fields=["status", "company", "created_at"]),
        ]

    def __str__(self) -> str:
        return f"{self.agent} on {self.issue}"

    @property
    def is_chat(self) -> bool:
        return self.kind == self.Kind.CHAT

    @property
    def private_to(self) -> UUID | None:
        return self.issue.private_to if self.is_chat else None


class Step(models.Model):
    """One thing that happened in a run. It stores what it adds to the conversation, and no more."""

    class Kind(models.TextChoices):
        #: `text` is the first user message; `data` has `system`, `tools`, and `keep_from` after a compaction.
        BRIEFING = "briefing"
        #: `text` is the model's prose; `data` is the rest of its message, with `tool_calls`.
        MODEL = "model"
        #: `text` is the result as the model saw it; `data` has `call_id`, `arguments`, any `whole` result
        #: and any `images`.
        TOOL = "tool"
        #: Something that the code told the model: news, or a reminder.
        MESSAGE = "message"
        #: A model call that summed up older comments (`data` has its `messages`) or the run (its `request`).
        SUMMARY = "summary"
        #: For the trace only: a failed call, a pause, an outside agent's output.
        NOTE = "note"

    class State(models.TextChoices):
        OK = "ok"
        ERROR = "error"
        #: An outside effect has begun, and its outcome is not known yet.
        STARTED = "started"

    run = models.ForeignKey(Run, models.CASCADE, related_name="steps", db_index=False)
    number = models.PositiveIntegerField()
    kind = models.CharField(max_length=10, choices=Kind)
    state = models.CharField(max_length=8, choices=State, default=State.OK)
    #: The tool or the model.
    name = models.CharField(max_length=200, blank=True)
    text = models.TextField(blank=True)
    data = models.JSONField(default=dict)
    #: If masking changed a completion's tool calls: their arguments as the model wrote them, encrypted.
    sealed_arguments = models.TextField(blank=True)
    input_tokens = models.PositiveIntegerField(default=0)
    output_tokens = models.PositiveIntegerField(default=0)
    cost = models.BigIntegerField(default=0)
    seconds = models.FloatField(default=0)
    #: When it ended.
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "number"], name="one_step_per_place")]

    def __str__(self) -> str:
        return f"Step {self.number}"

    @property
    def decided_by(self) -> str:
        return "model" if self.kind in (self.Kind.MODEL, self.Kind.TOOL) else "code"


class Image(models.Model):
    """A picture in a tool's result, as the model was shown it. Its step's `data` names it."""

    id = models.UUIDField(primary_key=True)
    run = models.ForeignKey(Run, models.CASCADE, related_name="images")
    media_type = models.CharField(max_length=20)
    data = models.BinaryField()


class CommentSummary(models.Model):
    """Stands in for an issue's older comments in a briefing."""

    issue = models.OneToOneField(Issue, models.CASCADE, primary_key=True, related_name="+")
    text = models.TextField()
    #: The number of the last comment that it covers.
    through = models.PositiveIntegerField()
