"""What an agent does next. The code decides, under the company's lock."""

from collections.abc import Iterable
from typing import Any
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery
from django.utils import timezone

from agents.models import Agent, Run
from agents.runs.endings import overrule
from company.models import Budget
from company.prepared import prepared
from company.rows import load
from tasks.actions.checkout import low_budget_against
from tasks.models import WORKABLE, Approval, InboxItem, Issue, Priority, Status
from tasks.models.inbox import ANSWERABLE
from tasks.queries import PICKING_ORDER, budgets_over, open_items, ready_issues


class Picker:
    def __init__(self, agent: Agent, parked: Iterable[Run]) -> None:
        self.agent, self.member = agent, agent.member
        self.parked = sorted(filter(_still_wanted, parked), key=lambda run: run.created_at)
        #: The budget, if any, for whose sake work was passed over.
        self.saved_budget: Budget | None = None
        self._passed_over: list[UUID] = [run.issue_id for run in self.parked]

    def pick(self) -> Run | None:
        """A parked run that can go on, else a reply that somebody waits for, else the most pressing issue."""
        return self._resumable() or self._reply(also_own_work=False) or self._work() or self._last_replies()

    def _resumable(self) -> Run | None:
        for run in self.parked:
            answered = run.approval and run.approval.status != Approval.Status.PENDING
            if (
                answered or (run.resume_at and run.resume_at <= timezone.now())
            ) and not run.issue.open_blockers:
                return run
        return None

    def _reply(self, *, also_own_work: bool) -> Run | None:
        while issue_ids := _first_asking(self.member.id, self._passed_over, also_own_work):
            issue = load(Issue, issue_ids[0])
            if not self._is_outside or not self._used_up(budgets_over(self.member, issue)):
                return Run(kind=Run.Kind.REPLY, issue=issue)
            self._passed_over.append(issue.id)
        return None

    def _last_replies(self) -> Run | None:
        return self._reply(also_own_work=True) if self.saved_budget else None

    def _work(self) -> Run | None:
        # Companies and projects under which nothing may start, and under which only pressing work may.
        closed: list[UUID] = []
        low: list[UUID] = []
        while first := _first_ready(self.member.id, self.member.role_id, self._passed_over, closed, low):
            issue = first[0]
            budgets = budgets_over(self.member, issue)
            if self._is_outside and (budget := self._used_up(budgets)):
                if budget.scope == Budget.Scope.TREE:
                    self._passed_over.append(issue.id)
                else:
                    closed.append(_reach_of(budget))
            elif budget := low_budget_against(issue, budgets):
                self.saved_budget = budget
                low.append(_reach_of(budget))
            else:
                return Run(kind=Run.Kind.WORK, issue=issue)
        return None

    @property
    def _is_outside(self) -> bool:
        """It spends where no call can be checked, so a used-up budget has to stop it here."""
        return self.agent.adapter != Agent.Adapter.LLM

    def _used_up(self, budgets: list[Budget]) -> Budget | None:
        used_up = next((budget for budget in budgets if budget.is_used_up), None)
        self.saved_budget = used_up or self.saved_budget
        return used_up


@prepared
def _first_asking(member_id: UUID, passed_over: list[UUID], also_own_work: bool) -> QuerySet[InboxItem, Any]:
    items = open_items(member_id).filter(reason__in=ANSWERABLE, shown_to=None, issue__isnull=False)
    if not also_own_work:
        # News about an issue that the agent can work on reaches it with that work, in its turn.
        items = items.exclude(Exists(ready_issues().filter(pk=OuterRef("issue"), assignee=member_id)))
    return items.exclude(issue__id__in=passed_over).order_by("id").values_list("issue", flat=True)[:1]


@prepared
def _first_ready(
    member_id: UUID, role_id: UUID | None, passed_over: list[UUID], closed: list[UUID], low: list[UUID]
) -> QuerySet[Issue]:
    can_wait = Q(status=Status.TODO) & ~Q(priority=Priority.CRITICAL)
    wanted = ~Q(pk__in=passed_over) & ~_under(closed) & ~(_under(low) & can_wait)
    # Each status and each kind of assignee is asked for apart, because each is then the head of an index.
    heads = [
        Subquery(ready_issues([status]).filter(whose, wanted).order_by(*PICKING_ORDER).values("pk")[:1])
        for status in WORKABLE
        for whose in (Q(assignee=member_id), Q(assignee=None, assignee_role=role_id))
    ]
    return Issue.objects.filter(pk__in=heads).order_by(*PICKING_ORDER)[:1]


def _reach_of(budget: Budget) -> UUID:
    """An agent's own budget covers all that it does in its company."""
    return budget.id if budget.scope == Budget.Scope.PROJECT else budget.company_id


def _under(ids: list[UUID]) -> Q:
    return Q(company__id__in=ids) | Q(project__id__in=ids, project__isnull=False)


def _still_wanted(run: Run) -> bool:
    """Ends a parked run whose issue people have dealt with in the meantime."""
    if run.kind == Run.Kind.WORK:
        wanted = run.issue.last_holder == run.id
    else:
        wanted = open_items(run.agent_id).filter(issue=run.issue_id).exists()
    if not wanted:
        overrule(run)
    return wanted
