"""Asking the forge to merge accepted work, one issue at a time for each project."""

from functools import partial

from django.utils import timezone

from agents.forge import actions, wording
from agents.forge.base_branch import BaseBranch
from agents.forge.clients.base import Forge
from agents.forge.clients.errors import ForgeError, Refused
from agents.forge.connection import link_of, run_exclusively, with_forge
from agents.forge.review import Review
from agents.models import PullRequest
from agents.workspace.branch import Branch
from agents.workspace.checks import CheckStopped
from company.celery import enqueue
from company.core.errors import Refusal
from company.db.rows import store_unlocked
from tasks.actions.delivery import WATCH_JOB
from tasks.actions.finishing import require_no_open_sub_issues
from tasks.models import Issue, Project, Wait

FORGE_MERGE_JOB = "agents.merge_pull_request"
#: Checks in a row during which the base may move before a person is told.
TRIES = 3


def merge_pull_request(issue_id: str, head: str) -> None:
    """A poll has found this commit ready. If this job is lost or has to wait, the next poll sends another."""
    accepted = actions.in_review().filter(pk=issue_id, waits_for=Wait.MERGE, workspaces__head=head)
    is_open = PullRequest.objects.filter(
        workspace__issue__in=accepted, is_watched=True, state="open", pushed=head
    )

    def is_wanted() -> bool:
        return is_open.exists()

    def merge(issue: Issue, project: Project, forge: Forge) -> None:
        review = Review.of(issue, project)
        try:
            for _ in range(TRIES):
                base = BaseBranch(project)
                if not (is_wanted() and review.is_pushed and _passes_with(base, review) and is_wanted()):
                    return
                # The last thing before the request, since no forge lets that name the base's commit.
                if not base.has_moved():
                    _request_merge(review, forge)
                    return
            _hold(review, f"{project.branch} gets new commits faster than the check runs")
        except CheckStopped:
            pass
        except ForgeError:
            raise
        except Refusal as refusal:
            review.stop(f"{issue} was accepted but cannot be merged. {refusal}")

    if (issue := accepted.select_related("project").first()) and (project := issue.project):
        run_exclusively(
            project, "merging", partial(with_forge, project, partial(merge, issue, project), task="pulls")
        )


def _passes_with(base: BaseBranch, review: Review) -> bool:
    """The base may have moved since the issue was checked, and not every repository has CI."""
    workspace = review.workspace
    branch, head = Branch(workspace), workspace.head
    require_no_open_sub_issues(review.issue)
    if not base.tip or base.conflict_with(workspace):
        return False
    # The forge merges with its own commit, which lacks any work that was merged here.
    both = f"{base.upstream} {head}"
    if (
        not review.project.check_command
        or review.row.checked_merge == both
        or branch.git.contains(head, base.upstream)
    ):
        return True
    with branch.locked():
        branch.note_accepted(base.tip)
    if (merge := branch.git.merge(base.upstream, head)).conflicts:
        _hold(review, f"it conflicts with {review.project.branch}")
        return False
    candidate = branch.commit(merge.tree, [base.upstream, head], "Merge", None)
    why_not = (
        f"The check fails once this is merged with {review.project.branch}. When you go on, your files "
        "will include its new commits."
    )
    if passed := review.passes_check(candidate, why_not):
        store_unlocked(review.row, checked_merge=both)
    return passed


def _request_merge(review: Review, forge: Forge) -> None:
    row = review.row
    assert row.number
    try:
        forge.merge(row.number, row.pushed)
    except Refused as refusal:
        # A forge also refuses for a moment after each push, and once a pull request is merged.
        if row.refused_at is None:
            store_unlocked(link_of(review.project), pulls_due_at=timezone.now())
        elif forge.pull(row.number).state == "open":
            _hold(review, refusal.message)
        store_unlocked(row, refused_at=timezone.now())
    else:
        enqueue(WATCH_JOB, review.project.id)


def _hold(review: Review, obstacle: str) -> None:
    reason = wording.cannot_merge_yet(review.row, obstacle)
    actions.hold_merge(review.system, issue=review.issue, reason=reason)
