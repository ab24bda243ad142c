"""The newest comments word for word, and a summary of the older ones."""

from agents.core.tokens import clip, tokens_in
from agents.models import CommentSummary
from agents.prompt.compose import source
from agents.prompt.context import Context
from agents.prompt.wording import comment_text
from tasks.models import Comment, InboxItem

NEWEST = 30


@source("Comments", place=80, weight=30)
def comments(context: Context, tokens: int) -> str:
    issue = context.issue
    if not issue.comment_count:
        return ""
    summary = CommentSummary.objects.filter(issue=issue).first()
    earlier = ""
    if summary:
        # It can repeat what an outsider wrote, so it is marked as their comments are.
        outside = issue.source or issue.comments.exclude(source="").values_list("source", flat=True).first()
        text = clip(summary.text, tokens // 5)
        text = context.from_outside(outside, text) if outside else text
        earlier = f"Summary of #1 to #{summary.through}:\n{text}"
    quoted = quote(context, tokens - tokens_in(earlier) - 80)
    missing = issue.comment_count - len(quoted)
    gap = f"[{missing} older comments are not quoted. read_issue with from_comment has them.]"
    opening = [earlier, gap] if missing else []
    return "\n\n".join(filter(None, [*opening, *(quoted[n] for n in sorted(quoted))]))


def quote(context: Context, tokens: int) -> dict[int, str]:
    """By number, the comments that fit: first those that woke the agent, then the newest."""
    issue, me = context.issue, context.actor.member
    unhandled = InboxItem.objects.filter(issue=issue, member=me, handled_at=None, comment__isnull=False)
    asking = list(unhandled.order_by("-id").values_list("comment", flat=True)[:NEWEST])
    newest_first = Comment.objects.select_related("author").order_by("-number")
    candidates = [*newest_first.filter(pk__in=asking), *newest_first.filter(issue=issue)[:NEWEST]]
    quoted: dict[int, str] = {}
    longest = tokens // 3
    for comment in candidates:
        if comment.number not in quoted:
            text = clip(comment_text(context, issue, comment), longest, "read_issue has it all.")
            tokens -= tokens_in(text) + 1
            if tokens < 0:
                break
            quoted[comment.number] = text
    return quoted
