from django.contrib.auth.models import AbstractUser
from django.db import models

from company.core.text import NAME_LENGTH
from company.models.base import OftenRead, Row
from company.models.company import Company
from company.models.role import Role


class User(AbstractUser, OftenRead):
    """A person's account, across companies. The superuser is the instance's owner."""


class Member(Row):
    """A person or an agent in one company."""

    class Kind(models.TextChoices):
        PERSON = "person"
        AGENT = "agent"
        SYSTEM = "system"

    class Access(models.TextChoices):
        OWNER = "owner"
        MEMBER = "member"
        VIEWER = "viewer"

    company = models.ForeignKey(Company, models.CASCADE, related_name="members", db_index=False)
    kind = models.CharField(max_length=8, choices=Kind)
    name = models.CharField(max_length=NAME_LENGTH)
    #: The name as `fold` gives it.
    handle = models.TextField(editable=False)
    user = models.ForeignKey(User, models.PROTECT, null=True, blank=True, related_name="memberships")
    access = models.CharField(max_length=8, choices=Access, default=Access.MEMBER)
    role = models.ForeignKey(Role, models.RESTRICT, null=True, blank=True, related_name="members")
    manager = models.ForeignKey("self", models.RESTRICT, null=True, blank=True, related_name="reports")
    is_active = models.BooleanField(default=True)
    #: When this person was last removed. Their API keys from before then never work here again.
    removed_at = models.DateTimeField(null=True, editable=False)
    paused = models.BooleanField(default=False)
    draft_mode = models.BooleanField(default=False)
    #: Tools whose every use needs a person's approval, besides those that its role lists.
    gated_tools = models.JSONField(default=list, blank=True)
    wakes_at_once = models.BooleanField(default=False)
    #: When this agent should next look for work. It stays in the past while it could start a run.
    wake_at = models.DateTimeField(null=True, blank=True)
    #: Why it is idle although it has work, as the end of a sentence that starts with its name.
    idle_reason = models.TextField(blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["company", "handle"], condition=models.Q(is_active=True), name="one_member_per_name"
            ),
            models.UniqueConstraint(fields=["user", "company"], name="one_membership_per_company"),
            models.CheckConstraint(
                condition=~models.Q(kind="agent") | models.Q(manager__isnull=False, role__isnull=False),
                name="agent_has_role_and_manager",
            ),
        ]
        indexes = [models.Index(fields=["company", "kind"]), models.Index(fields=["wake_at"])]

    def __str__(self) -> str:
        return self.name

    @property
    def is_agent(self) -> bool:
        return self.kind == self.Kind.AGENT

    @property
    def is_person(self) -> bool:
        return self.kind == self.Kind.PERSON

    def chain_of_command(self) -> list["Member"]:
        """Its managers, nearest first. For an agent the last one is a person."""
        return [self.manager, *self.manager.chain_of_command()] if self.manager else []

    def nearest_person(self) -> "Member":
        return self.manager.nearest_person() if self.is_agent and self.manager else self
