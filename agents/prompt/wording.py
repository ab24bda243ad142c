"""Issues, comments and news as a model reads them."""

from uuid import UUID

from agents.core.tokens import clip
from agents.models import ChatMessage
from agents.models.package import Skill
from agents.prompt.context import Context
from agents.workspace.attachments import attachments_of
from agents.workspace.report import delivery_of
from company.models import Member
from tasks.models import Attachment, Comment, InboxItem, Issue, Status
from tasks.models.note import Note

MOST_RESULTS = 40


def issue_text(context: Context, issue: Issue) -> str:
    facts = [f"Status: {issue.status}", f"priority: {issue.get_priority_display().lower()}"]
    related = {
        "assignee": issue.assignee or issue.assignee_role,
        "reviewer": issue.reviewer,
        "project": issue.project,
    }
    facts += [f"{name}: {value}" for name, value in related.items() if value]
    text = f"{issue}: {issue.title}\n{issue.description}".strip()
    lines = [mark_if_outside(context, issue, text), "; ".join(facts)]
    if issue.status == Status.BLOCKED:
        lines.append(f"It waits for {issue.waits_on or 'other issues'}. {issue.wait_reason}".strip())
    if documents := _documents_of(issue):
        lines.append(documents)
    if names := list(attachments_of(issue))[-30:]:
        lines.append(f"Attachments, which commands find in ../attachments/: {', '.join(names)}")
    return "\n".join(lines)


def mark_if_outside(context: Context, issue: Issue, text: str) -> str:
    return _marked(context, issue.source, issue.creator_id, text)


def _marked(context: Context, source: str, author_id: UUID, text: str) -> str:
    return context.from_outside(source, text) if source else context.from_member(author_id, text)


def comment_text(context: Context, issue: Issue, comment: Comment) -> str:
    # The system member relays what people write through an intake source.
    source = comment.source or (issue.source if comment.author.kind == Member.Kind.SYSTEM else "")
    body = _marked(context, source, comment.author_id, comment.body)
    # Indented, so that no comment can pass for the heading of another.
    indented = body.replace("\n", "\n  ")
    return f"#{comment.number} {comment.author}{' (a person)' * comment.author.is_person}:\n  {indented}"


def chat_text(message: ChatMessage) -> str:
    names = Attachment.objects.filter(pk__in=message.attachment_ids).values_list("name", flat=True)
    files = f"\n[Attached: {', '.join(names)}]" if message.attachment_ids else ""
    indented = f"{message.body}{files}".strip().replace("\n", "\n  ")
    return f"#{message.number} {message.author}, {message.created_at:%Y-%m-%d %H:%M} UTC:\n  {indented}"


def item_text(item: InboxItem) -> str:
    where = f"comment #{item.comment.number} by {item.sender}" if item.comment else clip(item.text, 200)
    return f"- {item.get_reason_display()}" + (f": {where}" if where else "")


def result_text(context: Context, issue: Issue, tokens: int = 500) -> str:
    """Where a sub-issue or a blocker stands, and what came of it."""
    comments = issue.comments.filter(source="").order_by("-number").values_list("author", "body")
    last = (issue.status != Status.CANCELLED and comments.filter(is_result=True).first()) or comments.first()
    said = context.from_member(*last) if last else ""
    assignee = issue.assignee or issue.assignee_role or "unassigned"
    lines = [f"{issue} [{issue.status}] {issue.title} ({assignee})"]
    if delivery := delivery_of(issue):
        lines.append(f"Its code, by Pulseboard's records: {delivery}.")
    lines += [clip(said, tokens, f"read_issue {issue} has it all."), _documents_of(issue)]
    return mark_if_outside(context, issue, "\n".join(filter(None, lines)))


def results_text(context: Context, tokens: int = 3000) -> str:
    issue = context.issue
    children = issue.children.select_related("assignee", "assignee_role").order_by("-number")[:MOST_RESULTS]
    parts = [result_text(context, child, tokens // len(children) - 60) for child in reversed(children)]
    if (left_out := issue.sub_issues - len(parts)) > 0:
        parts.append(f"[{left_out} older sub-issues are left out. read_issue lists more.]")
    return "\n\n".join(parts)


def _documents_of(issue: Issue) -> str:
    titles = list(issue.documents.filter(is_latest=True).values_list("title", flat=True)[:20])
    return f"Documents: {'; '.join(titles)}" if titles else ""


def note_text(note: Note) -> str:
    source = f" on {note.issue}" if note.issue else ""
    return f"Note {note.number}, by {note.author}{source}: {note.text}"


def skills_of(context: Context) -> dict[str, str]:
    """Descriptions by slug."""
    own = Skill.objects.filter(agents=context.actor.member.pk)
    return dict(sorted(own.values_list("slug", "description")))
