"""An inbox item as a bot's message, and what its buttons and a reply to it do."""

from xml.sax.saxutils import escape

from django.utils.crypto import constant_time_compare, salted_hmac

from agents.actions.runs import retry
from agents.notifications.bots.base import TEXT_LENGTH, Button, Outgoing
from company.access.actor import Actor
from company.core.address import server_url
from company.core.errors import AgainstRule
from company.models import Channel
from company.templatetags.verbatim import exactly
from tasks.actions.approvals import decide
from tasks.actions.comments import add_comment
from tasks.actions.delivery import commit_to_accept
from tasks.actions.finishing import accept, request_changes
from tasks.actions.handover import answer_question
from tasks.models import Approval, InboxItem, Reason, Wait
from tasks.rules.notifications import detail, headline, is_question, path_of

_TOO_LONG = "…\n\nThe rest is on the board."


def message_for(item: InboxItem, channel: Channel) -> Outgoing:
    body, hint, labels, commit = detail(item), "", [], ""
    if approval := _approval_of(item):
        body, labels = _in_full(approval), ["Approve", "Reject"]
    elif is_question(item):
        hint = "Reply to this message to answer."
    elif item.reason == Reason.REVIEW:
        # Telegram keeps 64 bytes with a button.
        commit = commit_to_accept(item.issue)[:12] if item.issue else ""
        hint = f"{'Accepting merges its changes. ' if commit else ''}To ask for changes, reply with them."
        labels = ["Accept"]
    elif item.issue and item.issue.waits_for == Wait.RESCUE and item.reason == Reason.NEEDED:
        labels = ["Retry"]
    text, rest = split(f"{headline(item)}\n\n{body}".strip(), TEXT_LENGTH - 200)
    if rest:
        # Nobody approves what they were not shown.
        text, labels = text + _TOO_LONG, [label for label in labels if label != "Approve"]
    buttons = [Button(label, _signed(channel, item, label, commit)) for label in labels]
    return Outgoing(f"{text}\n\n{hint}".strip(), server_url() + path_of(item, channel.company), buttons)


def split(text: str, most: int = TEXT_LENGTH) -> tuple[str, str]:
    """As much as fits in one message, ending with a line if it can, and the rest."""
    size = 0
    for place, letter in enumerate(text):
        size += len(escape(letter).encode("utf-16-le")) // 2
        if size > most:
            end = line_end if (line_end := text.rfind("\n", 0, place)) > place // 2 else place
            return text[:end], text[end:].strip()
    return text, ""


def _approval_of(item: InboxItem) -> Approval | None:
    if item.reason != Reason.APPROVAL:
        return None
    return Approval.objects.filter(pk=str(item.key).removeprefix("approval:")).first()


def _in_full(approval: Approval) -> str:
    payload = approval.payload
    lines = [approval.title, payload.get("why", ""), *payload.get("steps", [])]
    if "host" in payload:
        lines.append(
            f"If you approve, commands can send {payload['host']} whatever they can read, from now on."
        )
    elif "tool" in payload:
        lines += [
            f"If you approve, {payload['tool']} runs once, with exactly this:",
            payload.get("arguments", {}),
        ]
    return "\n".join(exactly(line) for line in lines if line != "")


def _signed(channel: Channel, item: InboxItem, label: str, commit: str) -> str:
    """A client can send any value, and a restored backup gives an item's id to another item."""
    shown = f"{channel.id} {item.id} {item.created_at.timestamp()} {label} {commit}"
    signature = salted_hmac("pulseboard.button", shown, algorithm="sha256").hexdigest()[:24]
    return f"{label}:{item.id}:{commit}:{signature}"


def press(actor: Actor, channel: Channel, value: str) -> str:
    """Runs under the company's lock. Returns what to tell the person."""
    label, id, commit, *_ = [*value.split(":"), "", ""]
    item = actor.member.inbox.filter(pk=id).first() if id.isascii() and id.isdecimal() else None
    if not (item and item.issue and constant_time_compare(value, _signed(channel, item, label, commit))):
        raise AgainstRule("That button no longer works.")
    if approval := _approval_of(item):
        decide(actor, approval=approval, approved=label == "Approve")
        return f"{approval.get_status_display()}: {approval.title}"
    _require_open(item)
    if label == "Accept":
        accept(actor, issue=item.issue, commit=commit)
        return f"{item.issue} is accepted."
    retry(actor, issue=item.issue)
    return f"{item.issue} will be tried again."


def reply(actor: Actor, item: InboxItem, text: str) -> str:
    """Runs under the company's lock, for an item about an issue. Returns what to tell the person."""
    issue = item.issue
    assert issue
    if item.reason == Reason.APPROVAL:
        raise AgainstRule("A reply decides nothing here. Use a button, or the board.")
    if item.reason == Reason.REVIEW:
        _require_open(item)
        request_changes(actor, issue=issue, note=text)
        return f"{issue} has gone back with your note."
    if item.reason in (Reason.NEEDED, Reason.ESCALATED, Reason.REMINDER):
        _require_open(item)
        if is_question(item):
            answer_question(actor, issue=issue, body=text, question=item.text)
            return f"{issue} goes on with your answer."
    # A comment on a blocked issue would answer a question that this message did not show.
    if issue.waits_for == Wait.ANSWER and issue.waits_on_id == actor.member.id:
        raise AgainstRule(f"{issue} has an open question. Reply to the message that asks it.")
    add_comment(actor, issue=issue, body=text)
    return f"Your comment is on {issue}."


def _require_open(item: InboxItem) -> None:
    """Every move of its issue closes the item, so an open one still shows how things are."""
    if item.handled_at:
        raise AgainstRule(f"That has been dealt with, or {item.issue} has changed since. Nothing was done.")
