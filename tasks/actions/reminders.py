"""A question that a person leaves unanswered is raised once more, and then goes to the owners."""

from company.access.actor import Actor
from company.access.queries import owners
from company.actions.sweeps import sweep
from company.core.sleep import overdue_at
from company.db.rows import store
from tasks.actions.inbox import notify, notify_all
from tasks.models import InboxItem, Reason, Wait
from tasks.rules import limits


def raise_unanswered() -> None:
    due = InboxItem.objects.filter(remind_at__lte=overdue_at(limits.REMIND_AFTER))
    sweep("raise an unanswered question", due.select_related("issue"), _raise, most=200)


def _raise(item: InboxItem) -> None:
    store(item, remind_at=None)
    if not _is_unanswered(item):
        return
    if item.reason == Reason.REMINDER:
        others = owners(item.company_id).exclude(pk=item.member_id)
        notify_all(others, Reason.ESCALATED, item.issue, text=item.text, key=f"unanswered:{item.id}")
    else:
        notify(Actor.system(item.company_id), item.member_id, Reason.REMINDER, item.issue, text=item.text)


def _is_unanswered(item: InboxItem) -> bool:
    """Marking it as read is no answer. If the same was asked again, the later item has the reminder."""
    issue = item.issue
    later = InboxItem.objects.filter(
        member=item.member_id, id__gt=item.id, issue=issue, remind_at__isnull=False
    )
    waits = issue and (issue.waits_for, issue.waits_on_id, issue.wait_reason)
    return waits == (Wait.ANSWER, item.member_id, item.text) and not later.exists()
