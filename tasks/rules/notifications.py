"""What a person is told of an inbox item outside the board, and under which topic."""

from company.core.address import server_url
from company.core.text import one_line
from company.models import Company, Topic
from tasks.models import InboxItem, Reason, Wait
from tasks.queries import results_of

_TOPICS: dict[str, Topic] = {
    Reason.REVIEW: Topic.REVIEWS,
    Reason.APPROVAL: Topic.APPROVALS,
    **dict.fromkeys((Reason.NEEDED, Reason.ESCALATED, Reason.ALERT), Topic.ALERTS),
    **dict.fromkeys((Reason.ENDED, Reason.REPLY, Reason.DECIDED), Topic.RESULTS),
    **dict.fromkeys((Reason.MENTION, Reason.COMMENT, Reason.STALLED), Topic.MENTIONS),
}


def is_question(item: InboxItem) -> bool:
    """For an item that its issue has not moved past."""
    asks = item.reason in (Reason.NEEDED, Reason.ESCALATED, Reason.REMINDER)
    return asks and item.issue is not None and item.issue.waits_for == Wait.ANSWER


def topic_of(item: InboxItem) -> Topic:
    return Topic.QUESTIONS if is_question(item) else _TOPICS.get(item.reason, Topic.ASSIGNMENTS)


def headline(item: InboxItem) -> str:
    """It names its person, since a company's channel has many readers."""
    issue, person = item.issue, item.member
    if issue is None:
        return "Alert"
    if issue.is_chat:
        return f"{item.sender} {'answered' if item.reason == Reason.REPLY else 'needs you'} in your chat"
    named = f"{issue} “{one_line(issue.title, 80)}”"
    if is_question(item):
        still = "" if item.reason == Reason.NEEDED else " still"
        return f"{named} is{still} waiting for an answer from {issue.waits_on}"
    headlines: dict[str, str] = {
        Reason.NEEDED: f"{named} needs {person}",
        Reason.ESCALATED: f"{named} was escalated to {person}",
        Reason.REVIEW: f"{named} needs a review from {person}",
        Reason.APPROVAL: f"{named} is waiting for approval",
        Reason.ALERT: named,
        Reason.ENDED: f"{named} is {issue.get_status_display().lower()}",
        Reason.REPLY: f"{item.sender} answered on {named}",
        Reason.MENTION: f"{item.sender} mentioned you on {named}",
        Reason.COMMENT: f"{item.sender} commented on {named}",
    }
    return headlines.get(item.reason, f"{named}: {item.get_reason_display().lower()}")


def detail(item: InboxItem) -> str:
    if item.comment:
        return item.comment.body
    if item.issue_id and item.reason == Reason.REVIEW:
        return results_of([item.issue_id]).get(item.issue_id, item.text)
    return item.text


def path_of(item: InboxItem, company: Company) -> str:
    is_on_issue = item.issue is not None and item.reason != Reason.ALERT
    return item.issue.get_absolute_url() if item.issue and is_on_issue else f"/{company.issue_prefix}/inbox"


def as_line(item: InboxItem, company: Company) -> str:
    """On one line, so that no text can pass for another alert."""
    words = [headline(item) if item.issue else "", one_line(detail(item), 300)]
    return f"{': '.join(filter(None, words))} {server_url()}{path_of(item, company)}"
