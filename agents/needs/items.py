"""The things that need a person, each with its reason and the ways to answer it."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any
from uuid import UUID

from django.db.models import OuterRef, QuerySet, Subquery, UUIDField

from agents.models import ModelProfile, Run
from agents.needs.query import Found, Part
from agents.runs.display import displayed
from agents.spend.shortfalls import shortfalls
from company.access.actor import Actor
from company.core.money import in_words
from company.models import Member
from tasks.actions.delivery import commits_to_accept
from tasks.models import Approval, InboxItem, Issue, Note, Wait
from tasks.queries import results_of


class Kind(StrEnum):
    MODEL = "model"
    BUDGET = "budget"
    APPROVAL = "approval"
    QUESTION = "question"
    STOPPED = "stopped"
    ESCALATION = "escalation"
    REVIEW = "review"
    ALERT = "alert"
    MENTION = "mention"
    ASSIGNED = "assigned"
    UNASSIGNED = "unassigned"
    NOTE = "note"


@dataclass(frozen=True)
class Need:
    kind: Kind
    #: Of the approval, model, note, inbox item or issue. The company's, for its budgets or a missing model.
    id: UUID | int
    #: What is asked, in a few words.
    title: str
    #: The question, the result to review, or the cause.
    reason: str
    #: None for a model or a budget.
    since: datetime | None = None
    issue: Issue | None = None
    #: What a page needs for its form.
    subject: Any = None

    @property
    def holds_work_up(self) -> bool:
        return self.kind not in (Kind.MENTION, Kind.ASSIGNED, Kind.UNASSIGNED, Kind.NOTE)


def describe(actor: Actor, found: list[Found]) -> list[Need]:
    """Takes a few queries for each part, however long the list is. A row that has gone is left out."""
    needs: dict[tuple[Part, UUID | int | None], Need] = {}
    for part in {each.part for each in found}:
        ids = [each.id or each.item_id for each in found if each.part == part]
        needs |= {(part, id): need for id, need in _DESCRIBERS[part](actor, ids).items()}
    return [need for each in found if (need := needs.get((each.part, each.id or each.item_id)))]


Described = dict[Any, Need]


def _issues(ids: Collection[UUID]) -> QuerySet[Issue]:
    return Issue.objects.filter(pk__in=ids).select_related("assignee", "assignee_role").defer("description")


def _waits(actor: Actor, ids: list[UUID]) -> Described:
    return {issue.id: _waiting(issue) for issue in _issues(ids)}


def _waiting(issue: Issue) -> Need:
    kind, title = (
        Kind.STOPPED,
        "Accepted, but not merged" if issue.waits_for == Wait.MERGE else "Work has stopped",
    )
    if issue.waits_for == Wait.ANSWER:
        kind = Kind.QUESTION
        title = f"{issue.assignee} asks" if issue.assignee and issue.assignee.is_agent else "Blocked"
    return Need(kind, issue.id, title, issue.wait_reason or "It is blocked.", issue.updated_at, issue)


def _reviews(actor: Actor, ids: list[UUID]) -> Described:
    results, issues = results_of(ids), list(_issues(ids))
    commits = commits_to_accept(issues)
    title, no_summary = "Ready for your review", "It came with no summary."
    return {
        issue.id: Need(
            Kind.REVIEW,
            issue.id,
            title,
            results.get(issue.id, no_summary),
            issue.updated_at,
            issue,
            commits.get(issue.id, ""),
        )
        for issue in issues
    }


def _assigned(actor: Actor, ids: list[UUID]) -> Described:
    why = "No agent works on it while it is yours."
    return {
        issue.id: Need(Kind.ASSIGNED, issue.id, "Assigned to you", why, issue.updated_at, issue)
        for issue in _issues(ids)
    }


def _unassigned(actor: Actor, ids: list[UUID]) -> Described:
    def why(issue: Issue) -> str:
        role = issue.assignee_role
        return f"No agent has the role {role}." if role else "Nobody starts on it until it is assigned."

    return {
        issue.id: Need(Kind.UNASSIGNED, issue.id, "Needs an assignee", why(issue), issue.updated_at, issue)
        for issue in _issues(ids)
    }


def _items(ids: list[int]) -> list[InboxItem]:
    items = InboxItem.objects.filter(pk__in=ids).select_related("issue__assignee", "comment__author")
    return list(items.defer("issue__description"))


def _notices(actor: Actor, ids: list[int]) -> Described:
    def need(item: InboxItem) -> Need:
        if comment := item.comment:
            title = f"{comment.author} mentioned you"
            return Need(Kind.MENTION, item.id, title, comment.body, item.created_at, item.issue)
        return Need(Kind.ALERT, item.id, "Alert", item.text, item.created_at, item.issue)

    return {item.id: need(item) for item in _items(ids)}


def _escalations(actor: Actor, ids: list[int]) -> Described:
    """The subject is the agent that last worked on the issue, if the issue is now this person's."""
    runs = Run.objects.filter(issue=OuterRef("issue"), kind=Run.Kind.WORK, agent__member__is_active=True)
    last_worker = Subquery(runs.order_by("-created_at").values("agent")[:1], output_field=UUIDField())
    worker_ids = dict(InboxItem.objects.filter(pk__in=ids).values_list("id", last_worker))
    workers = Member.objects.in_bulk(set(worker_ids.values()))

    def need(item: InboxItem) -> Need:
        issue = item.issue
        assert issue
        if issue.waits_for == Wait.ANSWER:
            # Somebody else was asked, and has not answered.
            return _waiting(issue)
        worker = workers.get(worker_ids.get(item.id)) if issue.assignee_id == actor.member.id else None
        return Need(Kind.ESCALATION, item.id, "Escalated to you", item.text, item.created_at, issue, worker)

    return {item.id: need(item) for item in _items(ids)}


