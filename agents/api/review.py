from typing import Any

from pydantic import Field

from agents.models import LineComment
from agents.workspace.delivery import require_workspace
from agents.workspace.fast_forward import fast_forward
from agents.workspace.review import actions
from company.access.actor import Actor
from company.models.lock import company_transaction
from company.web.api.endpoints import post
from company.web.api.schemas import Body, Response
from tasks.api.issue_schemas import IssueResponse, describe
from tasks.models import Issue, Project


class NewLineComment(Body):
    path: str
    line: int
    side: LineComment.Side = Field(LineComment.Side.NEW, description="old is for a removed line.")
    body: str


class NewReview(Body):
    verdict: actions.Verdict = "comment"
    note: str = ""
    commit: str = Field("", description="The workspace's commit that you read. By default its latest.")
    comments: list[NewLineComment] = Field([], max_length=200)


class FastForwardResponse(Response):
    message: str


@post("issues/{issue}/reviews", IssueResponse)
def send_review(actor: Actor, issue: Issue, body: NewReview) -> dict[str, Any]:
    """Send a review. Its comments on lines, and your drafts from the diff's page, become one comment."""
    with company_transaction(actor.company_id):
        commit = body.commit or (require_workspace(issue).head if body.comments else "")
        for each in body.comments:
            place: dict[str, Any] = {
                "commit": commit,
                "path": each.path,
                "side": each.side,
                "line": each.line,
            }
            actions.add_line_comment(actor, issue=issue, code="", body=each.body, **place)
        actions.send_review(
            actor, issue=issue, verdict=body.verdict, note=body.note, commit=body.commit or None
        )
    return describe(actor, issue)


@post("projects/{project}/fast-forward", FastForwardResponse)
def bring_accepted_work(actor: Actor, project: Project) -> dict[str, str]:
    """Bring accepted work into the branch of a local repository, or say why that is no clean fast-forward."""
    return {"message": fast_forward(actor, project=project)}
