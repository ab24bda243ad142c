"""What has reached an agent's inbox about the issue of its run."""

from django.db.models import QuerySet

from agents.briefing.sizes import clip
from agents.briefing.wording import comment_text, item_text, results_text
from agents.models import Run
from agents.tools.base import Context
from tasks.models import InboxItem, Reason
from tasks.queries import open_items

ITEMS_PER_STEP = 10


def unseen_by(run: Run) -> QuerySet[InboxItem]:
    return open_items(run.agent_id).filter(issue=run.issue_id).exclude(shown_to=run.id)


def mark_shown(run: Run, items: QuerySet[InboxItem] | None = None) -> None:
    """Runs under the company's lock. Items stay unhandled until the run ends well."""
    (unseen_by(run) if items is None else items).update(shown_to=run.id)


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
    return "\n\n".join(parts)
