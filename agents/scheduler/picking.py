"""What an agent does next. The code decides, under the company's lock."""

from collections.abc import Iterable
from typing import Any
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery
from django.utils import timezone

from agents.models import Agent, ChatMessage, Run
from agents.runs.outcomes import cancel_superseded
from agents.scheduler.slots import Slots
from company.db.prepared import prepared
from company.db.rows import load
from company.models import Budget
from tasks.actions.checkout import blocking_low_budget
from tasks.models import WORKABLE, Approval, InboxItem, Issue, Priority, Reason, Status
from tasks.models.inbox import ANSWERABLE
from tasks.queries import PICKING_ORDER, budgets_over, open_items, ready_issues


class Picker:
    def __init__(self, agent: Agent, open_runs: list[Run]) -> None:
        self.agent, self.member = agent, agent.member
        live = [run for run in open_runs if run.lease_token]
        parked = _cancel_obsolete(run for run in open_runs if not run.lease_token)
        self.parked = sorted(parked, key=lambda run: run.created_at)
        #: The low or used-up budget, if any, because of which work was skipped.
        self.limiting_budget: Budget | None = None
        self._slots = Slots(agent, live)
        self._skipped: list[UUID] = [run.issue_id for run in (*live, *parked)]

    def pick(self) -> Run | None:
        """A chat, a parked run that can go on, a reply that is awaited, or the most pressing issue."""
        if run := self._chat() or self._resumable() or self._reply(own_work=[]):
            return run
        if not self._slots.has_room_for(Run.Kind.WORK):
            # A mention asks for an answer now. A plain comment can wait for the work.
            return self._reply(own_work=[Reason.MENTION])
        # Work that a budget holds back will not start, so questions about it need a reply run.
        return self._work() or (self._reply(own_work=list(ANSWERABLE)) if self.limiting_budget else None)

    def may_have_more(self, started: Run) -> bool:
        """Whether another run might start beside this one. A guess in one query, since this run waits."""
        self._slots.take(started)
        self.parked = [run for run in self.parked if run != started]
        has_room = self._slots.has_room_for(Run.Kind.WORK)
        return bool(self._resumable() or _if_wanted(self.member.id, has_room, started.issue_id))

    def _chat(self) -> Run | None:
        unread = _first_unread_chat(self.member.id, self._skipped)
        return Run(kind=Run.Kind.CHAT, issue=load(Issue, unread[0])) if unread else None

    def _resumable(self) -> Run | None:
        for run in self.parked:
            answered = run.approval and run.approval.status != Approval.Status.PENDING
            is_due = run.resume_at and run.resume_at <= timezone.now()
            if (answered or is_due) and self._slots.has_room_for(run.kind) and not run.issue.open_blockers:
                return run
        return None

    def _reply(self, *, own_work: list[Reason]) -> Run | None:
        """`own_work` has the reasons that also count on an issue which the agent could work on."""
        if not self._slots.has_room_for(Run.Kind.REPLY):
            return None
        while issue_ids := _first_awaiting_reply(self.member.id, self._skipped, own_work):
            issue = load(Issue, issue_ids[0])
            if not self._is_outside or not self._used_up(budgets_over(self.member, issue)):
                return Run(kind=Run.Kind.REPLY, issue=issue)
            self._skipped.append(issue.id)
        return None

    def _work(self) -> Run | None:
        # Companies and projects under which nothing may start, and under which only pressing work may.
        closed: list[UUID] = []
        low: list[UUID] = []
        while first := _first_ready(self.member.id, self.member.role_id, self._skipped, closed, low):
            issue = first[0]
            budgets = budgets_over(self.member, issue)
            if self._is_outside and (budget := self._used_up(budgets)):
                if budget.scope == Budget.Scope.TREE:
                    self._skipped.append(issue.id)
                else:
                    closed.append(_scope_of(budget))
            elif budget := blocking_low_budget(issue, budgets):
                self.limiting_budget = budget
                low.append(_scope_of(budget))
            else:
                return Run(kind=Run.Kind.WORK, issue=issue)
        return None

    @property
    def _is_outside(self) -> bool:
        """An outside agent's model calls are not reserved, so a used-up budget has to stop it here."""
        return self.agent.adapter != Agent.Adapter.LLM

    def _used_up(self, budgets: list[Budget]) -> Budget | None:
        used_up = next((budget for budget in budgets if budget.is_used_up), None)
        self.limiting_budget = used_up or self.limiting_budget
        return used_up


