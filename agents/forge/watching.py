"""Polling a project's pull requests. Pushes, checks and merges take longer, and are jobs of their own."""

from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from agents.forge import actions, wording
from agents.forge.answers import post_answers
from agents.forge.base_branch import BaseBranch
from agents.forge.clients.base import Forge, Job, Pull, Remark
from agents.forge.clients.errors import Refused, Unavailable
from agents.forge.connection import link_of, run_exclusively, with_forge
from agents.forge.merged import CHECK_MERGED_JOB
from agents.forge.merging import FORGE_MERGE_JOB
from agents.forge.opening import open_pull_request
from agents.forge.pushing import PUSH_JOB
from agents.forge.review import Review
from agents.models import PullRequest
from company.actions.sweeps import sweep
from company.celery import enqueue
from company.db.rows import store_unlocked
from tasks.actions.importing import OutsideComment
from tasks.models import Issue, Project, Status, Wait

State = PullRequest.State
#: Seconds between polls. They grow with the number of pull requests, each of which takes a few requests.
QUICKEST, SLOWEST, FOR_EACH = 15, 50, 2
#: A CI service takes a moment to report that it has started.
CI_STARTS_WITHIN = timedelta(seconds=20)
CI_TIMEOUT = timedelta(hours=2)
MERGE_RETRY = timedelta(seconds=45)
LOGS_AT_ONCE = 3


def watched_issues(project: Project) -> QuerySet[Issue]:
    rows = PullRequest.objects.filter(is_watched=True, workspace__project=project)
    waiting = actions.in_review().filter(company=project.company_id, project=project)
    ids = {*rows.values_list("workspace__issue", flat=True), *waiting.values_list("id", flat=True)}
    return Issue.objects.filter(pk__in=ids).order_by("number")


def watch_pull_requests(project: Project) -> None:
    link, started = link_of(project), timezone.now()

    def poll() -> None:
        issues = watched_issues(project)
        count = issues.count()
        pause = min(max(QUICKEST, count * FOR_EACH), SLOWEST)
        store_unlocked(link, pulls_due_at=started + timedelta(seconds=pause))
        if count:
            with_forge(project, lambda forge: _watch_all(project, issues, forge), task="pulls")

    if not run_exclusively(project, "watching", poll):
        # The poll that is under way may have passed what this one was sent for.
        store_unlocked(link, pulls_due_at=started)


def _watch_all(project: Project, issues: QuerySet[Issue], forge: Forge) -> None:
    base = BaseBranch(project)
    outages: list[Unavailable] = []

    def watch(issue: Issue) -> None:
        # An HTTP error may concern one pull request. A lost connection or a rate limit concerns them all.
        if all(error.http_status for error in outages):
            try:
                _Watch(Review.of(issue, project), forge, base).attempt()
            except Unavailable as error:
                outages.append(error)

    sweep("watch a pull request", issues, watch, locked=False)
    if outages:
        raise outages[-1]


