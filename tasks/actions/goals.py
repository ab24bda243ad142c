from collections.abc import Sequence

from django.core.files import File
from django.utils import timezone

from company.access.actor import Actor, action
from company.access.queries import ceo_of
from company.actions.activity import record
from company.actions.companies import register_company
from company.core.text import BODY_LENGTH, shorten
from company.db.rows import store
from company.db.transactions import atomically
from company.models import User
from tasks.actions.comments import add_comment, add_move_comment
from tasks.actions.creating import clean_description, clean_title, create_issue
from tasks.actions.documents import attach_all
from tasks.models import Goal, Issue, Priority, Project, Status
from tasks.rules.rights import require_top_level_right

STANDING_GOAL = "Keep the company running"


def found_company(user: User, *, name: str, description: str = "", budget: int | None = None) -> Actor:
    """Make an empty company with the built-in roles. Returns its owner."""
    with atomically():
        owner = register_company(user, name=name, description=description, budget=budget)
        Goal.objects.create(company=owner.company, title=STANDING_GOAL, set_by=owner.member, is_standing=True)
    return owner


@action
def set_goal(
    actor: Actor,
    *,
    title: str,
    description: str = "",
    project: Project | None = None,
    files: Sequence["File[bytes]"] = (),
    plan_status: Status = Status.TODO,
) -> Goal:
    """Set a goal, and open the issue in which the CEO plans it and reports back."""
    if actor.on_behalf_of:
        require_top_level_right(actor, "goals")
    else:
        actor.require_person("set a goal")
    goal = Goal.objects.create(
        company=actor.company,
        title=clean_title(actor, title),
        description=clean_description(actor, description),
        set_by=actor.initiator,
    )
    record(actor, "goal.set", f"set the goal “{goal}”")
    plan = create_issue(
        actor,
        title=goal.title,
        description=goal.description,
        status=plan_status,
        priority=Priority.HIGH,
        goal=goal,
        project=project,
        plans_goal=True,
        assignee=ceo_of(actor.company_id) or actor.initiator,
        reviewer=actor.initiator,
    )
    attach_all(actor, plan, files)
    return goal


@action
def update_goal(
    actor: Actor, *, goal: Goal, title: str | None = None, description: str | None = None
) -> Goal:
    """Reword a goal and its planning issue, and tell the planner. Its status follows that issue."""
    actor.require_person("change a goal")
    before = {"title": goal.title, "description": goal.description}
    after = {
        "title": goal.title if title is None else clean_title(actor, title),
        "description": goal.description if description is None else clean_description(actor, description),
    }
    if after != before:
        store(goal, **after)
        record(actor, "goal.changed", f"changed the goal “{goal}”")
        for plan in goal.issues.filter(plans_goal=True):
            # What an agent has written into the planning issue is not overwritten.
            followed = {name: after[name] for name in after if getattr(plan, name) == before[name]}
            store(plan, **followed, updated_at=timezone.now())
            _tell_planner(actor, plan, goal)
    return goal


def _tell_planner(actor: Actor, plan: Issue, goal: Goal) -> None:
    wording = shorten(f"I have reworded the goal: {goal.title}\n\n{goal.description}".strip(), BODY_LENGTH)
    if plan.is_open and plan.status != Status.BACKLOG:
        add_comment(actor, issue=plan, body=wording)
    elif (plan.title, plan.description) != (goal.title, goal.description):
        add_move_comment(actor, plan, wording, field="description")