def _approvals(actor: Actor, ids: list[UUID]) -> Described:
    return {
        each.id: Need(Kind.APPROVAL, each.id, "Needs approval", each.title, each.created_at, each.issue, each)
        for each in Approval.objects.filter(pk__in=ids).select_related("issue", "requester")
    }


def _notes(actor: Actor, ids: list[UUID]) -> Described:
    notes = Note.objects.filter(pk__in=ids).select_related("author", "issue").defer("issue__description")
    return {
        note.id: Need(
            Kind.NOTE, note.id, f"{note.author} proposes a note", note.text, note.created_at, note.issue
        )
        for note in notes
    }


def _deferred(actor: Actor, ids: list[UUID]) -> Described:
    def need(run: Run) -> Need:
        why = displayed(actor, run.reason)
        return Need(Kind.STOPPED, run.issue_id, f"{run.agent} is failing", why, run.created_at, run.issue)

    runs = Run.objects.filter(pk__in=ids).select_related("agent__member", "issue__assignee")
    return {run.id: need(run) for run in runs}


def _models(actor: Actor, ids: list[UUID]) -> Described:
    def need(model: ModelProfile) -> Need:
        title = f"{model} {'cannot be used' if model.incident else 'keeps failing'}"
        why = displayed(actor, model.incident or model.last_failure or "Its calls fail.")
        return Need(Kind.MODEL, model.id, title, why, subject=model)

    return {model.id: need(model) for model in ModelProfile.objects.filter(pk__in=ids)}


def _no_model(actor: Actor, ids: list[UUID]) -> Described:
    why = "An agent has work, and no model to do it with."
    return {id: Need(Kind.MODEL, id, "Agents are waiting for a model", why) for id in ids}


def _budgets(actor: Actor, ids: list[UUID]) -> Described:
    short = shortfalls(actor.company)
    why = " ".join(
        f"{in_words(each.budget.spent)} of {in_words(each.budget.limit)} is spent under {each.budget}."
        for each in short
        if not each.is_next
    )
    return {id: Need(Kind.BUDGET, id, "Budgets hold work back", why, subject=short) for id in ids}


_DESCRIBERS: dict[Part, Callable[[Actor, list[Any]], Described]] = {
    Part.NO_MODEL: _no_model,
    Part.MODEL: _models,
    Part.BUDGET: _budgets,
    Part.APPROVAL: _approvals,
    Part.WAIT: _waits,
    Part.ESCALATION: _escalations,
    Part.DEFERRED: _deferred,
    Part.REVIEW: _reviews,
    Part.NOTICE: _notices,
    Part.ASSIGNED: _assigned,
    Part.UNASSIGNED: _unassigned,
    Part.NOTE: _notes,
}
