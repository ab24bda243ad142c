"""The promises that can be read off the database at any moment, worked out from its rows afresh."""

from collections import Counter

from django.db.models import F, Sum

from agents.models import Charge, DailySpend, Run, SpendTotal, Workspace
from agents.workspace.branch import Branch
from agents.workspace.repository import INTEGRATION
from company.models import Activity, Budget, Member
from tasks.models import ENDED, Blocker, InboxItem, Issue, Status, Tally, Wait
from tasks.rules import limits
from tasks.rules.next_move import RELATED, next_moves


def check_promises(company):
    company.refresh_from_db()
    issues = list(Issue.objects.filter(company=company).select_related(*RELATED))
    check_holders(company, issues)
    check_money(company, issues)
    check_counts(company, issues)
    check_next_moves(company, issues)
    check_bounds(issues)
    check_deliveries(company)


def check_holders(company, issues):
    runs = {run.id: run for run in Run.objects.filter(company=company)}
    for issue in issues:
        if issue.holder in runs:
            assert runs[issue.holder].status == "running", f"{issue} is held by a run that is not live"
            assert runs[issue.holder].agent_id == issue.assignee_id
    working = [run for run in runs.values() if run.status == "running" and run.kind == "work"]
    by_id = {issue.id: issue for issue in issues}
    entitled = Counter(run.issue_id for run in working if by_id[run.issue_id].last_holder == run.id)
    assert max(entitled.values(), default=1) == 1
    live = Counter((run.agent, run.kind) for run in runs.values() if run.status == "running")
    for (agent, kind), count in live.items():
        assert kind == "chat" or count <= agent.concurrency, f"{agent} has {count} live {kind} runs"


def check_money(company, issues):
    charges = list(Charge.objects.filter(company=company))
    for budget in Budget.objects.filter(company=company):
        own = [charge for charge in charges if str(budget.id) in charge.budget_ids]
        assert budget.reserved == sum(charge.reserved for charge in own if charge.state == "reserved")
        assert budget.booked == sum(charge.amount for charge in own), f"{budget} is booked wrongly"
        assert (
            sum(charge.amount for charge in own if charge.state != "reported") + budget.reserved
            <= budget.limit
        )
    total = sum(charge.amount for charge in charges)
    totals = SpendTotal.objects.filter(company=company)
    by_month = [totals.filter(kind=kind) for kind in ("agent", "project", "model")]
    for sums in (DailySpend.objects.filter(company=company), totals.filter(subject=company.id), *by_month):
        assert (sums.aggregate(sum=Sum("amount"))["sum"] or 0) == total
    on_issues = sum(charge.amount for charge in charges if charge.issue_id and not charge.issue.is_chat)
    assert sum(issue.cost for issue in issues if not issue.parent_id) == on_issues


def check_counts(company, issues):
    by_id = {issue.id: issue for issue in issues}
    links = Blocker.objects.filter(issue__company=company).values_list("issue", "blocker")
    open_blockers = Counter(issue for issue, blocker in links if by_id[blocker].is_open)
    children = Counter(issue.parent_id for issue in issues)
    open_children = Counter(issue.parent_id for issue in issues if issue.is_open)
    for issue in issues:
        assert issue.open_blockers == open_blockers[issue.id]
        assert (issue.sub_issues, issue.open_sub_issues) == (children[issue.id], open_children[issue.id])
        parent = by_id.get(issue.parent_id)
        assert issue.path == ([*parent.path, str(parent.id)] if parent else [])
    tallies = {
        (row.goal_id, row.project_id, row.status): row.issues for row in Tally.objects.filter(company=company)
    }
    assert +Counter(tallies) == Counter((issue.goal_id, issue.project_id, issue.status) for issue in issues)


def check_next_moves(company, issues):
    """Every open issue has a next move, and what it claims is so."""
    moves = next_moves(issues, company)
    told = set(InboxItem.objects.filter(company=company).values_list("member", "issue"))
    roles = set(Member.objects.filter(company=company, is_active=True).values_list("role", flat=True))
    parked = {run.id: run for run in Run.objects.filter(company=company, status="parked")}
    for issue in issues:
        move = moves[issue.id]
        assert (move is None) == (issue.status in (Status.BACKLOG, *ENDED))
        if move is None or move.kind == "run" or company.paused or (move.member and move.member.paused):
            continue
        if move.kind == "issue":
            assert issue.open_sub_issues if issue.waits_for == Wait.SUB_ISSUES else issue.open_blockers
        elif run := parked.get(issue.last_holder):
            assert run.resume_at or run.approval_id or run.parked_for == Wait.MODEL
        elif issue.status in (Status.BLOCKED, Status.IN_REVIEW) and move.member and move.member.is_agent:
            waiting = InboxItem.objects.filter(member=move.member, issue=issue, handled_at=None)
            assert waiting.exists(), f"{move.member} will never hear of {issue}"
        elif move.kind == "person":
            # A person knows of what they did themselves.
            assert (
                (move.member.id, issue.id) in told
                or issue.waits_for == Wait.PLAN
                or _acted(move.member, issue)
            )
        else:
            assert issue.status != Status.BLOCKED, f"{issue} is blocked on nothing"
            assert issue.assignee or issue.waits_for == Wait.MERGE or issue.assignee_role_id in roles


def _acted(member, issue):
    return Activity.objects.filter(actor=member, issue_id=issue.id).exists()


def check_bounds(issues):
    for issue in issues:
        assert len(issue.path) <= limits.DEPTH
        assert issue.review_rounds <= limits.REVIEW_ROUNDS
        assert issue.lapses < limits.LAPSES


def check_deliveries(company):
    """Code that no person has declared done was checked, reviewed and merged, and is all that was written."""
    done = Workspace.objects.filter(
        issue__company=company, issue__status=Status.DONE, project=F("issue__project")
    )
    for workspace in done.select_related("issue", "project"):
        issue, events = workspace.issue, Activity.objects.filter(issue_id=workspace.issue_id).order_by("id")
        is_forced = events.filter(verb="issue.moved").last().actor.is_person
        if is_forced or not issue.authors:
            continue
        assert not issue.has_unmerged_work, f"{issue} is done with work that is not merged"
        branch = Branch(workspace)
        assert branch.git.find("HEAD") == workspace.head, f"{issue} has commits beyond the reviewed one"
        with branch.locked():
            unsaved = workspace.folder.exists() and branch.worktree.changed_paths()
        assert not unsaved, f"{issue} is done with {unsaved} not committed"
        if workspace.project.check_command:
            assert (workspace.check_passed, workspace.checked_head) == (True, workspace.head), (
                f"{issue} is unchecked"
            )
        if workspace.files and workspace.project.uses_pull_requests:
            merged = workspace.pull_requests.filter(state="merged", pushed=workspace.head)
            assert merged.exists(), f"{issue} has no merged pull request"
            assert branch.repository.git.contains(INTEGRATION, workspace.merged_as), f"{issue} is not fetched"
        elif workspace.files:
            assert str(events.filter(verb="issue.accepted").last().actor_id) not in issue.authors
            assert branch.repository.git.contains(INTEGRATION, workspace.head), f"{issue} is not merged"
