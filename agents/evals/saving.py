"""A past run as a case: the board that it found, what the model and the tools answered, and how it ended."""

import re
from typing import Any

import orjson

from agents.evals.case import OWNER, PREFIX, Case
from agents.evals.variants import role_spec
from agents.guardrails.outside import from_frame
from agents.guardrails.personal import masked
from agents.models import Run, Step
from agents.runs.transcript import parse_arguments
from agents.runtimes.builtin.tool_use import SKIPPED_AFTER_ERROR
from agents.tools.base import Effect
from agents.tools.toolbox import all_tools
from company.access.vault import redact
from company.actions.roles import built_in_roles
from company.actions.versions import text_of
from company.core.errors import AgainstRule
from company.core.text import fold
from company.models import Activity, Member
from tasks.models import Approval, Issue, Priority, Reason

MOST_ISSUES, MOST_COMMENTS = 60, 30
_EVENTS = {"accept": "review", "request_changes": "review", "unblock": "blocked"}
_WAKE_EVENTS: dict[str, str] = {Reason.REVIEW: "review", Reason.NEEDED: "blocked"}


def case_of(run: Run) -> Case:
    if run.is_chat:
        raise AgainstRule("A case is a run on an issue, and this run answered a chat.")
    steps = list(run.steps.order_by("number"))
    if any(step.kind == Step.Kind.BRIEFING and not step.data for step in steps):
        raise AgainstRule("The contents of this run's steps have been deleted, so it cannot be saved.")
    if not run.finished_at:
        raise AgainstRule("This run has not ended yet.")
    tools = [step for step in steps if step.kind == Step.Kind.TOOL]
    member, issues = run.agent.member, _board_of(run, tools)
    made = Activity.objects.filter(company=run.company_id, run_id=run.id, verb="issue.created")
    children = list(Issue.objects.filter(pk__in=made.values("issue_id")).order_by("number"))
    team = _team_of(run)
    answers = set(run.issue.approvals.filter(key__startswith=str(run.id)).values_list("status", flat=True))
    fields = {
        "name": f"run-{run.id.hex[:8]}",
        "about": f"Saved from a run of {member} on {run.created_at:%Y-%m-%d}.",
        "agent": _colleague(member, run) | {"instructions": text_of(run.agent, run.agent_version)},
        "roles": {
            each.role.slug: role_spec(each.role).model_dump()
            for each in [member, *team]
            if each.role and each.role.slug not in built_in_roles()
        },
        "team": [_colleague(each, run) for each in team],
        "board": [_card(issue, run, issues) for issue in issues],
        "event": _event(run),
        "approves": Approval.Status.APPROVED in answers if answers else None,
        "recordings": [_recording(step) for step in tools if _reaches_beyond_board(step)],
        "checks": {
            "ends_with": [run.outcome] if run.status == Run.Status.SUCCEEDED else ["finish"],
            "uses": sorted({step.name for step in tools if step.state == Step.State.OK} - {run.outcome}),
        },
        "replies": [_recorded_answer(step) for step in steps if step.kind == Step.Kind.MODEL],
    }
    text = _renumbered(orjson.dumps(fields).decode(), run, [*issues, *children])
    return Case.model_validate(masked(orjson.loads(redact(run.company, text))))


def _board_of(run: Run, tools: list[Step]) -> list[Issue]:
    """The issue, those above and below it, and those that its tool calls name. Parents come first."""
    named = set(_identifiers(run).findall(orjson.dumps([step.data["arguments"] for step in tools]).decode()))
    earlier = Issue.objects.filter(company=run.company_id, created_at__lte=run.created_at).order_by("number")
    others = [*earlier.filter(identifier__in=named), *earlier.filter(parent=run.issue)[:MOST_ISSUES]]
    issues = {*run.issue.ancestors(), run.issue, *others[:MOST_ISSUES]}
    return sorted(issues, key=lambda issue: (len(issue.path), issue.number))


def _team_of(run: Run) -> list[Member]:
    """The colleagues who had joined by then, one to a name."""
    members = Member.objects.filter(company=run.company_id, created_at__lte=run.created_at)
    members = members.exclude(kind=Member.Kind.SYSTEM).exclude(
        handle__in=[fold(OWNER), run.agent.member.handle]
    )
    return list({each.handle: each for each in members.order_by("is_active", "created_at")}.values())


def _colleague(member: Member, run: Run) -> dict[str, str]:
    if not member.role:
        return {"name": member.name}
    return {"name": member.name, "role": member.role.slug, "manager": _name_then(member.manager, run)}


def _card(issue: Issue, run: Run, board: list[Issue]) -> dict[str, Any]:
    comments = issue.comments.filter(created_at__lte=run.created_at).select_related("author")
    documents = issue.documents.filter(created_at__lte=run.created_at).order_by("version")
    later = Activity.objects.filter(issue_id=issue.id, verb="issue.moved", created_at__gt=run.created_at)
    moved = later.order_by("id").values_list("details", flat=True).first()
    return {
        "title": issue.title,
        "description": issue.description,
        "status": moved["was"] if moved else issue.status,
        "priority": Priority(issue.priority).name,
        "assignee": _name_then(issue.assignee, run),
        "reviewer": _name_then(issue.reviewer, run),
        "parent": str(issue.parent) if issue.parent in board else "",
        "source": issue.source,
        "comments": [
            {"by": comment.author.name, "body": comment.body}
            for comment in reversed(comments.order_by("-number")[:MOST_COMMENTS])
        ],
        "documents": dict(documents.values_list("title", "content")),
    }


def _name_then(member: Member | None, run: Run) -> str:
    return member.name if member and member.created_at <= run.created_at else ""


def _event(run: Run) -> dict[str, str]:
    if run.kind == Run.Kind.WORK:
        return {"kind": "assigned", "issue": run.issue.identifier}
    kind = _EVENTS.get(run.outcome) or _WAKE_EVENTS.get(run.wake_reason, "comment")
    return {"kind": kind, "issue": run.issue.identifier, "text": "" if kind == "review" else "See above."}


def _reaches_beyond_board(step: Step) -> bool:
    """Whether the saved board could not give this result again."""
    tool = all_tools().get(step.name)
    if tool and tool.effect == Effect.BOARD:
        # Such as a finish that a project's check turned down.
        was_refused = step.state == Step.State.ERROR and SKIPPED_AFTER_ERROR not in step.text
        return tool.name == "finish" and was_refused
    return step.name not in ("read_issue", "read_document")


def _recording(step: Step) -> dict[str, Any]:
    failed = step.state != Step.State.OK
    source, text = from_frame(step.data.get("whole", step.text))
    return {
        "tool": step.name,
        "arguments": step.data["arguments"] or {},
        "text": text.removeprefix("Error: ") if failed else text,
        "source": source,
        "error": failed,
    }


def _recorded_answer(step: Step) -> str | list[dict[str, Any]]:
    calls = [call["function"] for call in step.data.get("tool_calls", [])]
    parsed = [(call.get("name", ""), call.get("arguments", "")) for call in calls]
    return [{name: parse_arguments(text) or text} for name, text in parsed] or step.text


def _identifiers(run: Run) -> re.Pattern[str]:
    return re.compile(rf"(?<![A-Z]){run.company.issue_prefix}-\d+\b")


def _renumbered(text: str, run: Run, issues: list[Issue]) -> str:
    new = {issue.identifier: f"{PREFIX}-{place}" for place, issue in enumerate(issues, 1)}
    return _identifiers(run).sub(lambda found: new.get(found[0], found[0]), text)
