"""Home: the digest since my last visit, who is at work, and how the goals stand."""

from datetime import UTC, datetime

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from agents.models import Run
from agents.needs.digest import digest_for
from agents.needs.stuck import MOST_COUNTED, except_listed
from agents.needs.visits import note_visit, start_digest_at
from company.access.actor import Actor
from company.access.queries import colleagues
from company.models import Member
from company.web.pages.frame import route
from tasks.models import Status
from tasks.pages.cards import cards_of, first_ids
from tasks.pages.fields import Choices, whole_number
from tasks.pages.goals import goals_of
from tasks.pages.progress import progress_by
from tasks.queries import issues_of

ROWS = 8
MOST_ROWS = 100
#: The rest are in the inbox.
NEEDS = 4
GOALS = 4


def show_home(request: HttpRequest, actor: Actor) -> HttpResponse:
    last_visit = note_visit(actor.member)
    digest = digest_for(actor, last_visit, most=MOST_ROWS if "all" in request.GET else ROWS)
    runs = Run.objects.filter(company=actor.company_id, status=Run.Status.RUNNING)
    held = issues_of(actor).filter(status=Status.IN_PROGRESS, holder__isnull=False)
    replies = runs.filter(kind=Run.Kind.REPLY).select_related("agent__member", "issue")
    progress = progress_by(actor, "goal")
    context = {
        "digest": digest,
        "has_visited": last_visit is not None,
        "needs": digest.needs[:NEEDS],
        "stuck": except_listed(digest.stuck, digest.needs),
        "most_counted": MOST_COUNTED,
        "choices": Choices(actor),
        "held": cards_of(actor, first_ids(held.order_by("priority", "number"), 2 * ROWS)),
        "replies": replies.order_by("agent__member__handle")[:ROWS],
        "at_work": runs.values("agent").union(held.values("assignee")).count(),
        "agents": colleagues(actor.company_id).filter(kind=Member.Kind.AGENT).count(),
        "goals": [(goal, progress[goal.id]) for goal in goals_of(actor).filter(is_standing=False)[:GOALS]],
        "overall": progress_by(actor, "company")[actor.company_id],
    }
    return render(request, "agents/home.html", context)


def clear_digest(request: HttpRequest, actor: Actor) -> None:
    """Up to when the page was drawn, so that what has ended since is not missed."""
    now = timezone.now().timestamp()
    drawn_at = min(whole_number(request, "until", 0, 2**53) / 1e6 or now, now)
    start_digest_at(actor.member, datetime.fromtimestamp(drawn_at, UTC))


urlpatterns = [
    route("", name="home", get=show_home),
    route("digest/clear", name="digest-clear", post=clear_digest),
]
