"""Where an issue sits among others. These run inside an action."""

from collections.abc import Iterable, Sequence
from uuid import UUID

from django.db.models import F, QuerySet

from company.access.actor import Actor
from company.actions.activity import record
from company.core.errors import AgainstRule, BoundReached, TooLarge
from company.core.text import clean_name, fold
from company.db.prepared import Update, plus, prepared, prepared_update
from company.db.rows import insert, store
from tasks.actions.moves import notify_parent
from tasks.actions.tallies import tally
from tasks.models import ENDED, Goal, Issue, Label, Project, Wait
from tasks.rules import limits
from tasks.rules.graph import descendants, refuse_cycle


def path_under(actor: Actor, parent: Issue | None, *, height: int = 0) -> list[str]:
    """The path of an issue put under `parent`, with `height` levels of its own below it."""
    path = [*parent.path, str(parent.id)] if parent else []
    if actor.is_agent and len(path) + height > limits.AGENT_DEPTH:
        raise BoundReached(f"Agents may nest sub-issues {limits.AGENT_DEPTH} levels deep, and no deeper.")
    if len(path) + height > limits.DEPTH:
        raise AgainstRule(f"Sub-issues nest at most {limits.DEPTH} levels deep.", field="parentId")
    return path


def require_open_parent(parent: Issue) -> None:
    """An issue ends only once its sub-issues have, so nothing would wait for work that is added later."""
    if not parent.is_open or parent.waits_for == Wait.MERGE:
        state = "accepted" if parent.is_open else parent.status
        raise AgainstRule(
            f"{parent} is {state}, so it takes no open sub-issue. Reopen it, or choose another parent.",
            code="ended_parent",
            field="parentId",
        )


def count_in_parent(issue: Issue, change: int) -> None:
    if issue.parent_id:
        _add_sub_issues(issue.parent_id, change, change * issue.is_open)
    if issue.cost:
        Issue.objects.filter(pk__in=issue.path).update(cost=F("cost") + change * issue.cost)


@prepared_update
def _add_sub_issues(parent_id: UUID, total: int, still_open: int) -> Update:
    return Issue.with_chats.filter(pk=parent_id), plus(sub_issues=total, open_sub_issues=still_open)


def set_parent(actor: Actor, issue: Issue, parent: Issue | None) -> None:
    if parent:
        refuse_cycle(parent, [issue], "parentId")
        if issue.is_open:
            require_open_parent(parent)
    below, old_depth, old_parent_id = descendants(issue), len(issue.path), issue.parent_id
    path = path_under(actor, parent, height=len(below[-1].path) - old_depth if below else 0)
    count_in_parent(issue, -1)
    store(issue, parent=parent, path=path)
    count_in_parent(issue, +1)
    for each in below:
        store(each, path=path + each.path[old_depth:])
    summary = f"put {issue} under {parent}" if parent else f"made {issue} a top-level issue"
    record(actor, "issue.changed", summary, issue_id=issue.id)
    if old_parent_id and issue.is_open:
        notify_parent(actor, Issue.objects.get(pk=old_parent_id))


def set_place(actor: Actor, issue: Issue, goal: Goal, project: Project | None) -> None:
    """Move an issue to a goal and a project, with the sub-issues that shared its old ones."""
    if issue.plans_goal and goal.id != issue.goal_id:
        raise AgainstRule(f"{issue} plans its goal, so it stays with it.", field="goalId")
    old_goal_id, old_project_id = issue.goal_id, issue.project_id
    if project != issue.project and issue.has_unmerged_work:
        raise AgainstRule(f"{issue} has unmerged changes in {issue.project}.", field="projectId")
    summaries = _place_changes(issue, goal, project)
    for each in [issue, *descendants(issue)]:
        tally(each, issues=-1)
        follows_project = each.project_id == old_project_id and not each.has_unmerged_work
        follows_goal = each.goal_id == old_goal_id and not each.plans_goal
        store(
            each,
            goal_id=goal.id if follows_goal else each.goal_id,
            project_id=(project and project.id) if follows_project else each.project_id,
        )
        tally(each, issues=+1)
    for summary in summaries:
        record(actor, "issue.changed", summary, issue_id=issue.id)


def _place_changes(issue: Issue, goal: Goal, project: Project | None) -> list[str]:
    changes = []
    if project != issue.project:
        where = f"to the project {project}" if project else f"out of the project {issue.project}"
        changes.append(f"moved {issue} {where}")
    if goal != issue.goal:
        changes.append(f"changed the goal of {issue} from “{issue.goal}” to “{goal}”")
    return changes


def set_blockers(issue: Issue, blockers: Sequence[Issue]) -> None:
    if len(blockers) > limits.BLOCKERS:
        raise TooLarge(f"An issue has at most {limits.BLOCKERS} blockers.", field="blockedByIssueIds")
    refuse_cycle(issue, blockers, "blockedByIssueIds")
    issue.blockers.set(blockers)
    store(issue, open_blockers=issue.blockers.exclude(status__in=ENDED).count())


def set_labels(issue: Issue, names: Iterable[str]) -> None:
    issue.labels.set(_labels_named(issue.company_id, names))


def add_labels(issue: Issue, names: Iterable[str]) -> None:
    """For a new issue, which has none to compare them with."""
    for label in _labels_named(issue.company_id, names):
        insert(Issue.labels.through(issue_id=issue.id, label_id=label.id))


def _labels_named(company_id: UUID, names: Iterable[str]) -> list[Label]:
    wanted = {fold(name): clean_name(name, "labels") for name in names}
    if len(wanted) > limits.LABELS:
        raise TooLarge(f"An issue has at most {limits.LABELS} labels.", field="labels")
    return [
        next(iter(_label(company_id, handle)), None)
        or insert(Label(company_id=company_id, handle=handle, name=name))
        for handle, name in wanted.items()
    ]


@prepared
def _label(company_id: UUID, handle: str) -> QuerySet[Label]:
    return Label.objects.filter(company=company_id, handle=handle)
