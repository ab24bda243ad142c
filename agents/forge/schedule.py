"""When a project's forge is polled, and the webhook that makes that sooner."""

from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone
from django.utils.crypto import constant_time_compare

from agents.models import ForgeLink, PullRequest
from company.core.errors import NotFound
from company.db.transactions import atomically
from tasks.actions.forges import webhook_key
from tasks.models import Issue, Project, Status


def connected() -> QuerySet[Project]:
    projects = Project.objects.filter(archived=False, company__paused=False, company__archived=False)
    return projects.exclude(forge="").select_related("company", "forge_secret")


def _due(field: str) -> QuerySet[Project]:
    now = timezone.now()
    is_due = Q(**{f"forge_link__{field}__lte": now}, forge_link__quiet_until__lte=now)
    return connected().filter(is_due | Q(forge_link=None))


def due_for_pull_requests() -> QuerySet[Project]:
    watched = PullRequest.objects.filter(is_watched=True, workspace__project=OuterRef("pk"))
    in_review = Issue.objects.filter(
        company=OuterRef("company"), status=Status.IN_REVIEW, project=OuterRef("pk"), has_changes=True
    )
    waits = Q(Exists(in_review), delivery=Project.Delivery.PULL_REQUEST)
    return _due("pulls_due_at").filter(Q(Exists(watched)) | waits)


def due_for_issues() -> QuerySet[Project]:
    return _due("issues_due_at").filter(follows_issues=True)


def poll_soon(project_id: UUID, key: str) -> None:
    """Nothing that a webhook says is used, and the sweep's pace bounds how often the forge is asked."""
    if not constant_time_compare(key, webhook_key(project_id)):
        raise NotFound("There is no such webhook.")
    now = timezone.now()
    later = ForgeLink.objects.filter(Q(pulls_due_at__gt=now) | Q(issues_due_at__gt=now), project=project_id)
    if later.exists():
        with atomically():
            later.update(pulls_due_at=now, issues_due_at=now)
