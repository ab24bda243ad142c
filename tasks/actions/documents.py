from collections.abc import Sequence
from functools import partial
from pathlib import PureWindowsPath

from django.core.files import File
from django.db import transaction

from company.access.actor import Actor, action
from company.access.vault import redact
from company.actions.activity import record
from company.core.errors import AgainstRule, Forbidden, TooLarge
from company.core.text import clean_line, clean_text
from company.db.rows import store
from tasks.actions.chats import record_on
from tasks.actions.creating import clean_title
from tasks.models import Attachment, Document, Issue
from tasks.rules import limits
from tasks.rules.rights import require_editor
from tasks.text.attachments import with_addresses


@action(does="save_document")
def save_document(
    actor: Actor,
    *,
    issue: Issue,
    title: str,
    content: str,
    unopened_links: Sequence[str] = (),
    is_new: bool = False,
) -> Document:
    """Save a deliverable. The same title makes a new version, unless nothing has changed.

    With `is_new`, a title that is taken is refused instead.
    """
    require_editor(actor, issue)
    title = clean_title(actor, title)
    content = redact(
        actor.company, clean_text("content", content, limit=limits.DOCUMENT_LENGTH, required=True)
    )
    if actor.is_agent:
        content = with_addresses(issue, content)
    latest = issue.documents.filter(title=title, is_latest=True).first()
    if latest and latest.content == content:
        if actor.run_id:
            store(latest, unopened_links=list(unopened_links))
        return latest
    if latest and is_new:
        raise AgainstRule(
            f"{issue} has a document “{title}”. Edit it, or choose another title.", field="title"
        )
    if latest:
        store(latest, is_latest=False)
    if latest and actor.is_person and not unopened_links:
        # A person's edit does not vouch for the sources that it leaves in.
        unopened_links = [link for link in latest.unopened_links if link in content]
    document = issue.documents.create(
        company_id=actor.company_id,
        author=actor.member,
        run_id=actor.run_id,
        title=title,
        version=latest.version + 1 if latest else 1,
        content=content,
        unopened_links=list(unopened_links),
    )
    summary = f"saved version {document.version} of “{title}” on {issue}"
    record(actor, "document.saved", summary, issue_id=issue.id, document=document.id)
    return document


@action
def attach(actor: Actor, *, issue: Issue, file: "File[bytes]") -> Attachment:
    if not actor.on_behalf_of:
        require_editor(actor, issue)
    _require_small(file)
    attachment = issue.attachments.create(
        company_id=actor.company_id,
        author=actor.member,
        run_id=actor.run_id,
        name=clean_line("name", PureWindowsPath(file.name or "").name, limit=255),
        size=file.size,
        file=file,
    )
    record_on(actor, issue, "attachment.added", f"attached {attachment.name} to {issue}")
    return attachment


def attach_all(actor: Actor, issue: Issue, files: Sequence["File[bytes]"]) -> None:
    """In the transaction that makes the issue, so that its assignee starts with them."""
    for file in files:
        _require_small(file)
    for file in files:
        attach(actor, issue=issue, file=file)


@action
def remove_attachment(actor: Actor, *, attachment: Attachment) -> None:
    issue = attachment.issue
    require_editor(actor, issue)
    if actor.is_agent and attachment.author_id != actor.member.id:
        raise Forbidden("An agent removes only the files that it attached.")
    record_on(actor, issue, "attachment.removed", f"removed {attachment.name} from {issue}")
    transaction.on_commit(partial(attachment.file.storage.delete, attachment.file.name))
    attachment.delete()


def _require_small(file: "File[bytes]") -> None:
    if file.size > limits.ATTACHMENT_BYTES:
        most = limits.ATTACHMENT_BYTES // 2**20
        raise TooLarge(f"{file.name} is too large. An attachment is at most {most} MB.", field="file")