class _Watch:
    def __init__(self, review: Review, forge: Forge, base: BaseBranch) -> None:
        self.review, self.forge, self.base = review, forge, base
        self.issue, self.row, self.system = review.issue, review.row, review.system

    def attempt(self) -> None:
        try:
            self._watch()
        except Refused as refusal:
            self.review.stop(f"Pulseboard cannot go on with {self.row}. {refusal}")
            if not self.issue.is_open:
                actions.stop_watching(self.system, issue=self.issue, row=self.row)

    def _watch(self) -> None:
        review, row, issue = self.review, self.row, self.issue
        pull = self._current()
        if pull and (pull.state == "merged" or self.base.contains(review.workspace, row.pushed)):
            return self._end_as_merged(pull)
        is_wanted = issue.project_id == review.project.id and review.project.uses_pull_requests
        if not (issue.is_open and is_wanted):
            return self._close(pull)
        if pull and pull.state == "closed" and row.state == State.OPEN:
            return actions.record_closed(self.system, issue=issue, row=row)
        if pull and pull.state == "open" and row.state == State.CLOSED:
            actions.record_reopened(self.system, issue=issue, row=row)
        is_open = pull and pull.state == "open"
        if review.is_in_review and (not review.is_pushed or (pull and is_open and pull.head != row.pushed)):
            # Remarks wait too, so that a woken author has the commits that came with them.
            return enqueue(PUSH_JOB, issue.id)
        if review.is_in_review and not is_open:
            pull = open_pull_request(review, self.forge, closed=pull)
        if pull and pull.state == "open":
            self._follow(pull)
        return None

    def _current(self) -> Pull | None:
        """None before it is opened, and once it is deleted or the project has another repository."""
        row = self.row
        if row.number and row.repository == self.forge.key:
            try:
                return self.forge.pull(row.number)
            except Refused as refusal:
                if refusal.http_status != 404:
                    raise
            if row.state == State.OPEN:
                actions.record_closed(self.system, issue=self.issue, row=row)
        elif row.number and row.pushed_at and row.state == State.OPEN:
            store_unlocked(row, state=State.CLOSED, pushed_at=None)
        return None

    def _end_as_merged(self, pull: Pull) -> None:
        # Fetched anew, since what waits for this issue must start from code that has its changes.
        upstream = BaseBranch(self.review.project).upstream
        if pull.state == "open" and pull.head == self.row.pushed:
            # A person has merged the branch by hand, and the forge has not noticed.
            with suppress(Refused):
                self.forge.set_open(pull.number, False)
        self._describe(f"{self.row} was merged, and the result is being checked")
        enqueue(CHECK_MERGED_JOB, self.row.id, pull.head, pull.merge_commit or upstream or pull.head)

    def _describe(self, note: str) -> None:
        if note != self.issue.pull_request_note:
            actions.describe(self.system, issue=self.issue, note=note)

    def _close(self, pull: Pull | None) -> None:
        """If a person has moved the issue to done, its pull request is theirs to merge or close."""
        if pull and pull.state == "open":
            if self.issue.status == Status.DONE and self.issue.has_changes:
                return
            if str(self.row.id) not in wording.marks_in(self.forge.remarks(pull.number)):
                self.forge.comment(pull.number, wording.marked(wording.closing_of(self.issue), self.row.id))
            self.forge.set_open(pull.number, False)
        actions.stop_watching(self.system, issue=self.issue, row=self.row)

    def _follow(self, pull: Pull) -> None:
        review, head = self.review, self.review.workspace.head
        was_accepted = review.is_in_review and self.issue.waits_for == Wait.MERGE
        remarks, jobs = self.forge.remarks(pull.number), []
        feedback = self._feedback_in(remarks)
        if review.is_in_review:
            post_answers(review, self.forge, remarks)
            jobs = self.forge.jobs(pull)
            feedback.failures = self._new_failures(jobs)
            feedback.conflict = self.base.conflict_with(review.workspace)
        if feedback or (review.is_in_review and self.row.overtaken):
            # Without a `head` the author is not sent back, since the issue may have come to review only now.
            facts = {"head": head if review.is_in_review else "", "forge": self.forge.name}
            actions.apply_feedback(self.system, issue=self.issue, row=self.row, feedback=feedback, **facts)
        self._describe(f"{self.row} {_ci_words(jobs)}")
        if was_accepted and self.issue.waits_for == Wait.MERGE:
            self._merge_when_ready(pull, jobs)

    def _feedback_in(self, remarks: list[Remark]) -> actions.Feedback:
        feedback, seen = actions.Feedback(), set(self.row.seen)
        for remark in sorted(remarks, key=lambda each: each.created_at):
            has_words = remark.body.strip() or remark.verdict == "asked for changes"
            digest, last_read = wording.digest_of(remark), self.row.digests.get(remark.key)
            if not has_words or digest == last_read or wording.mark_in(remark.body):
                continue
            feedback.digests[remark.key] = digest
            if remark.key not in seen:
                (feedback.remarks if self.forge.is_heard(remark) else feedback.ignored).append(remark)
            elif last_read and self.forge.is_heard(remark):
                # A new comment, since the author has read the old one. Each edit gets a key of its own.
                feedback.remarks.append(replace(remark, key=f"{remark.key}:{len(seen)}", edits=remark.key))
        return feedback

    def _new_failures(self, jobs: list[Job]) -> list[OutsideComment]:
        failed = [job for job in jobs if job.state == "failed" and job.key not in self.row.seen]
        return [
            wording.failure_from(job, self.forge.log(job) if place < LOGS_AT_ONCE else "")
            for place, job in enumerate(failed)
        ]

    def _merge_when_ready(self, pull: Pull, jobs: list[Job]) -> None:
        now, states = timezone.now(), {job.state for job in jobs}
        age, branch = now - (self.row.pushed_at or now), self.review.project.branch
        is_waiting = "pending" in states or pull.is_undecided or (not jobs and age < CI_STARTS_WITHIN)
        is_backing_off = (
            self.issue.waits_on_id and self.row.refused_at and now - self.row.refused_at < MERGE_RETRY
        )
        if "failed" in states:
            obstacle = "its CI has failed"
        elif is_waiting:
            obstacle = "its checks have not ended in two hours" * (age > CI_TIMEOUT)
        else:
            obstacle = pull.obstacle if pull.base == branch else f"it is no longer aimed at {branch}"
        if obstacle:
            reason = wording.cannot_merge_yet(self.row, obstacle)
            if reason != self.issue.wait_reason:
                actions.hold_merge(self.system, issue=self.issue, reason=reason)
        elif not (is_waiting or is_backing_off):
            enqueue(FORGE_MERGE_JOB, self.issue.id, pull.head)


def _ci_words(jobs: list[Job]) -> str:
    states = {job.state for job in jobs}
    if "failed" in states:
        return "has failed CI"
    return "waits for CI" if "pending" in states else "has passed CI" if states else "is open"
