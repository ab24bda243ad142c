"""Which issues wait for routing, and how well it has done."""

from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet

from agents.models.routing import RoutingDecision
from company.models import Activity, Member
from tasks.models import Issue, Status, Wait


def unassigned() -> QuerySet[Issue]:
    ready = Issue.objects.filter(status=Status.TODO, open_blockers=0, waits_for=Wait.NOTHING)
    return ready.filter(assignee=None, assignee_role=None)


def awaiting_routing() -> QuerySet[Issue]:
    """Unassigned issues that routing has not seen since they were last moved or unassigned."""
    changes = Activity.objects.filter(
        issue_id=OuterRef("issue"),
        id__gt=OuterRef("seen_through"),
        verb__in=["issue.moved", "issue.assigned"],
    )
    seen = RoutingDecision.objects.filter(
        Q(asking_until__isnull=False) | ~Exists(changes), issue=OuterRef("pk")
    )
    return unassigned().filter(~Exists(seen))


def decisions_of(company_id: UUID) -> QuerySet[RoutingDecision]:
    """Each with `missed`: a person has since taken the issue from whoever routing chose."""
    corrections = Activity.objects.filter(
        issue_id=OuterRef("issue"),
        id__gt=OuterRef("decided_after"),
        verb="issue.assigned",
        actor__kind=Member.Kind.PERSON,
    )
    # Retrying an issue with the same assignee corrects nothing.
    corrections = corrections.exclude(details__was=F("details__to"))
    decided = RoutingDecision.objects.filter(company=company_id, asking_until=None)
    return decided.annotate(missed=~Q(by=RoutingDecision.By.PERSON) & Q(Exists(corrections)))


@dataclass(frozen=True)
class Score:
    routed: int = 0
    missed: int = 0

    @property
    def share_right(self) -> float | None:
        return 1 - self.missed / self.routed if self.routed else None


@dataclass(frozen=True)
class Accuracy:
    rule: Score
    model: Score
    left_to_person: int

    @property
    def overall(self) -> Score:
        return Score(self.rule.routed + self.model.routed, self.rule.missed + self.model.missed)


def accuracy(company_id: UUID, since: datetime | None = None) -> Accuracy:
    decisions = decisions_of(company_id)
    if since:
        decisions = decisions.filter(decided_at__gte=since)
    counts = decisions.values_list("by").annotate(all=Count("pk"), wrong=Count("pk", filter=Q(missed=True)))
    scores = {by: Score(routed, missed) for by, routed, missed in counts}
    rule, model, person = (scores.get(by, Score()) for by in RoutingDecision.By)
    return Accuracy(rule, model, person.routed)
