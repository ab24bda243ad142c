"""What has reached an agent's inbox about the issue of its run."""

from uuid import UUID

from django.db.models import Q, QuerySet

from agents.core.tokens import clip
from agents.models import Run
from agents.prompt.context import Context
from agents.prompt.wording import comment_text, item_text, results_text
from agents.workspace.attachments import FOLDER, attachments_of
from company.db.prepared import Update, prepared, prepared_update
from tasks.models import InboxItem, Reason
from tasks.queries import open_items

ITEMS_PER_STEP = 10


def unseen_by(run: Run) -> list[InboxItem]:
    """The oldest few inbox items that this run has not been shown."""
    return _first_unseen(run.agent_id, run.issue_id, run.id)


def mark_shown(run: Run, up_to: InboxItem | None = None) -> None:
    """Runs under the company's lock. Items stay unhandled until the run ends well."""
    _show(run.agent_id, run.issue_id, run.id, up_to.id if up_to else None)


def _unseen(agent_id: UUID, issue_id: UUID, run_id: UUID) -> QuerySet[InboxItem]:
    return open_items(agent_id).filter(Q(shown_to=None) | ~Q(shown_to=run_id), issue=issue_id)


@prepared
def _first_unseen(agent_id: UUID, issue_id: UUID, run_id: UUID) -> QuerySet[InboxItem]:
    return _unseen(agent_id, issue_id, run_id).order_by("id")[:ITEMS_PER_STEP]


@prepared_update
def _show(agent_id: UUID, issue_id: UUID, run_id: UUID, last_id: int | None) -> Update:
    items = _unseen(agent_id, issue_id, run_id)
    return items if last_id is None else items.filter(id__lte=last_id), {"shown_to": run_id}


def news_text(context: Context, items: list[InboxItem], tokens: int) -> str:
    parts = ["News on this issue, while you were working:"]
    for item in items:
        if item.comment:
            text = comment_text(context, context.issue, item.comment)
        elif item.reason == Reason.SUB_ISSUES_ENDED:
            text = f"{item_text(item)}\n{results_text(context, tokens // len(items))}"
        else:
            text = item_text(item)
        parts.append(clip(text, tokens // len(items), "read_issue has it all."))
    return "\n\n".join([*parts, *_new_attachments(context)])


def _new_attachments(context: Context) -> list[str]:
    if not (context.live and context.can_use("read_attachment")):
        return []
    run, attached = context.live.run, attachments_of(context.issue).items()
    new = [
        FOLDER + name for name, row in attached if row.created_at > run.created_at and row.run_id != run.id
    ]
    return (
        [f"Attached during this run, and read_file takes these paths: {', '.join(new[-10:])}"] if new else []
    )
