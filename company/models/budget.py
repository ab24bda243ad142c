from datetime import date

from django.db import models
from django.utils import timezone

from company.models.base import OftenRead
from company.models.company import Company

WARNING_PERCENT = 80


def this_month() -> date:
    return timezone.now().date().replace(day=1)


class Budget(OftenRead):
    """A limit on spend. It has the id of the company, agent, project or top-level issue that it limits."""

    class Scope(models.TextChoices):
        COMPANY = "company"
        AGENT = "agent"
        PROJECT = "project"
        TREE = "tree", "Issue tree"

    id = models.UUIDField(primary_key=True, editable=False)
    company = models.ForeignKey(Company, models.CASCADE, related_name="budgets", db_index=False)
    scope = models.CharField(max_length=8, choices=Scope)
    name = models.TextField()
    limit = models.BigIntegerField()
    reserved = models.BigIntegerField(default=0)
    #: The month that `booked` and `free_tokens_booked` count. An issue tree's cap never starts over.
    month = models.DateField(default=this_month)
    booked = models.BigIntegerField(default=0)
    free_tokens_booked = models.BigIntegerField(default=0)
    free_tokens_limit = models.BigIntegerField(
        default=100_000_000, help_text="Bounds models that cost nothing, over the same period."
    )

    class Meta:
        indexes = [models.Index(fields=["company", "scope"])]
        constraints = [models.CheckConstraint(condition=models.Q(reserved__gte=0), name="reserved_in_range")]

    def __str__(self) -> str:
        return f"the cap on {self.name}" if self.scope == self.Scope.TREE else f"the budget of {self.name}"

    @property
    def is_current(self) -> bool:
        return self.scope == self.Scope.TREE or self.month >= this_month()

    @property
    def spent(self) -> int:
        return self.booked if self.is_current else 0

    @property
    def free_tokens_spent(self) -> int:
        return self.free_tokens_booked if self.is_current else 0

    @property
    def is_low(self) -> bool:
        return self.spent > 0 and self.spent * 100 >= self.limit * WARNING_PERCENT

    @property
    def is_used_up(self) -> bool:
        return self.spent >= self.limit
