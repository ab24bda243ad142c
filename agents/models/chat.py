from django.db import models
from django.db.models import Q

from agents.models.agent import Agent
from company.models import Company, Member, Row
from tasks.models import Issue


class ChatMessage(Row):
    """One line of a person's chat with an agent. The chat itself is an issue that is kept off the board."""

    class Kind(models.TextChoices):
        #: What the person or the agent wrote.
        TEXT = "text"
        #: What the agent changed on the board, in the code's words.
        CHANGE = "change"
        #: Why no answer is coming, or not yet.
        NOTICE = "notice"

    company = models.ForeignKey(Company, models.CASCADE, related_name="+", db_index=False)
    issue = models.ForeignKey(Issue, models.CASCADE, related_name="+", db_index=False)
    #: Its place in the chat, from 1.
    number = models.PositiveIntegerField()
    kind = models.CharField(max_length=8, choices=Kind, default=Kind.TEXT)
    author = models.ForeignKey(Member, models.RESTRICT, related_name="+", db_index=False)
    body = models.TextField(blank=True)
    attachment_ids = models.JSONField(default=list)
    #: The agent that has yet to start on it. This is its wake-up.
    waits_for = models.ForeignKey(Agent, models.SET_NULL, null=True, related_name="+", db_index=False)
    #: The run that wrote it, or that answers it.
    run_id = models.UUIDField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["issue", "number"], name="one_message_per_place")]
        indexes = [
            models.Index(
                fields=["waits_for", "created_at"], condition=Q(waits_for__isnull=False), name="unread_chat"
            )
        ]
