"""What has ended since some moment, what needs a person now, what is stuck, and what it cost."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.db.models import Count, Q, Sum
from django.utils import timezone

from agents.models import Charge, PullRequest, Workspace
from agents.needs.items import Need, describe
from agents.needs.query import PAGE, find_needs
from agents.needs.stuck import Stuck, stuck_work
from company.access.actor import Actor
from company.access.queries import budgets_of
from company.models import Budget, Member
from tasks.models import ENDED, Attachment, Document, Issue, Status, Wait
from tasks.queries import results_of

#: How far back it goes when nothing says otherwise.
USUAL_SPAN = timedelta(days=1)


@dataclass(frozen=True)
class Ended:
    issue: Issue
    #: Its agent's last word on the work.
    summary: str
    documents: list[Document]
    attachments: list[Attachment]
    #: The workspace whose changes were merged.
    merge: Workspace | None
    pull_request_url: str | None


@dataclass(frozen=True)
class Share:
    #: Empty for what the company spent by itself, as on routing.
    agent_id: UUID | None
    name: str
    amount: int


@dataclass(frozen=True)
class Digest:
    """Each list holds its first few, and its count says how many there are."""

    since: datetime
    until: datetime
    ended: list[Ended]
    done_count: int
    cancelled_count: int
    needs: list[Need]
    #: At most `PAGE`.
    needs_count: int
    stuck: list[Stuck]
    #: At most `MOST_COUNTED`.
    stuck_count: int
    cost: int
    cost_by_agent: list[Share]
    #: The company's, for this month.
    budget: Budget

    @property
    def ended_count(self) -> int:
        return self.done_count + self.cancelled_count

    @property
    def is_quiet(self) -> bool:
        """Whether nothing has happened. What was waiting already is no news."""
        starts = [need.since for need in self.needs] + [each.since for each in self.stuck]
        return not (self.ended or self.cost or any(start and start > self.since for start in starts))


def digest_for(actor: Actor, since: datetime | None = None, *, most: int = 20) -> Digest:
    until = timezone.now()
    since = since or until - USUAL_SPAN
    # No chat ever ends, and without the filter on chats the count needs only the index.
    ended = Issue.with_chats.filter(
        company=actor.company_id, status__in=ENDED, ended_at__gt=since, ended_at__lte=until
    )
    # What had ended before it was imported is no news.
    ended = ended.exclude(waits_for=Wait.IMPORTED)
    counts = dict(ended.values_list("status").annotate(count=Count("*")))
    # One query a status, so that each reads the end of an index and sorts nothing.
    latest = [
        issue
        for status in counts
        for issue in ended.filter(status=status).defer("description").order_by("-ended_at")[:most]
    ]
    latest.sort(key=lambda issue: issue.ended_at or until, reverse=True)
    found = find_needs(actor.member, max(most, PAGE))
    stuck, stuck_count = stuck_work(actor, most)
    shares = _cost_by_agent(actor, since, until)
    return Digest(
        since=since,
        until=until,
        ended=_with_deliverables(latest[:most]),
        done_count=counts.get(Status.DONE, 0),
        cancelled_count=counts.get(Status.CANCELLED, 0),
        needs=describe(actor, found[:most]),
        needs_count=len(found),
        stuck=stuck,
        stuck_count=stuck_count,
        cost=sum(share.amount for share in shares),
        cost_by_agent=shares[:most],
        budget=budgets_of([actor.company_id])[0],
    )


def _with_deliverables(issues: list[Issue]) -> list[Ended]:
    done = [issue.id for issue in issues if issue.status == Status.DONE]
    if not done:
        return [Ended(issue, "", [], [], None, None) for issue in issues]
    summaries = results_of(done)
    latest_versions = Document.objects.filter(issue__in=done, is_latest=True)
    documents = _by_issue(latest_versions.only("issue", "title").order_by("title"))
    # What people attach is input, not a deliverable.
    from_agents = Attachment.objects.filter(issue__in=done, author__kind=Member.Kind.AGENT)
    attachments = _by_issue(from_agents.order_by("created_at"))
    merged = Workspace.objects.filter(~Q(merged_as=""), issue__in=done).defer("diff", "check_output")
    merges = {workspace.issue_id: workspace for workspace in merged}
    pull_requests = PullRequest.objects.filter(workspace__in=merges.values(), state=PullRequest.State.MERGED)
    urls = dict(pull_requests.order_by("created_at").values_list("workspace__issue", "url"))
    return [
        Ended(
            issue,
            summaries.get(issue.id, ""),
            documents[issue.id],
            attachments[issue.id],
            merges.get(issue.id),
            urls.get(issue.id),
        )
        for issue in issues
    ]


def _by_issue(rows: Iterable[Any]) -> dict[UUID, list[Any]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[row.issue_id].append(row)
    return grouped


def _cost_by_agent(actor: Actor, since: datetime, until: datetime) -> list[Share]:
    charges = Charge.objects.filter(company=actor.company_id, created_at__gt=since, created_at__lte=until)
    totals = dict(charges.values_list("agent").annotate(Sum("amount")))
    names = dict(Member.objects.filter(pk__in=[id for id in totals if id]).values_list("id", "name"))
    shares = [Share(id, names.get(id, actor.company.name), amount) for id, amount in totals.items() if amount]
    return sorted(shares, key=lambda share: (-share.amount, share.name))
