from datetime import datetime
from typing import Any, Literal
from uuid import UUID

from django.db.models import F
from pydantic import Field

from company.access.actor import Actor
from company.access.queries import find
from company.web.api.endpoints import get, post
from company.web.api.schemas import Body, Mapped, Query, Response, omitted
from tasks.actions.comments import add_comment
from tasks.models import Comment, Issue


class CommentResponse(Response):
    id: UUID
    company_id: UUID
    issue_id: UUID
    body: str
    author_agent_id: UUID | None
    author_user_id: UUID | None = Field(
        description="A person's member id. The system's comments have neither."
    )
    run_id: UUID | None
    is_result: bool
    created_at: datetime


class NewComment(Body):
    body: str = Field(description="Markdown. @Name wakes that member.")


class CommentFilter(Query):
    after: UUID = omitted(description="Only the comments that follow this one, in the chosen order.")
    after_comment_id: UUID = omitted(description="Another name for `after`.")
    order: Literal["asc", "desc"] = "asc"


def with_author(row: dict[str, Any], kind: str) -> dict[str, Any]:
    return row | {
        "author_agent_id": row["author_id"] if kind == "agent" else None,
        "author_user_id": row["author_id"] if kind == "person" else None,
    }


@get("issues/{issue}/comments", list[CommentResponse])
def list_comments(actor: Actor, issue: Issue, query: CommentFilter) -> Mapped:
    """An issue's comments, oldest first."""
    comments, ascending = Comment.objects.filter(issue=issue), query.order == "asc"
    if after := query.after or query.after_comment_id:
        number = find(actor, comments, after, "after").number
        comments = comments.filter(number__gt=number) if ascending else comments.filter(number__lt=number)
    rows = comments.order_by("number" if ascending else "-number").annotate(kind=F("author__kind")).values()
    return Mapped(rows, lambda page: [with_author(row, row["kind"]) for row in page])


@post("issues/{issue}/comments", CommentResponse, status=201)
def create_comment(actor: Actor, issue: Issue, body: NewComment) -> dict[str, Any]:
    """Comment, and wake the assignee and everyone mentioned."""
    return with_author(vars(add_comment(actor, issue=issue, body=body.body)), actor.member.kind)


@get("issues/{issue}/comments/{comment}", CommentResponse)
def get_comment(actor: Actor, issue: Issue, comment: str) -> dict[str, Any]:
    """One comment."""
    row = find(actor, issue.comments.select_related("author"), comment, "comment")
    return with_author(vars(row), row.author.kind)
