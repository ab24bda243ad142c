"""Telegram and Slack bots, through which people answer the company and talk to its CEO."""

from django.db import models
from django.utils import timezone

from company.core.text import NAME_LENGTH
from company.models.base import Row
from company.models.company import Company
from company.models.keys import Secret
from company.models.member import Member


class Bot(Row):
    class Kind(models.TextChoices):
        TELEGRAM = "telegram"
        SLACK = "slack"

    company = models.ForeignKey(Company, models.CASCADE, related_name="bots")
    kind = models.CharField(max_length=8, choices=Kind)
    #: As the service calls it.
    name = models.CharField(max_length=NAME_LENGTH)
    #: The service's id for it. Two companies would take each other's messages, so it serves one.
    identity = models.CharField(max_length=100, unique=True)
    token = models.ForeignKey(Secret, models.RESTRICT, related_name="+")
    #: Slack's second token, which opens the socket.
    app_token = models.ForeignKey(Secret, models.RESTRICT, null=True, related_name="+")
    api_base = models.TextField(blank=True)

    #: The one thread, among all workers, that listens to it.
    listener = models.UUIDField(null=True)
    lease_expires_at = models.DateTimeField(default=timezone.now)
    #: Why it cannot listen.
    problem = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"{self.name} on {self.get_kind_display()}"


class LinkCode(models.Model):
    """Links the account that sends it to a person, and is deleted as it does. Only its digest is kept."""

    digest = models.CharField(max_length=64, primary_key=True)
    bot = models.ForeignKey(Bot, models.CASCADE, related_name="+")
    member = models.ForeignKey(Member, models.CASCADE, related_name="+")
    expires_at = models.DateTimeField()


class BotMessage(models.Model):
    """A message in a linked chat: one that has been taken, or one that asks the person for something."""

    channel = models.ForeignKey("company.Channel", models.CASCADE, related_name="messages", db_index=False)
    #: The service's id for it.
    key = models.CharField(max_length=100)
    #: The inbox item that it shows.
    item_id = models.BigIntegerField(null=True)
    #: Its text, for as long as it has buttons.
    text = models.TextField(blank=True)
    has_buttons = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["channel", "key"], name="one_message_per_key")]
        indexes = [
            models.Index(fields=["channel"], condition=models.Q(has_buttons=True), name="with_buttons")
        ]
