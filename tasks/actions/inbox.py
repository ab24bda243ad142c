"""Notifications and alerts for members."""

from collections.abc import Iterable
from datetime import datetime
from functools import lru_cache
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone

from company.access.actor import Actor
from company.access.queries import owners
from company.actions.alerts import queue_alert
from company.actions.waking import wake
from company.db.prepared import Update, prepared, prepared_update
from company.db.rows import append, insert, load
from company.models import Channel, Member
from company.models.lock import company_transaction
from tasks.models import Comment, InboxItem, Issue, Reason
from tasks.queries import open_items
from tasks.rules import limits
from tasks.rules.notifications import as_line, is_question, topic_of


def notify(
    actor: Actor,
    member_id: UUID,
    reason: Reason,
    issue: Issue | None,
    *,
    text: str = "",
    comment: Comment | None = None,
    key: str | None = None,
    tells_company: bool = True,
) -> None:
    """Put an item in an inbox, and wake its agent or tell its person. Nobody is told of their own action."""
    # What an agent does in a chat is news to its other runs.
    if member_id == actor.member.id and not actor.on_behalf_of:
        return
    item = InboxItem(
        company_id=actor.company_id,
        member_id=member_id,
        sender=actor.member,
        reason=reason,
        issue=issue,
        comment=comment,
        text=text,
        key=key,
    )
    if _is_person(member_id):
        _tell_person(actor, item, tells_company and not (issue and issue.is_chat))
    else:
        append(item)
        wake(member_id)


def _tell_person(actor: Actor, item: InboxItem, tells_company: bool) -> None:
    issue = item.issue
    if issue and not item.comment and item.reason != Reason.ALERT:
        _supersede_comment(item.member_id, issue.id, actor.member.id, issue.comment_count, item.created_at)
    if issue and is_question(item) and issue.waits_on_id == item.member_id:
        item.remind_at = item.created_at + limits.REMIND_AFTER
    topic = topic_of(item)
    channels = _channels(actor.company_id, item.member_id, tells_company)
    if chosen := [channel for channel in channels if topic in channel.topics]:
        queue_alert(chosen, as_line(item, actor.company), item_id=insert(item).id)
    else:
        append(item)


@lru_cache(16_384)
def _is_person(member_id: UUID) -> bool:
    """A member's kind never changes."""
    return load(Member, member_id).is_person


@prepared_update
def _supersede_comment(
    member_id: UUID, issue_id: UUID, author_id: UUID, number: int, now: datetime
) -> Update:
    """A question or a result that names its person is told once, and not as a comment too."""
    latest = Comment.objects.filter(issue=issue_id, number=number, author=author_id)
    return open_items(member_id).filter(issue=issue_id, comment__in=latest), {"handled_at": now}


@prepared
def _channels(company_id: UUID, member_id: UUID, also_the_companys: bool) -> QuerySet[Channel]:
    whose = Q(member=member_id) | Q(member=None) if also_the_companys else Q(member=member_id)
    return Channel.objects.filter(whose, company=company_id).only("topics", "bot")


def notify_all(people: Iterable[Member], reason: Reason, issue: Issue | None, *, text: str, key: str) -> None:
    """Tell several people one thing. The company's channels get it once."""
    for place, person in enumerate(people):
        system = Actor.system(person.company_id)
        notify(system, person.id, reason, issue, text=text, key=key, tells_company=place == 0)


def alert(
    company_id: UUID, text: str, *, key: str, issue: Issue | None = None, people: Iterable[Member] = ()
) -> None:
    """Tell these people, or else the owners, and the alert channels. The same key is told only once."""
    with company_transaction(company_id):
        if not InboxItem.objects.filter(key=key).exists():
            about = None if issue and issue.is_chat else issue
            notify_all(people or owners(company_id), Reason.ALERT, about, text=text, key=key)


def dismiss(actor: Actor, *, item_ids: Iterable[int] | None = None, issue: Issue | None = None) -> None:
    """Mark some of the actor's own items as read, or all of them. Viewers may too."""
    items = open_items(actor.member)
    if item_ids is not None:
        items = items.filter(pk__in=item_ids)
    if issue:
        items = items.filter(issue=issue)
    with company_transaction(actor.company_id):
        actor.require_allowed()
        items.update(handled_at=timezone.now())
