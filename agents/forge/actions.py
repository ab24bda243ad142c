"""What a pull request does to its issue. The forge has been asked before these are called."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from agents.forge import wording
from agents.forge.clients.base import Pull, Remark
from agents.models import PullRequest
from agents.workspace.actions import Check, record_check
from agents.workspace.returns import with_evidence
from company.access.actor import Actor, action
from company.access.queries import responsible_person
from company.access.vault import scrub
from company.actions.activity import record
from company.celery import enqueue
from company.db.rows import store
from tasks.actions.comments import add_move_comment
from tasks.actions.creating import fields_for_status
from tasks.actions.delivery import SAVE_JOB
from tasks.actions.finishing import send_back
from tasks.actions.handover import hand_to_person
from tasks.actions.importing import OutsideComment, import_comments
from tasks.actions.inbox import alert, notify
from tasks.actions.moves import move
from tasks.models import InboxItem, Issue, Project, Reason, Status, Wait

State = PullRequest.State
_CLOSED = "was closed without being merged"


def in_review() -> QuerySet[Issue]:
    """The issues whose changes wait on a forge."""
    issues = Issue.objects.filter(status=Status.IN_REVIEW, has_changes=True, company__paused=False)
    return issues.filter(project__delivery=Project.Delivery.PULL_REQUEST)


def is_in_review(issue: Issue, head: str) -> bool:
    """Whether this commit is still the one that is under review."""
    return in_review().filter(pk=issue.pk, workspaces__head=head).exists()


@dataclass
class Feedback:
    """What is new on a pull request since it was last read."""

    remarks: list[Remark] = field(default_factory=list)
    #: From people who may not write to the repository.
    ignored: list[Remark] = field(default_factory=list)
    failures: list[OutsideComment] = field(default_factory=list)
    #: Why it no longer fits its base.
    conflict: str = ""
    #: Those that differ from the pull request's `digests`.
    digests: dict[str, str] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.remarks or self.ignored or self.failures or self.conflict or self.digests)


@dataclass(frozen=True)
class Merged:
    #: The last commit of the branch that was merged, and the commit that has it on the base.
    head: str
    commit: str
    #: Of `commit`. None if the project has no check, or if `obstacle` says why it cannot be run.
    check: Check | None
    obstacle: str


@action
def record_opened(actor: Actor, *, issue: Issue, row: PullRequest, pull: Pull, **facts: Any) -> None:
    url = pull.url if pull.url.startswith(("http://", "https://")) else ""
    # Some CI starts only now, so the wait for it does too.
    store(row, number=pull.number, url=url, state=State.OPEN, pushed_at=timezone.now(), **facts)
    record(actor, "pull_request.opened", f"opened {row} for {issue}", issue_id=issue.id, url=url)


@action
def describe(actor: Actor, *, issue: Issue, note: str) -> None:
    store(issue, pull_request_note=note)


@action
def apply_feedback(
    actor: Actor, *, issue: Issue, row: PullRequest, feedback: Feedback, head: str, forge: str
) -> None:
    """Put all of it on the issue, and wake the author once. `head` is the commit that it was read for."""
    is_waiting = bool(head) and is_in_review(issue, head)
    for remark in feedback.ignored:
        summary = f"left out a comment on {row} by {remark.author}, who may not write to the repository"
        record(actor, "pull_request.comment_ignored", scrub(actor.company, summary), issue_id=issue.id)
    asking = _add_remarks(actor, issue, row, feedback.remarks, forge)
    failures = feedback.failures if is_waiting else []
    failed = import_comments(actor, issue, forge, failures)
    read = [remark.key for remark in feedback.remarks + feedback.ignored] + [each.key for each in failures]
    store(row, seen=row.seen + read, digests=row.digests | feedback.digests)
    if issue.status == Status.IN_PROGRESS and issue.assignee_id:
        for comment in issue.comments.filter(number__in=asking):
            notify(actor, issue.assignee_id, Reason.SENT_BACK, issue, comment=comment)
    if not is_waiting:
        if issue.status in (Status.IN_PROGRESS, Status.IN_REVIEW):
            store(row, overtaken=row.overtaken + asking)
        return
    asking = _not_shown(issue, row.overtaken) + asking
    store(row, overtaken=[])
    reasons = [feedback.conflict] if feedback.conflict else []
    if failed:
        reasons.append(f"CI has failed on {row}: {_numbers([each.number for each in failed])}.")
    if asking:
        reasons.append(
            f"Reviewers have written on {row}: {_numbers(asking)}. Your summary is posted there when you "
            "finish again. To answer one in its thread, start a comment with its number, as in "
            f"“#{asking[0]} Done.”"
        )
    if reasons:
        store(row, asked_from=row.asked_from or min(asking, default=None))
        return_to_author(actor, issue=issue, row=row, head=head, why="\n\n".join(reasons))


def _add_remarks(
    actor: Actor, issue: Issue, row: PullRequest, remarks: Sequence[Remark], forge: str
) -> list[int]:
    """Returns the numbers of the comments that ask for an answer, which an approval does not."""
    by_key = {remark.key: remark for remark in remarks}
    edited = issue.comments.filter(external_key__in=[remark.edits for remark in remarks if remark.edits])
    numbers = dict(edited.values_list("external_key", "number"))
    # Dated now, so that the timeline has them where the author read them.
    outside = [
        replace(wording.comment_from(remark, numbers.get(remark.edits)), created_at=None)
        for remark in remarks
    ]
    added = {each.number: by_key[each.external_key] for each in import_comments(actor, issue, forge, outside)}
    asking = [number for number, remark in added.items() if remark.verdict != "approved"]
    threads = {str(number): remark.thread for number, remark in added.items()}
    store(row, threads=row.threads | threads, asked_from=row.asked_from or min(asking, default=None))
    return asking


def _not_shown(issue: Issue, numbers: list[int]) -> list[int]:
    shown = InboxItem.objects.filter(member=issue.assignee_id, comment__issue=issue, shown_to__isnull=False)
    return sorted(set(numbers) - set(shown.values_list("comment__number", flat=True))) if numbers else []


def _numbers(numbers: list[int]) -> str:
    return f"comment{'s' * (len(numbers) > 1)} {', '.join(f'#{number}' for number in numbers)}"


@action
def return_to_author(
    actor: Actor, *, issue: Issue, row: PullRequest, head: str, why: str, evidence: str = ""
) -> None:
    """It counts as a review round."""
    if is_in_review(issue, head):
        store(row.workspace, caught_up_for="")
        send_back(actor, issue, with_evidence(why, evidence))


@action
def stop(actor: Actor, *, issue: Issue, reason: str) -> None:
    """Something is wrong that only a person can put right."""
    if in_review().filter(pk=issue.pk).exists():
        hand_to_person(actor, issue, reason)


@action
def void_acceptance(actor: Actor, *, issue: Issue, row: PullRequest) -> None:
    """What was accepted is no longer what would be merged."""
    if issue.waits_for == Wait.MERGE:
        add_move_comment(actor, issue, f"Commits were added to {row} after it was accepted.", field="note")
        move(actor, issue, Status.IN_REVIEW, **fields_for_status(issue, Status.IN_REVIEW, False))


@action
def hold_merge(actor: Actor, *, issue: Issue, reason: str) -> None:
    """Tell a person, once. The issue stays accepted, and is merged as soon as it can be."""
    if issue.waits_for == Wait.MERGE and issue.waits_on_id:
        store(issue, wait_reason=reason)
    elif issue.waits_for == Wait.MERGE:
        reviewer = issue.reviewer if issue.reviewer and issue.reviewer.is_active else issue.sponsor
        person = responsible_person(reviewer)
        move(actor, issue, Status.IN_REVIEW, waits_for=Wait.MERGE, waits_on=person, wait_reason=reason)


@action
def record_closed(actor: Actor, *, issue: Issue, row: PullRequest) -> None:
    # Its branch may have been deleted with it.
    store(row, state=State.CLOSED, pushed_at=None)
    store(issue, pull_request_note="")
    if issue.is_open and issue.status != Status.BACKLOG:
        advice = "Cancel the issue, or say what should change and try again, which reopens it."
        hand_to_person(actor, issue, f"[{str(row).capitalize()}]({row.url}) {_CLOSED}. {advice}")


@action
def record_reopened(actor: Actor, *, issue: Issue, row: PullRequest) -> None:
    store(row, state=State.OPEN)
    record(actor, "pull_request.reopened", f"saw {row} reopened", issue_id=issue.id)
    if issue.waits_for == Wait.RESCUE and _CLOSED in issue.wait_reason:
        is_complete = issue.has_changes and not issue.has_unsaved_files and row.workspace.head == row.pushed
        to = Status.IN_REVIEW if is_complete else Status.TODO
        move(actor, issue, to, reason=Reason.UNBLOCKED, **fields_for_status(issue, to, False))


@action
def record_merged(actor: Actor, *, issue: Issue, row: PullRequest, merge: Merged) -> None:
    """The issue is done only if the result has passed. The merge cannot be undone from here."""
    workspace = row.workspace
    workspace.refresh_from_db()
    has_more, may_have_more = workspace.head not in (merge.head, row.pushed), issue.has_unsaved_files
    store(row, state=State.MERGED, is_watched=False)
    store(workspace, merged_as=merge.commit)
    record(actor, "issue.merged", f"saw {row} merged", issue_id=issue.id, commit=merge.commit, url=row.url)
    store(issue, has_changes=False, has_unsaved_files=False, pull_request_note="")
    if merge.obstacle or (merge.check and not merge.check.passed):
        _report_bad_merge(actor, issue, row, merge)
    elif issue.is_open and issue.open_sub_issues:
        move(actor, issue, Status.BLOCKED, waits_for=Wait.SUB_ISSUES)
    elif issue.is_open:
        move(actor, issue, Status.DONE)
    if has_more or may_have_more:
        # A person merged it while its author was at work. Saving that work tells the owners of it.
        store(issue, has_changes=has_more, has_unsaved_files=True)
        enqueue(SAVE_JOB, issue.id)


def _report_bad_merge(actor: Actor, issue: Issue, row: PullRequest, merge: Merged) -> None:
    text = f"{str(row).capitalize()} of {issue} was merged as {merge.commit[:8]}, "
    if merge.check:
        text += "and the check fails on that commit."
        add_move_comment(actor, issue, with_evidence(text, merge.check.output), field="note")
        record_check(actor, issue=issue, workspace=row.workspace, head=row.workspace.head, check=merge.check)
        advice = "Revert it, or try again to have its author fix it in a new pull request."
    else:
        text += f"which cannot be checked. {scrub(actor.company, merge.obstacle)}"
        advice = "Check it yourself, and then move the issue to done."
    if issue.is_open:
        hand_to_person(actor, issue, f"{text} {advice}")
    else:
        alert(issue.company_id, text, key=f"merged:{row.id}", issue=issue)


@action
def stop_watching(actor: Actor, *, issue: Issue, row: PullRequest) -> None:
    store(row, is_watched=False, state=State.CLOSED)
    store(issue, pull_request_note="")
