"""The lines of a chat. The writes here run under the company's lock."""

from datetime import timedelta
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from agents.models import ChatMessage, Run
from company.access.actor import Actor
from company.access.vault import redact
from company.actions.alerts import queue_alert
from company.core.text import one_line, storable
from company.db.rows import insert
from company.models import Channel, Member
from tasks.models import InboxItem, Issue, Reason, Wait
from tasks.queries import open_items

Kind = ChatMessage.Kind
#: A shorter wait is not explained, since it looks like the model thinking.
NOTICEABLE = timedelta(seconds=10)
_THEN: dict[str, str] = {
    Wait.BUDGET: "It answers once an owner has raised that budget.",
    Wait.MODEL: "It answers once an owner has fixed its model.",
    Wait.RETRY: "It will try again by itself, or at once if you write again.",
}


def messages_in(chat_id: UUID) -> QuerySet[ChatMessage]:
    return ChatMessage.objects.filter(issue=chat_id).order_by("number")


def append(chat: Issue, author: Member, body: str, **fields: object) -> ChatMessage:
    last = messages_in(chat.id).values_list("number", flat=True).last() or 0
    body = redact(author.company, storable(body))
    return insert(
        ChatMessage(
            company_id=chat.company_id, issue=chat, number=last + 1, author=author, body=body, **fields
        )
    )


def say(chat: Issue, kind: Kind, body: str, run: Run | None = None) -> None:
    """Add a line for the person to read: the agent's answer, or the code's own words."""
    is_answer = run is not None and kind == Kind.TEXT
    author = run.agent.member if run and is_answer else Actor.system(chat.company_id).member
    line = append(chat, author, body, kind=kind, run_id=run and run.id)
    if line.body.strip():
        relays = Channel.objects.filter(member=chat.creator_id, relayed_chat=chat.id)
        if relays:
            queue_alert(relays, line.body, is_whole=True)
        elif is_answer:
            _mark_unread(chat, line)


def _mark_unread(chat: Issue, line: ChatMessage) -> None:
    """The latest answer is an update in the inbox. No channel gets it, since most are read at once."""
    open_items(chat.creator_id).filter(issue=chat, reason=Reason.REPLY).update(handled_at=timezone.now())
    insert(
        InboxItem(
            company_id=chat.company_id,
            member_id=chat.creator_id,
            sender=line.author,
            reason=Reason.REPLY,
            issue=chat,
            text=one_line(line.body, 200),
        )
    )


def answer(run: Run, text: str, *, is_cut_off: bool = False) -> None:
    say(run.issue, Kind.TEXT, text.strip(), run)
    if is_cut_off:
        say(run.issue, Kind.NOTICE, "The answer was cut off at the model's limit. Ask for the rest.", run)


def take_unread(run: Run) -> list[ChatMessage]:
    """Give the run the messages that no run has had yet."""
    unread = list(ChatMessage.objects.filter(waits_for=run.agent_id, issue=run.issue_id).order_by("number"))
    ChatMessage.objects.filter(pk__in=[each.id for each in unread]).update(waits_for=None, run_id=run.id)
    return unread


def cancel_unread(waiting: QuerySet[ChatMessage], agent: Member, why: str) -> bool:
    """Say in each chat that these unread messages will get no answer. Returns whether there were any."""
    chats = list(Issue.with_chats.filter(pk__in=waiting.values("issue")))
    waiting.update(waits_for=None)
    for chat in chats:
        say(chat, Kind.NOTICE, f"{agent} will not answer: {why}.")
    return bool(chats)


def pause_notice(agent: Member) -> str:
    if not (agent.paused or agent.company.paused):
        return ""
    return f"{agent if agent.paused else agent.company} is paused. {agent} answers once it is resumed."


def explain_wait(run: Run) -> None:
    """Say why a parked run has not answered, unless it will go on in a moment."""
    agent = run.agent.member
    if run.resume_at and run.resume_at < timezone.now() + NOTICEABLE:
        notice = pause_notice(agent)
    else:
        notice = f"{agent} cannot answer yet. {run.reason} {_THEN.get(run.parked_for, '')}".strip()
    if notice:
        say(run.issue, Kind.NOTICE, notice, run)


def explain_end(run: Run) -> None:
    """Say why a run has ended with no answer."""
    why = run.reason[:1].upper() + run.reason[1:]
    say(run.issue, Kind.NOTICE, f"{run.agent} did not answer. {why}", run)
