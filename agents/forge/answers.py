"""Posting what an author answers to its pull request, each comment once."""

import re

from agents.forge import wording
from agents.forge.clients.base import Forge, Remark
from agents.forge.clients.errors import Refused
from agents.forge.review import Review
from company.db.rows import store_unlocked
from company.models import Member

_REPLY = re.compile(r"\s*#(\d{1,9})\b[\s:,.—-]*")


def post_answers(review: Review, forge: Forge, remarks: list[Remark]) -> None:
    """Call it once the commits that they speak of are pushed. `remarks` shows which a crash left posted."""
    row, issue = review.row, review.issue
    if issue.comment_count <= row.posted_through:
        return
    posted = wording.marks_in(remarks)
    unread = issue.comments.filter(number__gt=row.posted_through, number__lte=issue.comment_count)
    for comment in unread.filter(author__kind=Member.Kind.AGENT).select_related("author").order_by("number"):
        reply = _REPLY.match(comment.body)
        is_reply = bool(reply and reply[1] in row.threads)
        is_asked = comment.author_id == issue.assignee_id and comment.number > (
            row.asked_from or comment.number
        )
        if str(comment.id) not in posted and (comment.is_result or is_reply or is_asked):
            body = comment.body[reply.end() :] if reply and is_reply else comment.body
            thread = row.threads[reply[1]] if reply and is_reply and not comment.is_result else None
            _post(review, forge, wording.answer_of(review.workspace, comment, body), thread)
    store_unlocked(row, posted_through=issue.comment_count, asked_from=None)


def _post(review: Review, forge: Forge, text: str, thread: object) -> None:
    assert review.row.number
    try:
        forge.comment(review.row.number, text, thread)
    except Refused:
        if not thread:
            raise
        # The thread has been deleted, or its line has.
        forge.comment(review.row.number, text)
