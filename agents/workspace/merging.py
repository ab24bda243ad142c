"""Merging accepted work into a project's integration branch, in batches under one check."""

import logging
import time
from contextlib import suppress
from pathlib import Path

from django.conf import settings
from django.db import Error as DatabaseError
from filelock import FileLock, Timeout

from agents.models import Run
from agents.workspace.actions import Check
from agents.workspace.candidates import Candidates, candidates_on
from agents.workspace.checks import CheckStopped, check_once
from agents.workspace.merge_queue import QueuedIssue, awaiting_merge
from agents.workspace.repository import INTEGRATION_REF
from agents.workspace.returns import with_evidence
from company.core.errors import Refusal
from company.core.threads import stopping
from company.db.transactions import release_connection
from company.models.lock import company_transaction
from tasks.actions.finishing import require_no_open_sub_issues
from tasks.models import Issue, Status, Wait

log = logging.getLogger(__name__)

BATCH_SIZE = 16
#: The longest wait for reviews that are under way. One that just misses a batch costs another check.
GATHER_SECONDS = 2


def merge_accepted(issue_id: str) -> None:
    """Merge everything that waits in this issue's project, oldest first. Safe to kill and to repeat."""
    if not (named := awaiting_merge().filter(pk=issue_id).first()):
        return
    queue = awaiting_merge().filter(project=named.project_id).select_related("project").order_by("updated_at")
    lock = FileLock(Path(settings.HOME, "repositories", f"{named.project_id}.merging"), blocking=False)
    # The lock's holder checks the queue again after releasing it, so a job that finds it taken can return.
    with suppress(Timeout):
        while queue.exists() and not stopping.is_set():
            with lock:
                _gather(named)
                if issues := list(queue[:BATCH_SIZE]):
                    _attempt([QueuedIssue(issue) for issue in issues])


def _gather(issue: Issue) -> None:
    if not (issue.project and issue.project.check_command):
        return
    live = Run.objects.filter(company=issue.company_id, kind=Run.Kind.REPLY, status=Run.Status.RUNNING)
    reviews = live.filter(
        issue__project=issue.project, issue__status=Status.IN_REVIEW, issue__waits_for=Wait.NOTHING
    )
    deadline = time.monotonic() + GATHER_SECONDS
    while reviews.exists() and time.monotonic() < deadline:
        release_connection()
        stopping.wait(0.1)


def _attempt(batch: list[QueuedIssue]) -> None:
    try:
        _merge(batch)
    except CheckStopped:
        pass
    except DatabaseError:
        raise
    except Exception as error:
        if len(batch) > 1:
            # One at a time, until the issue that causes this is the first.
            return _attempt(batch[:1])
        if not isinstance(error, Refusal):
            log.exception("Merging %s broke", batch[0].issue)
        batch[0].give_up(error)


def _merge(batch: list[QueuedIssue]) -> None:
    repository = batch[0].branch.repository
    assert repository, "only a project's work is merged"
    tip = repository.refresh()
    with candidates_on(repository, tip) as candidates:
        # One that conflicts only with another of the batch stays in the queue, since that other may yet fail.
        batch = [each for each in batch if each.fits(tip) and candidates.add(each.branch, each.head)]
        good, passed, failed = _find_failure(batch, candidates)
        if good and not _publish(batch[:good], candidates, passed):
            return
    if failed:
        batch[good].record(failed)
        why = "The check fails once this is merged with the other accepted work. When you go on, "
        batch[good].send_back(with_evidence(why + "your files will include that work.", failed.output))


def _find_failure(batch: list[QueuedIssue], candidates: Candidates) -> tuple[int, Check | None, Check | None]:
    """How many pass together from the start, their check, and the check that fails with one more."""
    project = candidates.repository.project
    if not project.check_command:
        return len(batch), None, None
    approved = all(each.branch.workspace.has_passed for each in batch)
    good, bad, count, passed, failed = 0, len(batch) + 1, len(batch), None, None
    while bad - good > 1:
        commit = candidates.commits[count - 1]
        check = check_once(project, commit, candidates.root, lambda: _should_stop(batch), approved=approved)
        if check.passed:
            good, passed = count, check
        else:
            bad, failed = count, check
        count = (good + bad) // 2
    return good, passed, failed


def _publish(batch: list[QueuedIssue], candidates: Candidates, check: Check | None) -> bool:
    """False if something has changed since the check. The issues then stay first in the queue."""
    repository = candidates.repository
    with repository.locked():
        if repository.tip() != candidates.tip or _should_stop(batch):
            return False
        candidates.copy_to_repository(len(batch))
        # Under the company's lock, so that work which a person has just cancelled is not merged.
        with company_transaction(repository.project.company_id):
            if not all(each.is_wanted() for each in batch):
                return False
            for each in batch:
                each.issue.refresh_from_db()
                require_no_open_sub_issues(each.issue)
            repository.git("update-ref", INTEGRATION_REF, candidates.commits[len(batch) - 1], candidates.tip)
            for each, commit in zip(batch, candidates.commits, strict=False):
                if check:
                    each.record(check)
                each.finish(commit)
    return True


def _should_stop(batch: list[QueuedIssue]) -> bool:
    waiting = awaiting_merge().filter(pk__in=[each.issue.pk for each in batch]).count()
    release_connection()
    return waiting < len(batch) or stopping.is_set()
