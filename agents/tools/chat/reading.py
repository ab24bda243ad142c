"""What an agent looks up for the person it chats with. Each answer is bounded, whatever the board's size."""

from datetime import date, timedelta
from typing import Annotated, Literal

from django.db.models import Q, Sum
from django.utils import timezone
from pydantic import Field

from agents.models import Run
from agents.needs.digest import digest_for
from agents.needs.wording import digest_text
from agents.prompt.context import Context
from agents.prompt.wording import chat_text, mark_if_outside
from agents.runs.chat import messages_in
from agents.runs.display import displayed
from agents.spend.reports import Breakdown, month_report
from agents.tools.base import Effect, chat_tool
from agents.tools.board import project_named
from company.access.actor import Actor
from company.access.queries import budgets_of, member_or_role_named
from company.core.errors import Malformed
from company.core.money import in_words
from company.core.text import shorten
from company.models import Budget, Member
from company.models.budget import this_month
from tasks.models import ENDED, Issue, Status, Tally
from tasks.pages.goals import goals_of
from tasks.pages.progress import progress_by
from tasks.queries import PICKING_ORDER, get_issue, issues_of
from tasks.rules.next_move import RELATED, NextMove, next_moves

ROWS = 30
StatusName = Literal["open", "backlog", "todo", "in_progress", "in_review", "blocked", "done", "cancelled"]
Offset = Annotated[int, Field(ge=0, le=10**6)]


def _person(context: Context) -> Actor:
    return Actor(context.actor.initiator)


def _words(status: str) -> str:
    """As the board has it, since the model repeats to a person what it has read."""
    return Status(status).label.lower()


@chat_tool(Effect.READ)
def overview(context: Context, hours: Annotated[int, Field(ge=1, le=8760)] = 24) -> str:
    """What ended in the last hours, what needs this person, what is stuck and why, and what it all cost."""
    text = digest_text(digest_for(_person(context), timezone.now() - timedelta(hours=hours)))
    tallies = Tally.objects.filter(company=context.actor.company_id).values_list("status")
    counts = ", ".join(
        f"{count} {_words(status)}" for status, count in tallies.annotate(Sum("issues")) if count
    )
    # Titles and reasons may quote what came through intake.
    context.screen(text)
    return f"{text}\n\nAll issues on the board: {counts or 'none'}."


@chat_tool(Effect.READ)
def list_issues(
    context: Context,
    status: StatusName = "open",
    assignee: str = "",
    project: str = "",
    costliest: bool = False,
    offset: Offset = 0,
) -> str:
    """List issues, each with its cost and what it waits for: the most pressing or the latest ended first."""
    actor, underway = context.actor, [each for each in Status if each not in (*ENDED, Status.BACKLOG)]
    issues = issues_of(actor).filter(status__in=underway if status == "open" else [status])
    if assignee:
        named = member_or_role_named(actor, assignee, "assignee")
        is_member = isinstance(named, Member)
        issues = issues.filter(
            Q(assignee=named) if is_member else Q(assignee_role=named) | Q(assignee__role=named)
        )
    if project:
        issues = issues.filter(project=project_named(actor, project, None))
    order = ("-cost", "number") if costliest else ("-ended_at",) if status in ENDED else PICKING_ORDER
    ids = list(issues.order_by(*order).values_list("id", flat=True)[offset : offset + ROWS])
    rows = Issue.objects.select_related(*RELATED).defer("description").in_bulk(ids)
    moves = next_moves(list(rows.values()), actor.company)
    return _page([_issue_line(context, rows[id], moves[id]) for id in ids], offset, issues.count())


def _issue_line(context: Context, issue: Issue, move: NextMove | None) -> str:
    facts = [
        _words(issue.status),
        issue.get_priority_display().lower(),
        issue.assignee or issue.assignee_role,
    ]
    known = ", ".join(map(str, filter(None, facts)))
    line = f"{issue} {shorten(issue.title, 100)} [{known}] {in_words(issue.cost)}"
    state = f"ended {issue.ended_at:%Y-%m-%d %H:%M}" if issue.ended_at else move.words if move else ""
    why = shorten(" ".join(issue.wait_reason.split()), 160)
    return mark_if_outside(context, issue, ". ".join(filter(None, [line, state, why])))


