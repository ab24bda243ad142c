"""Identifies the caller from a token, for REST and MCP alike."""

from datetime import timedelta
from uuid import UUID

from django.db import DatabaseError
from django.db.models import QuerySet
from django.utils import timezone

from agents.models import Run
from agents.runs.live import fenced_actor
from company.access.actor import Actor
from company.access.queries import as_uuid, digest_of, live_keys
from company.core.disk import is_caused_by_full_disk
from company.core.errors import NotFound, Unauthenticated
from company.db.prepared import prepared
from company.db.rows import store_unlocked
from company.models import ApiKey, Member
from company.models.lock import company_transaction
from company.web.api.callers import RUN_HEADER, Caller
from tasks.actions.checkout import renew_leases
from tasks.models import Issue
from tasks.rules import limits

# Renewing is a write, so a busy key does it only this often.
RENEWAL_GAP = timedelta(seconds=10)


def identify(token: str, run_id: str | None = None) -> Caller:
    """Call it for each request: it sees a revoked key, and it renews the key's leases."""
    key = next(iter(_keys_with(digest_of(token))), None)
    if key is None:
        raise Unauthenticated("That token is not valid.", field="Authorization")
    if key.last_used_at is None or timezone.now() - key.last_used_at > RENEWAL_GAP:
        try:
            _note_use(key)
        except DatabaseError as error:
            # Reading needs no space.
            if not is_caused_by_full_disk(error):
                raise
    if key.member is None:
        return Caller(key, token)
    run = key.run_id or run_id
    agent = _as_run(key.member, run) if run else Actor(key.member, holder=key.id)
    return Caller(key, token, agent)


@prepared
def _keys_with(digest: str) -> QuerySet[ApiKey]:
    return live_keys().select_related("user", "member__company__revision").filter(digest=digest)


@prepared
def _runs_with(run_id: UUID, agent_id: UUID) -> QuerySet[Run]:
    return Run.objects.select_related("agent").filter(pk=run_id, agent=agent_id).exclude(kind=Run.Kind.CHAT)


def _note_use(key: ApiKey) -> None:
    store_unlocked(key, last_used_at=timezone.now())
    for company_id in set(Issue.objects.filter(holder=key.id).values_list("company", flat=True)):
        with company_transaction(company_id):
            renew_leases([key.id], limits.KEY_LEASE)


def _as_run(agent: Member, run_id: UUID | str) -> Actor:
    id = as_uuid(run_id)
    run = next(iter(_runs_with(id, agent.id)), None) if id else None
    if run is None:
        raise NotFound(f"{RUN_HEADER} names no run of {agent}.", field=RUN_HEADER)
    run.agent.member = agent
    return fenced_actor(run)
