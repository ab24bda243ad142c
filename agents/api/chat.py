from typing import Any
from uuid import UUID

from django.core.files.uploadedfile import UploadedFile
from django.db.models import F
from pydantic import Field

from agents.actions import chat
from agents.models import Agent, ChatMessage
from agents.runs.chat import messages_in
from company.access.actor import Actor
from company.access.queries import find
from company.web.api.endpoints import get, post
from company.web.api.schemas import Body, Mapped, Query, omitted
from tasks.actions.chats import chat_id
from tasks.api.comments import CommentResponse, with_author
from tasks.api.documents import AttachmentResponse
from tasks.models import Attachment


class MessageResponse(CommentResponse):
    kind: ChatMessage.Kind = Field(description="A change or a notice is Pulseboard's, and has no author.")
    attachment_ids: list[UUID]
    is_result: bool = False


class NewMessage(Body):
    body: str = Field(description="Markdown.")


class MessageFilter(Query):
    after: UUID = omitted(description="Only the messages that follow this one.")


@get("agents/{agent}/messages", list[MessageResponse])
def list_messages(actor: Actor, agent: Agent, query: MessageFilter) -> Mapped:
    """The caller's chat with an agent, oldest first."""
    actor.require_person("chat with an agent")
    messages = messages_in(chat_id(actor.member.id, agent.pk))
    if query.after:
        messages = messages.filter(number__gt=find(actor, messages, query.after, "after").number)
    rows = messages.annotate(author_kind=F("author__kind")).values()
    return Mapped(rows, lambda page: [with_author(row, row["author_kind"]) for row in page])


@post("agents/{agent}/messages", MessageResponse, status=201)
def send_message(actor: Actor, agent: Agent, body: NewMessage) -> dict[str, Any]:
    """Write to an agent. Its answer, or a notice of why there is none, follows in the list."""
    return with_author(vars(chat.send_message(actor, agent=agent, body=body.body)), actor.member.kind)


@post("agents/{agent}/messages/attachments", AttachmentResponse, status=201)
def attach_to_message(actor: Actor, agent: Agent, file: UploadedFile) -> Attachment:
    """Upload a file of at most 25 MB, which the caller's next message carries."""
    return chat.attach_to_chat(actor, agent=agent, file=file)
