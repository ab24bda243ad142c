"""What reaches people outside the board, and where."""

from datetime import time

from django.db import models
from django.db.models import Q
from django.utils import timezone

from company.core.text import NAME_LENGTH
from company.models.base import Row
from company.models.bots import Bot
from company.models.company import Company
from company.models.keys import Secret
from company.models.member import Member


class Topic(models.TextChoices):
    QUESTIONS = "questions", "Questions"
    REVIEWS = "reviews", "Reviews"
    APPROVALS = "approvals", "Approvals"
    ALERTS = "alerts", "Stopped work and alerts"
    ASSIGNMENTS = "assignments", "Work that is given to me"
    RESULTS = "results", "The end of what I asked for"
    MENTIONS = "mentions", "Mentions and comments"
    DIGEST = "digest", "The morning digest"


def company_topics() -> list[str]:
    return [Topic.QUESTIONS, Topic.REVIEWS, Topic.APPROVALS, Topic.ALERTS]


def personal_topics() -> list[str]:
    return [*company_topics(), Topic.ASSIGNMENTS, Topic.RESULTS]


class Channel(Row):
    """Somewhere outside that messages go to: an Apprise address, or a person's chat with a bot."""

    company = models.ForeignKey(Company, models.CASCADE, related_name="channels")
    #: Whose own it is. None for the company's.
    member = models.ForeignKey(Member, models.CASCADE, null=True, related_name="channels", editable=False)
    name = models.CharField(max_length=NAME_LENGTH)
    topics = models.JSONField(default=company_topics)
    #: An Apprise URL, which holds the service's token.
    url = models.ForeignKey(Secret, models.RESTRICT, null=True, related_name="+")
    quiet_until = models.DateTimeField(default=timezone.now, editable=False)
    failures = models.PositiveIntegerField(default=0, editable=False)

    bot = models.ForeignKey(Bot, models.CASCADE, null=True, related_name="channels", editable=False)
    #: The service's ids of the person, and of their private chat with the bot.
    account = models.CharField(max_length=100, default="", editable=False)
    chat = models.CharField(max_length=100, default="", editable=False)
    #: When the person last wrote there, by the service's clock.
    heard_at = models.DateTimeField(null=True, editable=False)
    #: The chat with an agent to which the person last wrote from here. Its answers come here.
    relayed_chat = models.UUIDField(null=True, editable=False)

    class Meta:
        verbose_name = "alert channel"
        constraints = [
            models.UniqueConstraint(
                fields=["bot", "account"], condition=Q(bot__isnull=False), name="one_link_per_account"
            )
        ]

    def __str__(self) -> str:
        return self.name


class Alert(models.Model):
    """A message in a channel's outbox. It is deleted once it has been delivered."""

    channel = models.ForeignKey(Channel, models.CASCADE, related_name="outbox")
    text = models.TextField()
    #: The inbox item that it tells of. It is dropped if that is dealt with first.
    item_id = models.BigIntegerField(null=True)
    #: Sent as it is, in a message of its own. Others are one line each, and go out together.
    is_whole = models.BooleanField(default=False)
    #: Handed to the service, with no answer yet. After a crash it may have arrived, so it is not repeated.
    is_under_way = models.BooleanField(default=False)


class Preferences(models.Model):
    """What one person has chosen in one company, and how far they have read."""

    member = models.OneToOneField(Member, models.CASCADE, primary_key=True, related_name="+")
    company = models.ForeignKey(Company, models.CASCADE, related_name="+")
    browser_topics = models.JSONField(default=personal_topics)

    timezone = models.CharField(max_length=64, default="UTC")
    digest_time = models.TimeField(default=time(8))
    #: None unless one of their channels gets the digest.
    digest_due_at = models.DateTimeField(null=True, db_index=True)
    #: Where the next morning digest starts.
    digest_since = models.DateTimeField(null=True)

    #: When they last had Home open, and when the visit before that one ended.
    seen_at = models.DateTimeField(null=True)
    last_visit_at = models.DateTimeField(null=True)