def has_news(*conditions: Q) -> Q:
    """For a query of agents, as is `has_work`. The conditions are on the inbox items."""
    items = InboxItem.objects.filter(*conditions, member=OuterRef("pk"), handled_at=None, shown_to=None)
    unread = ChatMessage.objects.filter(waits_for=OuterRef("pk"))
    return Q(Exists(items.filter(reason__in=ANSWERABLE))) | Q(Exists(unread))


def has_work() -> Q:
    own = ready_issues().filter(assignee=OuterRef("pk"))
    for_role = ready_issues().filter(assignee=None, assignee_role=OuterRef("member__role"))
    return Q(Exists(own)) | Q(Exists(for_role))


@prepared
def _if_wanted(agent_id: UUID, also_for_work: bool, started_on: UUID) -> QuerySet[Agent, int]:
    # The run that has just started is about to be shown the news of its own issue.
    news = has_news(~Q(issue=started_on))
    wanted = news | has_work() if also_for_work else news
    return Agent.objects.filter(wanted, pk=agent_id).values_list("concurrency", flat=True)


@prepared
def _first_unread_chat(agent_id: UUID, skipped: list[UUID]) -> QuerySet[ChatMessage, UUID]:
    unread = ChatMessage.objects.filter(waits_for=agent_id).exclude(issue__id__in=skipped)
    return unread.order_by("created_at").values_list("issue", flat=True)[:1]


@prepared
def _first_awaiting_reply(
    member_id: UUID, skipped: list[UUID], own_work: list[Reason]
) -> QuerySet[InboxItem, Any]:
    items = open_items(member_id).filter(reason__in=ANSWERABLE, shown_to=None, issue__isnull=False)
    # News about an issue that the agent can work on reaches it with that work, in its turn.
    is_own = Exists(ready_issues().filter(pk=OuterRef("issue"), assignee=member_id))
    items = items.filter(Q(reason__in=own_work) | ~is_own)
    return items.exclude(issue__id__in=skipped).order_by("id").values_list("issue", flat=True)[:1]


@prepared
def _first_ready(
    member_id: UUID, role_id: UUID | None, skipped: list[UUID], closed: list[UUID], low: list[UUID]
) -> QuerySet[Issue]:
    can_wait = Q(status=Status.TODO) & ~Q(priority=Priority.CRITICAL)
    wanted = ~Q(pk__in=skipped) & ~_under(closed) & ~(_under(low) & can_wait)
    # One subquery for each status and kind of assignee, so that each reads only the first row of an index.
    heads = [
        Subquery(ready_issues([status]).filter(whose, wanted).order_by(*PICKING_ORDER).values("pk")[:1])
        for status in WORKABLE
        for whose in (Q(assignee=member_id), Q(assignee=None, assignee_role=role_id))
    ]
    return Issue.objects.filter(pk__in=heads).order_by(*PICKING_ORDER)[:1]


def _scope_of(budget: Budget) -> UUID:
    """The project or company whose issues the budget limits. An agent's budget covers its whole company."""
    return budget.id if budget.scope == Budget.Scope.PROJECT else budget.company_id


def _under(ids: list[UUID]) -> Q:
    return Q(company__id__in=ids) | Q(project__id__in=ids, project__isnull=False)


def _cancel_obsolete(parked: Iterable[Run]) -> list[Run]:
    """Cancel the parked runs whose issues people have dealt with meanwhile, and return the others."""
    remaining = []
    for run in parked:
        if _still_wanted(run):
            remaining.append(run)
        else:
            cancel_superseded(run)
    return remaining


def _still_wanted(run: Run) -> bool:
    if run.kind == Run.Kind.WORK:
        return run.issue.last_holder == run.id
    return run.is_chat or open_items(run.agent_id).filter(issue=run.issue_id).exists()
