"""What an agent does next. The code decides, under the company's lock."""

from collections.abc import Iterable
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone

from agents.models import Agent, Run
from agents.runs.endings import overrule
from company.models import Budget
from tasks.actions.checkout import low_budget_against
from tasks.models import WORKABLE, Approval, Issue, Priority, Status
from tasks.models.inbox import ANSWERABLE
from tasks.queries import PICKING_ORDER, budgets_over, open_items, ready_issues


class Picker:
    def __init__(self, agent: Agent, parked: Iterable[Run]) -> None:
        self.agent, self.member = agent, agent.member
        self.parked = [run for run in parked if _still_wanted(run)]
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
        items = open_items(self.member).filter(reason__in=ANSWERABLE, shown_to=None, issue__isnull=False)
        if not also_own_work:
            # News about an issue that the agent can work on reaches it with that work, in its turn.
            own = Q(issue__assignee=self.member.id, issue__holder=None, issue__open_blockers=0)
            items = items.exclude(own & Q(issue__status__in=WORKABLE))
        while issue_id := items.exclude(issue__in=self._passed_over).values_list("issue", flat=True).first():
            issue = Issue.objects.get(pk=issue_id)
            if not self._is_outside or not self._used_up(budgets_over(self.member, issue)):
                return Run(kind=Run.Kind.REPLY, issue=issue)
            self._passed_over.append(issue_id)
        return None

    def _last_replies(self) -> Run | None:
        return self._reply(also_own_work=True) if self.saved_budget else None

    def _work(self) -> Run | None:
        affordable = ready_issues().exclude(pk__in=self._passed_over)
        while issue := self._first_of(affordable):
            budgets = budgets_over(self.member, issue)
            if self._is_outside and (budget := self._used_up(budgets)):
                affordable = affordable.exclude(_under(budget, issue))
            elif budget := low_budget_against(issue, budgets):
                self.saved_budget = budget
                waits = Q(status=Status.TODO) & ~Q(priority=Priority.CRITICAL)
                affordable = affordable.exclude(_under(budget, issue) & waits)
            else:
                return Run(kind=Run.Kind.WORK, issue=issue)
        return None

    def _first_of(self, issues: QuerySet[Issue]) -> Issue | None:
        # Two queries, because each is then the first entry of an index.
        own = issues.filter(assignee=self.member.id).order_by(*PICKING_ORDER)
        for_role = issues.filter(assignee=None, assignee_role=self.member.role_id).order_by(*PICKING_ORDER)
        firsts = [*own[:1], *for_role[:1]]
        return min(firsts, key=lambda issue: [getattr(issue, name) for name in PICKING_ORDER], default=None)

    @property
    def _is_outside(self) -> bool:
        """It spends where no call can be checked, so a used-up budget has to stop it here."""
        return self.agent.adapter != Agent.Adapter.LLM

    def _used_up(self, budgets: list[Budget]) -> Budget | None:
        used_up = next((budget for budget in budgets if budget.is_used_up), None)
        self.saved_budget = used_up or self.saved_budget
        return used_up


def _under(budget: Budget, issue: Issue) -> Q:
    """Issues that are known to count against this budget."""
    if budget.scope == Budget.Scope.TREE:
        return Q(pk=issue.id)
    return Q(project=budget.id) if budget.scope == Budget.Scope.PROJECT else Q(company=budget.company_id)


def _still_wanted(run: Run) -> bool:
    """Ends a parked run whose issue people have dealt with in the meantime."""
    if run.kind == Run.Kind.WORK:
        wanted = run.issue.last_holder == run.id
    else:
        wanted = open_items(run.agent_id).filter(issue=run.issue_id).exists()
    if not wanted:
        overrule(run)
    return wanted
