"""The issue at hand, what it is for, and what has come of the work around it."""

from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from agents.core.tokens import clip
from agents.prompt.compose import Use, source
from agents.prompt.context import Context
from agents.prompt.wording import issue_text, item_text, mark_if_outside, result_text, results_text
from company.db.prepared import prepared
from tasks.models import InboxItem, Issue, Project, Status

NAMED_ITEMS = 12


@source("Goal", place=50, weight=8, more="read_issue has the issues above in full.")
def goal_chain(context: Context, tokens: int) -> str:
    issue, goal = context.issue, context.issue.goal
    links = [f"{goal.title}\n{'' if issue.plans_goal else goal.description}"]
    if issue.project:
        links.append(f"Project {issue.project}\n{issue.project.description}")
    for above in issue.ancestors() if issue.path else []:
        about = "" if above.plans_goal else above.description
        links.append(mark_if_outside(context, above, f"Part of {above}: {above.title}\n{about}"))
    chain = "\n".join(clip(link.strip(), tokens // len(links) - 30) for link in links)
    projects = Project.objects.filter(company=issue.company_id, archived=False)
    if issue.plans_goal and (names := projects.values_list("display_name", flat=True)[:20]):
        chain += f"\nThe company's projects: {', '.join(names)}"
    return chain


@source("Issue", place=55, weight=20, more="read_issue has it all.")
def the_issue(context: Context, tokens: int) -> str:
    return issue_text(context, context.issue)


@source("Issues that this one waited for", place=60, weight=6, more="read_issue has each in full.")
def blockers(context: Context, tokens: int) -> str:
    awaited = _blockers_of(context.issue.id)
    return "\n\n".join(result_text(context, blocker, tokens // len(awaited) - 60) for blocker in awaited)


@prepared
def _blockers_of(issue_id: UUID) -> QuerySet[Issue]:
    return Issue.objects.filter(blocks=issue_id).select_related("assignee").order_by("number")[:20]


@source("Sub-issues", place=65, weight=15, more="read_issue has each in full.")
def sub_issues(context: Context, tokens: int) -> str:
    return results_text(context, tokens) if context.issue.sub_issues else ""


# Late, so that a new day leaves the cached start of the prompt as it was.
@source("", place=88, weight=1, use=Use.BOTH)
def date(context: Context, tokens: int) -> str:
    return f"Today is {timezone.now():%A, %Y-%m-%d} (UTC)."


@source("Why you were woken", place=90, weight=4)
def wake_reason(context: Context, tokens: int) -> str:
    issue, me = context.issue, context.actor.member
    items = _items_shown(issue.id, me.id, context.actor.run_id)
    if not context.is_reply:
        task = f"You hold {issue}. Do the work."
    elif issue.status == Status.IN_REVIEW and issue.reviewer_id == me.id:
        task = f"Review {issue}, then accept or request_changes."
    elif issue.waits_on_id == me.id:
        task = f"{issue} needs you. unblock it with what it needs, or reassign or escalate it."
    else:
        task = f"You do not hold {issue}. Deal with the above, and give your answer with finish."
    return "\n".join([*map(item_text, reversed(items)), task])


@prepared
def _items_shown(issue_id: UUID, member_id: UUID, run_id: UUID | None) -> QuerySet[InboxItem]:
    shown = InboxItem.objects.filter(issue=issue_id, member=member_id, handled_at=None, shown_to=run_id)
    return shown.select_related("sender", "comment").order_by("-id")[:NAMED_ITEMS]