@chat_tool(Effect.READ)
def list_goals(context: Context, offset: Offset = 0) -> str:
    """List the goals, active ones first, each with its progress and cost."""
    goals, progress = goals_of(context.actor), progress_by(context.actor, "goal")
    shown = list(goals.defer("description")[offset : offset + ROWS])
    plans = dict(Issue.objects.filter(goal__in=shown, plans_goal=True).values_list("goal", "identifier"))
    lines = [
        f"{plans.get(goal.id, 'Standing goal:')} {goal.title} [{goal.status}] "
        f"{each.done} of {each.total} issues done, {in_words(each.cost)}"
        for goal, each in ((goal, progress[goal.id]) for goal in shown)
    ]
    return _page(lines, offset, goals.count())


@chat_tool(Effect.READ)
def list_runs(context: Context, issue: str = "", agent: str = "", failed: bool = False) -> str:
    """The latest runs, of an issue or an agent if named: how each ended and why, and its cost."""
    actor = context.actor
    runs = Run.objects.filter(company=actor.company_id).exclude(kind=Run.Kind.CHAT)
    if issue:
        runs = runs.filter(issue=get_issue(actor, issue))
    if agent:
        named = member_or_role_named(actor, agent, "agent")
        runs = runs.filter(Q(agent=named.pk) if isinstance(named, Member) else Q(agent__member__role=named))
    if failed:
        runs = runs.filter(status=Run.Status.FAILED)
    latest = runs.select_related("agent__member", "issue").defer("issue__description").order_by("-created_at")
    lines = [
        f"{run.created_at:%Y-%m-%d %H:%M} {run}, {run.kind}: {run.status} {run.outcome}, "
        f"{run.model_calls} calls, {in_words(run.cost)}. {shorten(run.reason, 200)}".strip()
        for run in latest[:ROWS]
    ]
    return displayed(_person(context), "\n".join(lines)) or "None."


@chat_tool(Effect.READ)
def read_costs(context: Context, month: str = "") -> str:
    """A month's spend by day, agent, project and model, against the budgets. month is as in 2027-03."""
    company = context.actor.company
    try:
        first = date.fromisoformat(f"{month}-01") if month else this_month()
    except ValueError:
        raise Malformed("month is written as in 2027-03.") from None
    report = month_report(company, first)
    subjects = [company.id, *(share.key for share in report.by_agent.shares + report.by_project.shares)]
    budgets = {budget.id: budget for budget in budgets_of(subjects)}

    def against(budget: Budget | None) -> str:
        return f" of {in_words(budget.limit)}" if budget and first == this_month() else ""

    def shares(part: Breakdown) -> str:
        named = [(budgets.get(share.key), share) for share in part.shares]
        each = [
            f"{it.name if it else share.key or 'none'} {in_words(share.amount)}{against(it)}"
            for it, share in named
        ]
        return ", ".join(each + [f"others {in_words(part.rest)}"] * bool(part.rest))

    days = ", ".join(f"{day:%b %d} {in_words(amount)}" for day, amount in report.days.items() if amount)
    return (
        f"{first:%B %Y}: {in_words(report.total)}{against(budgets[company.id])}.\nBy day (UTC): {days}\n"
        f"By agent: {shares(report.by_agent)}\nBy project: {shares(report.by_project)}\n"
        f"By model: {shares(report.by_model)}"
    )


@chat_tool(Effect.READ)
def read_chat(context: Context, before: Offset) -> str:
    """Read the ten lines of this chat before a given number, newest first."""
    earlier = messages_in(context.issue.id).filter(number__lt=before).select_related("author")
    return "\n\n".join(map(chat_text, earlier.reverse()[:10]))


def _page(lines: list[str], offset: int, total: int) -> str:
    end = offset + len(lines)
    return "\n".join([*lines, f"[{total} in all.{f' Go on with offset={end}.' * (end < total)}]"])
