from typing import Any
from uuid import UUID

from django.db.models import Max, QuerySet
from django.utils import timezone

from company.access.actor import Actor, action
from company.access.queries import colleagues
from company.access.vault import redact
from company.actions.activity import record
from company.core.errors import AgainstRule
from company.core.text import clean_text
from company.db.prepared import prepared
from company.db.rows import insert, store
from company.models import Member
from tasks.actions.inbox import alert, notify
from tasks.actions.moves import RESET_COUNTERS, move
from tasks.models import WORKABLE, Comment, InboxItem, Issue, Reason, Status, Wait
from tasks.queries import open_items
from tasks.rules import limits
from tasks.text.attachments import with_addresses
from tasks.text.markdown import mentioned, plain


@action(does="comment")
def add_comment(actor: Actor, *, issue: Issue, body: str) -> Comment:
    """Comment, and wake the assignee and everyone mentioned."""
    recipients = audience(actor, issue, body)
    comment = _write(actor, issue, body, recipients, field="body")
    if answers_block(actor, issue, body):
        move(actor, issue, Status.TODO, reason=Reason.UNBLOCKED)
    return comment


@action
def reply_to_item(actor: Actor, *, item_id: int, body: str) -> Comment:
    """Comment in answer to one of the person's open items, so that whoever sent it hears, once."""
    item = open_items(actor.member).filter(pk=item_id).select_related("issue", "sender").first()
    if item is None or item.issue is None:
        raise AgainstRule("That has been dealt with already.", code="already_answered")
    store(item, handled_at=timezone.now())
    recipients = audience(actor, item.issue, body)
    if item.sender.is_active and item.sender.kind != Member.Kind.SYSTEM:
        recipients[item.sender_id] = Reason.REPLY if item.sender.is_person else Reason.MENTION
    return _write(actor, item.issue, body, recipients, field="body")


def add_move_comment(
    actor: Actor, issue: Issue, body: str, *, field: str, is_result: bool = False
) -> Comment:
    """The comment on a status change. The move notifies whoever is next, so this wakes only by mention."""
    return _write(actor, issue, body, _mentions(actor, body), field=field, is_result=is_result)


def add_move_comment_if_any(actor: Actor, issue: Issue, body: str, *, field: str = "comment") -> None:
    if body:
        add_move_comment(actor, issue, body, field=field)


def audience(actor: Actor, issue: Issue, body: str) -> dict[UUID, Reason]:
    """Whom this comment would reach, and why."""
    if issue.assignee_id and issue.assignee_id != actor.initiator.id and not _is_aside(actor, issue):
        return {issue.assignee_id: Reason.COMMENT} | _mentions(actor, body)
    return _mentions(actor, body)


def _is_aside(actor: Actor, issue: Issue) -> bool:
    """Whether this is a reply run's comment that the assigned agent did not ask for and cannot act on."""
    if (
        actor.issue_id != issue.id
        or issue.status in WORKABLE
        or not (issue.assignee and issue.assignee.is_agent)
    ):
        return False
    asked = open_items(actor.member).filter(issue=issue, sender=issue.assignee_id, reason=Reason.MENTION)
    return not asked.exists()


def _mentions(actor: Actor, body: str) -> dict[UUID, Reason]:
    if actor.member.kind == Member.Kind.SYSTEM or ("@" not in body and "＠" not in body):
        return {}
    named = mentioned(clean_text("body", body), frozenset(member_handles(actor.company_id)))
    ids = dict(_ids_by_handle(actor.company_id, named)) if named else {}
    return {id: Reason.MENTION for id in map(ids.get, named) if id and id != actor.member.id}


@prepared
def member_handles(company_id: UUID) -> QuerySet[Member, str]:
    """Without the ids, which are slow to load for a large team."""
    return colleagues(company_id).values_list("handle", flat=True)


@prepared
def _ids_by_handle(company_id: UUID, handles: list[str]) -> QuerySet[Member, tuple[str, UUID]]:
    return colleagues(company_id).filter(handle__in=handles).values_list("handle", "id")


def _write(
    actor: Actor,
    issue: Issue,
    body: str,
    recipients: dict[UUID, Reason],
    *,
    field: str,
    is_result: bool = False,
) -> Comment:
    body = redact(actor.company, clean_text(field, body, required=True))
    comment = insert(
        Comment(
            company_id=actor.company_id,
            issue=issue,
            number=issue.comment_count + 1,
            author=actor.member,
            body=with_addresses(issue, body) if actor.is_agent else body,
            is_result=is_result,
            run_id=actor.run_id,
        )
    )
    counters = RESET_COUNTERS if actor.initiator.is_person else {}
    store(issue, comment_count=comment.number, updated_at=timezone.now(), **counters)
    record(actor, "comment.added", f"commented on {issue}", issue_id=issue.id, comment=comment.id)
    silenced = _count_turn(issue, recipients) if actor.is_agent and recipients else set()
    answered = _answered_people(actor, issue, comment) if actor.is_agent else {}
    for member_id, reason in (recipients | answered).items():
        if member_id not in silenced:
            notify(actor, member_id, reason, issue, comment=comment)
    return comment


def _answered_people(actor: Actor, issue: Issue, comment: Comment) -> dict[UUID, Reason]:
    """The people whose comments the agent has before it."""
    asked = _comments_from_people(actor.member.id, issue.id, actor.run_id)
    if asked and actor.run_id is None:
        # Outside a run nothing marks an item as handled, so only the agent's next comment answers it.
        earlier = issue.comments.filter(author=actor.member, number__lt=comment.number)
        last = earlier.aggregate(last=Max("number"))["last"] or 0
        asked = [(person_id, number) for person_id, number in asked if number > last]
    return {person_id: Reason.REPLY for person_id, _ in asked}


@prepared
def _comments_from_people(agent_id: UUID, issue_id: UUID, run_id: UUID | None) -> QuerySet[InboxItem, Any]:
    items = open_items(agent_id).filter(issue=issue_id, shown_to=run_id, comment__isnull=False)
    return items.filter(sender__kind=Member.Kind.PERSON).values_list("sender", "comment__number")


def _count_turn(issue: Issue, recipients: dict[UUID, Reason]) -> set[UUID]:
    """Count a comment that wakes agents. Past the limit, returns the agents that it must not wake."""
    agents = set(
        Member.objects.filter(pk__in=recipients, kind=Member.Kind.AGENT).values_list("id", flat=True)
    )
    if agents:
        store(issue, agent_turns=issue.agent_turns + 1)
    if agents and issue.agent_turns == limits.AGENT_TURNS + 1:
        text = (
            f"Agents have woken each other {limits.AGENT_TURNS} times on {issue}, so their comments there "
            "wake no agent until a person writes."
        )
        key = f"turns:{issue.id}:{issue.comment_count}"
        alert(issue.company_id, text, key=key, issue=issue, people=[issue.sponsor])
    return agents if issue.agent_turns > limits.AGENT_TURNS else set()


def is_asked(actor: Actor, issue: Issue) -> bool:
    """Whether the issue's assignee waits for this person's answer."""
    waits = issue.waits_for == Wait.ANSWER and issue.waits_on_id == actor.member.id
    return actor.is_person and waits and issue.assignee_id not in (None, actor.member.id)


def answers_block(actor: Actor, issue: Issue, body: str) -> bool:
    """A comment that opens with a mention, and never names the assignee, is meant for somebody else."""
    if not is_asked(actor, issue):
        return False
    named = _mentions(actor, body)
    return not (named and plain(body).startswith(("@", "＠"))) or issue.assignee_id in named
