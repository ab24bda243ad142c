"""What needs the caller, and the digest."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated
from uuid import UUID

from pydantic import AfterValidator, BeforeValidator, Field

from agents.needs.digest import Digest, digest_for
from agents.needs.items import Kind, Need, describe
from agents.needs.query import find_needs
from company.access.actor import Actor
from company.web.api.endpoints import get
from company.web.api.schemas import Cents, Query, Response, omitted, read_from
from tasks.models import Status

MOST_NEEDS = 10_000


class NeedResponse(Response):
    kind: Kind
    id: UUID | int = Field(
        description="Of the approval, model, note, inbox item or issue; else the company's."
    )
    title: str
    reason: str = Field(description="The question, the result to review, or the cause.")
    since: datetime | None
    issue_id: UUID | None = read_from("issue", "id", default=None)
    identifier: str | None = read_from("issue", "identifier", default=None)
    issue_title: str | None = read_from("issue", "title", default=None)


class OnIssue(Response):
    id: UUID = read_from("issue", "id")
    identifier: str = read_from("issue", "identifier")
    title: str = read_from("issue", "title")
    status: Status = read_from("issue", "status")
    cost_cents: Cents = read_from("issue", "cost", description="All that it has cost, with its sub-issues.")


class DigestDocument(Response):
    id: UUID
    title: str


class DigestAttachment(Response):
    id: UUID
    name: str


class EndedResponse(OnIssue):
    ended_at: datetime = read_from("issue", "ended_at")
    summary: str
    documents: list[DigestDocument]
    attachments: list[DigestAttachment]
    merged_as: str | None = read_from("merge", "merged_as", default=None)
    pull_request_url: str | None


class StuckResponse(OnIssue):
    next_move: str = read_from("move", "words")
    reason: str
    since: datetime


class DigestShare(Response):
    agent_id: UUID | None
    name: str
    cost_cents: Cents = read_from("amount")


class DigestResponse(Response):
    since: datetime
    until: datetime
    ended: list[EndedResponse]
    done_count: int
    cancelled_count: int
    needs: list[NeedResponse]
    needs_count: int = Field(description="Counted up to 100, or up to the limit if that is higher.")
    stuck: list[StuckResponse]
    stuck_count: int = Field(description="Counted up to 1,000.")
    cost_cents: Cents = read_from("cost")
    cost_by_agent: list[DigestShare]


def _with_plus(text: str) -> str:
    """The plus of an offset arrives as a space unless it was escaped."""
    return text.replace(" ", "+") if "T" in text else text


def _in_utc(moment: datetime) -> datetime:
    if not 1970 <= moment.year < 9999:
        raise ValueError("the year must be from 1970 to 9998")
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


class DigestQuery(Query):
    since: Annotated[datetime, BeforeValidator(_with_plus), AfterValidator(_in_utc)] = omitted(
        description="ISO 8601; UTC if it has no offset. By default, 24 hours ago."
    )
    limit: int = Field(50, ge=1, le=500, description="Of each list.")


@dataclass
class NeedsOf:
    """Reads only as far as the page that is asked for."""

    actor: Actor

    def __getitem__(self, page: slice) -> list[Need]:
        return describe(self.actor, find_needs(self.actor.member, min(page.stop, MOST_NEEDS))[page])


@get("companies/{company}/needs", list[NeedResponse])
def list_needs(actor: Actor) -> NeedsOf:
    """What needs the caller, as Home and the inbox list it. For an agent it is empty."""
    return NeedsOf(actor)


@get("companies/{company}/digest", DigestResponse)
def get_digest(actor: Actor, query: DigestQuery) -> Digest:
    """What ended and what it cost since a moment, what needs the caller, and what is stuck."""
    return digest_for(actor, query.since, most=query.limit)
