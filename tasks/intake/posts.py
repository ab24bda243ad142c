"""Posting back to a chat, once. A post that may have gone out is not repeated."""

from datetime import timedelta
from typing import cast
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone

from company.access.vault import redact
from company.actions.sweeps import sweep
from company.core.sleep import overdue_at
from company.core.text import shorten, storable
from company.db.rows import store
from company.db.transactions import atomically, release_connection
from company.models.lock import company_transaction
from tasks.actions.inbox import alert
from tasks.intake.services import SERVICES
from tasks.intake.services.chat import Chat, Outcome, PostError
from tasks.models import ENDED, Issue, Status
from tasks.models.intake import KEY_LENGTH, Post, Source
from tasks.queries import results_of

POSTING_JOB = "tasks.send_posts"
RETRY_MINUTES = (1, 5, 15)
#: A post that has been under way for this long was cut off by a crash.
SENDING = timedelta(minutes=2)
LONGEST_WAIT_SECONDS = 86_400
State = Post.State


def ready_posts() -> QuerySet[Post]:
    now = timezone.now()
    due = Post.objects.filter(state=State.WAITING, due_at__lte=now, source__quiet_until__lte=now)
    return due.filter(Q(issue=None) | Q(issue__status__in=ENDED))


def send_posts(source_id: UUID) -> None:
    while post := _claim_next(source_id):
        source = post.source
        service = cast(Chat, SERVICES[source.kind])
        text = redact(source.company, _result_of(post.issue) if post.issue else post.text)
        release_connection()
        try:
            key = service.post(service.bot_of(source), post.address, text)
        except PostError as error:
            _note_failure(post, error)
        else:
            with atomically():
                store(post, state=State.SENT, due_at=None, key=shorten(storable(key), KEY_LENGTH))


def give_up_on_cut_off() -> None:
    cut_off = Post.objects.filter(state=State.SENDING, due_at__lte=overdue_at(SENDING))
    error = PostError(Outcome.UNKNOWN, "Pulseboard stopped while it was posting")
    sweep(
        "close a post that was cut off",
        cut_off,
        lambda post: _note_failure(post, error),
        company="source__company",
    )


def _claim_next(source_id: UUID) -> Post | None:
    """Services limit a bot's rate, so a source has one post under way at a time."""
    if Post.objects.filter(source=source_id, state=State.SENDING, due_at__isnull=False).exists():
        return None
    ready = (
        ready_posts().filter(source=source_id).select_related("source__company", "source__bot_token", "issue")
    )
    post = ready.order_by("id").first()
    if post is None:
        return None
    with atomically():
        unclaimed = Post.objects.filter(pk=post.pk, state=State.WAITING, failures=post.failures)
        return post if unclaimed.update(state=State.SENDING, due_at=timezone.now() + SENDING) else None


def _result_of(issue: Issue) -> str:
    if issue.status == Status.CANCELLED:
        return f"{issue} was cancelled: {issue.title}"
    return f"{issue} is done: {issue.title}\n\n{results_of([issue.id]).get(issue.id, '')}".strip()


def _note_failure(post: Post, error: PostError) -> None:
    source: Source = post.source
    with company_transaction(source.company_id):
        if error.outcome == Outcome.LATER and post.failures < len(RETRY_MINUTES):
            wait = min(error.retry_after, LONGEST_WAIT_SECONDS) or RETRY_MINUTES[post.failures] * 60
            due_at = timezone.now() + timedelta(seconds=wait)
            store(post, state=State.WAITING, due_at=due_at, failures=post.failures + 1)
            if error.retry_after:
                store(source, quiet_until=due_at)
            return
        store(post, state=State.FAILED, due_at=None)
        what = f"The result of {post.issue}" if post.issue else f"The answer “{post.text}”"
        fate = "may not have reached" if error.outcome == Outcome.UNKNOWN else "was not posted to"
        cause = shorten(redact(source.company, storable(str(error))), 300)
        text = f"{what} {fate} {source}, and is not sent again: {cause}."
        alert(source.company_id, text, key=f"post:{source.id}:{post.id}", issue=post.issue)
