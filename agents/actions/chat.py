"""A person's side of their chat with an agent."""

from collections.abc import Sequence
from datetime import timedelta

from django.core.files import File
from django.utils import timezone

from agents.models import Agent, ChatMessage, Run
from agents.runs.chat import Kind, append, cancel_unread, explain_wait, messages_in, pause_notice, say
from agents.runs.outcomes import resume_parked, stop
from company.access.actor import Actor, action
from company.actions.waking import wake
from company.core.errors import AgainstRule, TooFast
from company.core.text import clean_text
from company.db.rows import store
from company.models import Channel
from tasks.actions.chats import chat_id, open_chat
from tasks.actions.documents import attach, attach_all
from tasks.actions.inbox import dismiss
from tasks.models import Attachment, Issue, Reason, Wait
from tasks.queries import open_items

#: The same words again within this time, with no answer in between, are one message sent twice.
REPEAT_WITHIN = timedelta(seconds=5)
MOST_UNREAD = 20
MOST_FILES = 20


@action
def send_message(
    actor: Actor,
    *,
    agent: Agent,
    body: str,
    files: Sequence["File[bytes]"] = (),
    channel: Channel | None = None,
) -> ChatMessage:
    """Write to the agent and wake it. If it cannot answer now, a notice in the chat says why.

    The answer also goes to the `channel` that this was written in.
    """
    chat = _chat_with(actor, agent)
    previous = messages_in(chat.id).filter(kind=Kind.TEXT).last()
    waiting = ChatMessage.objects.filter(waits_for=agent.pk, issue=chat)
    body = clean_text("body", body, required=not (files or _unsent_files(actor, chat)))
    why_not = why_no_chat(agent)
    if previous and (why_not or _awaits_answer(previous)) and _is_repeat(actor, previous, body, files):
        return previous
    if waiting.count() >= MOST_UNREAD:
        raise TooFast(f"{MOST_UNREAD} of your messages wait for {agent} already.", code="too_many_unread")
    _require_room(actor, chat, len(files))
    attach_all(actor, chat, files)
    actor.member.channels.filter(relayed_chat=chat.id).update(relayed_chat=None)
    if channel:
        store(channel, relayed_chat=chat.id)
    message = append(
        chat,
        actor.member,
        body,
        attachment_ids=_unsent_files(actor, chat),
        waits_for=None if why_not else agent,
    )
    if not why_not:
        wake(agent.pk, even_if_timed=True)
    if notice := why_not or pause_notice(agent.member):
        say(chat, Kind.NOTICE, notice)
    elif parked := Run.objects.filter(issue=chat, status=Run.Status.PARKED).first():
        if parked.parked_for == Wait.RETRY:
            resume_parked(Run.objects.filter(pk=parked.pk))
        else:
            explain_wait(parked)
    return message


@action
def attach_to_chat(actor: Actor, *, agent: Agent, file: "File[bytes]") -> Attachment:
    """The person's next message carries the file."""
    chat = _chat_with(actor, agent)
    _require_room(actor, chat, 1)
    return attach(actor, issue=chat, file=file)


@action
def stop_answer(actor: Actor, *, agent: Agent) -> None:
    """Call off the answer that is under way or awaited. What the agent has changed already stays."""
    id = chat_id(actor.member.id, agent.pk)
    waiting = ChatMessage.objects.filter(waits_for=agent.pk, issue=id)
    if run := Run.objects.filter(agent=agent, issue=id, finished_at=None).first():
        waiting.update(waits_for=None)
        stop(actor, run)
    elif not cancel_unread(waiting, agent.member, "you stopped it"):
        raise AgainstRule(f"{agent} has answered already.")


def mark_read(actor: Actor, *, agent: Agent) -> None:
    unread = open_items(actor.member).filter(issue=chat_id(actor.member.id, agent.pk), reason=Reason.REPLY)
    # Looked up first, since the company's lock makes every open page load again.
    if ids := list(unread.values_list("id", flat=True)):
        dismiss(actor, item_ids=ids)


def why_no_chat(agent: Agent) -> str:
    """Chats run on the built-in loop, so they need a model that Pulseboard itself calls."""
    instead = f"To reach it, mention @{agent} on an issue, or assign it one."
    if agent.adapter == Agent.Adapter.PROCESS and not agent.model_id:
        return f"{agent} is a program, and can chat only with one of the company's models. {instead}"
    if agent.adapter in (Agent.Adapter.HTTP, Agent.Adapter.EXTERNAL):
        return f"{agent} runs outside Pulseboard, and does not chat. {instead}"
    return ""


def _chat_with(actor: Actor, agent: Agent) -> Issue:
    actor.require_person("chat with an agent")
    if not agent.member.is_active:
        raise AgainstRule(f"{agent} has left.")
    return open_chat(actor.member, agent.member)


def _awaits_answer(message: ChatMessage) -> bool:
    """Not once it was called off or its run has ended. The same words are then a second try."""
    return (
        bool(message.waits_for_id) or Run.objects.filter(pk__in=[message.run_id], finished_at=None).exists()
    )


def _is_repeat(actor: Actor, previous: ChatMessage, body: str, files: Sequence["File[bytes]"]) -> bool:
    if (previous.author_id, previous.body) != (actor.member.id, body):
        return False
    since = Attachment.objects.filter(issue=previous.issue_id, created_at__gt=previous.created_at)
    sent = Attachment.objects.filter(pk__in=previous.attachment_ids).values_list("name", "size")
    has_same_files = set(sent) >= {(file.name, file.size) for file in files} and not since.exists()
    return has_same_files and timezone.now() - previous.created_at < REPEAT_WITHIN


def _unsent_files(actor: Actor, chat: Issue) -> list[str]:
    files = chat.attachments.order_by("created_at")
    if last := messages_in(chat.id).filter(author=actor.member).last():
        files = files.filter(created_at__gt=last.created_at)
    return [str(id) for id in files.values_list("id", flat=True)]


def _require_room(actor: Actor, chat: Issue, more: int) -> None:
    if more and len(_unsent_files(actor, chat)) + more > MOST_FILES:
        raise AgainstRule(f"A message takes at most {MOST_FILES} files.", field="file")
