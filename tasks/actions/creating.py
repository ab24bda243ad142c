from collections.abc import Sequence
from functools import lru_cache
from typing import Any
from uuid import UUID

from django.utils import timezone

from company.access.actor import Actor, action
from company.access.queries import responsible_person
from company.access.vault import redact
from company.actions.activity import record
from company.actions.members import require_assignable
from company.core.errors import BoundReached, Forbidden
from company.core.text import clean_line, clean_text
from company.db.rows import insert
from company.models import Member, Role
from tasks.actions.handover import assignee_fields
from tasks.actions.links import add_labels, count_in_parent, path_under, require_open_parent, set_blockers
from tasks.actions.moves import notify_responsible
from tasks.actions.tallies import tally
from tasks.models import ENDED, Goal, Issue, Priority, Project, Reason, Status, Wait
from tasks.queries import last_number
from tasks.rules import limits
from tasks.rules.rights import can_review, require_top_level_right


@action(does="create_issue")
def create_issue(
    actor: Actor,
    *,
    title: str,
    description: str = "",
    status: Status = Status.TODO,
    priority: Priority | None = None,
    parent: Issue | None = None,
    project: Project | None = None,
    goal: Goal | None = None,
    assignee: Member | Role | None = None,
    reviewer: Member | None = None,
    blockers: Sequence[Issue] = (),
    labels: Sequence[str] = (),
    plans_goal: bool = False,
    source: str = "",
    external_key: str = "",
) -> Issue:
    """One with an `external_key` is imported, and asks nothing of anybody yet."""
    if reviewer:
        require_assignable(reviewer, "reviewer")
    if parent and status not in ENDED:
        require_open_parent(parent)
    cause = _cause_within_bounds(actor, parent, status) if actor.is_agent else None
    number = last_number(actor.company_id) + 1
    issue = Issue(
        company_id=actor.company_id,
        number=number,
        identifier=f"{actor.company.issue_prefix}-{number}",
        title=clean_title(actor, title),
        description=clean_description(actor, description),
        status=status,
        priority=(parent.priority if parent else Priority.MEDIUM) if priority is None else priority,
        source=source,
        external_key=external_key,
        goal_id=goal.id if goal else _default_goal_id(actor, parent or project),
        plans_goal=plans_goal,
        project_id=project.id if project else parent.project_id if parent else None,
        parent=parent,
        path=path_under(actor, parent),
        origin_id=(cause.origin_id or cause.id) if cause else None,
        creator=actor.initiator,
        sponsor_id=cause.sponsor_id if cause else responsible_person(actor.initiator).id,
        reviewer=reviewer,
        chosen_reviewer_id=reviewer.id if reviewer and actor.is_person else None,
        ended_at=timezone.now() if status in ENDED else None,
        **assignee_fields(assignee),
    )
    if cause and cause.plans_goal and actor.company.approves_plans:
        issue.status, issue.waits_for, issue.waits_on_id = Status.BLOCKED, Wait.PLAN, issue.sponsor_id
    elif external_key and status != Status.BACKLOG:
        issue.waits_for = Wait.IMPORTED
        issue.reviewer = issue.sponsor if status == Status.IN_REVIEW else None
    else:
        has_open_blocker = status == Status.BLOCKED and _any_open(blockers)
        for name, value in fields_for_status(issue, status, has_open_blocker).items():
            setattr(issue, name, value)
    insert(issue)
    tally(issue, issues=1)
    if parent:
        count_in_parent(issue, +1)
    if blockers:
        set_blockers(issue, blockers)
    if labels:
        add_labels(issue, labels)
    summary = f"imported {issue} from {source}" if external_key else f"created {issue}"
    record(actor, "issue.created", summary, issue_id=issue.id)
    if not external_key:
        notify_responsible(actor, issue, Reason.ASSIGNED)
    return issue


def clean_title(actor: Actor, title: str) -> str:
    return redact(actor.company, clean_line("title", title))


def clean_description(actor: Actor, description: str) -> str:
    return redact(actor.company, clean_text("description", description))


def fields_for_status(issue: Issue, status: Status, has_open_blocker: bool) -> dict[str, Any]:
    """A person may set any status. These fields see to it that somebody then has the next move."""
    if status == Status.BLOCKED and has_open_blocker:
        return {"waits_for": Wait.BLOCKERS}
    if status == Status.BLOCKED:
        return {"waits_for": Wait.ANSWER, "waits_on": issue.sponsor}
    if status == Status.IN_REVIEW and not can_review(issue.reviewer, issue):
        return {"reviewer": issue.sponsor}
    return {}


def _any_open(issues: Sequence[Issue]) -> bool:
    return Issue.objects.filter(pk__in=[issue.id for issue in issues]).exclude(status__in=ENDED).exists()


def _default_goal_id(actor: Actor, within: Issue | Project | None) -> UUID:
    return within.goal_id if within else _standing_goal_id(actor.company_id)


@lru_cache(4096)
def _standing_goal_id(company_id: UUID) -> UUID:
    """It is made with its company, and never replaced."""
    return Goal.objects.get(company=company_id, is_standing=True).id


def _cause_within_bounds(actor: Actor, parent: Issue | None, status: Status) -> Issue | None:
    """Check what an agent may create. Returns the issue whose work led to the new one."""
    if status not in (Status.TODO, Status.BACKLOG):
        raise Forbidden("An agent creates issues in todo or the backlog.", field="status")
    if parent is None:
        require_top_level_right(actor, "top-level issues")
    elif parent.open_sub_issues >= limits.AGENT_FAN_OUT:
        raise BoundReached(
            f"{parent} has {limits.AGENT_FAN_OUT} open sub-issues, the most that agents may add."
        )
    cause = parent or (
        Issue.objects.get(pk=actor.issue_id) if actor.issue_id and not actor.on_behalf_of else None
    )
    if (
        cause
        and Issue.objects.filter(origin_id=cause.origin_id or cause.id).count() >= limits.AGENT_OFFSPRING
    ):
        raise BoundReached(
            f"Agents have made {limits.AGENT_OFFSPRING} issues from this work, the most allowed."
        )
    return cause
