"""One paid call of a run: reserve, call, then settle and store the reply together."""

import random
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import UUID

from django.utils import timezone

from agents.actions.budget_alerts import ask_for_more
from agents.actions.spend import Unaffordable, reserve, settle
from agents.llm import breaker
from agents.llm.client import Message, Reply, complete, connection_of
from agents.llm.errors import CallError
from agents.llm.terms import Terms, is_ollama, terms_of, window_of
from agents.models import Charge, ModelProfile, Step
from agents.runs.interruptions import LimitReached, Park, RunOver
from agents.runs.live import LiveRun
from company.db import release_connection, writing
from company.models.budget import this_month
from company.money import in_words
from company.queries import owners
from company.rows import load
from tasks.models import Wait


@dataclass(frozen=True)
class Request:
    messages: list[Message]
    tools: list[Message]
    #: Of the messages and tools, in UTF-8.
    size: int
    #: Stores the reply as a step with these fields, in the transaction that settles its cost.
    keep: Callable[[Reply, dict[str, Any]], object]


def call(live: LiveRun, profile_id: UUID, request: Request) -> None:
    profile, charge, started = None, None, time.monotonic()
    try:
        with live.next_step():
            profile = load(ModelProfile, profile_id)
            breaker.admit(profile)
            terms, options = terms_of(profile), connection_of(profile)
            charge = _reserve_worst_case(live, terms, request)
            live.set_doing("thinking")
        release_connection()
        started = time.monotonic()
        reply = complete(profile, request.messages, request.tools, **options, **sizing(terms))
    except breaker.Unavailable:
        raise
    except CallError as error:
        assert profile
        _keep_failure(live, profile, charge, error, time.monotonic() - started)
        raise
    _keep_reply(live, terms, charge, request, reply, time.monotonic() - started)


def sizing(terms: Terms) -> dict[str, int]:
    # Unless told otherwise, Ollama cuts a prompt down to a few thousand tokens without a word.
    window = {"num_ctx": window_of(terms.profile)} if is_ollama(terms.profile) else {}
    return {"max_tokens": terms.max_output, **window}


def reserve_for_run(
    live: LiveRun, amount: int, model_name: str, seconds: float, free_tokens: int = 0
) -> Charge:
    """Reserve inside `live.next_step`, or park the run until there is room."""
    lasts = timedelta(seconds=seconds + 60)
    try:
        return reserve(
            live.member, live.issue, run=live.run, amount=amount, model_name=model_name, lasts=lasts,
            free_tokens=free_tokens,
        )  # fmt: skip
    except Unaffordable as short:
        why = f"It is waiting for money: {short}."
        if short.for_now:
            raise Park(why, timezone.now() + timedelta(seconds=random.uniform(1, 3)), Wait.RETRY) from None
        ask_for_more(short.budget, str(short), live.issue)
        next_month = (this_month() + timedelta(days=31)).replace(day=1)
        until = datetime(next_month.year, next_month.month, 1, tzinfo=UTC)
        raise Park(why, until, Wait.BUDGET, owners(live.company)[0]) from None


def _reserve_worst_case(live: LiveRun, terms: Terms, request: Request) -> Charge:
    worst, profile = terms.worst_case(request.size), terms.profile
    free_tokens = 0 if worst else terms.most_tokens(request.size)
    charge = reserve_for_run(live, worst, profile.model, profile.timeout_seconds, free_tokens)
    # Checked second, because a budget that is too small calls for a raise, not for a manager.
    if live.run.cost + worst > live.agent.run_cap:
        settle(charge, 0)
        raise LimitReached(f"its next step could take it past its cap of {in_words(live.agent.run_cap)}.")
    return charge


def _keep_reply(
    live: LiveRun, terms: Terms, charge: Charge, request: Request, reply: Reply, seconds: float
) -> None:
    run, profile, cost = live.run, terms.profile, terms.cost_of(reply)
    # A reply that gives no usage still counts against the tokens of a free model.
    tokens = {"input_tokens": reply.input_tokens or request.size, "output_tokens": reply.output_tokens}
    totals = {
        "model_name": profile.model,
        "model_calls": run.model_calls + 1,
        "fallback_calls": run.fallback_calls + (profile.id != live.agent.model_id),
        "put_offs": 0,
        "crashes": 0,
        "reason": "",
    }
    try:
        with live.writing():
            settle(charge, cost, **tokens)
            breaker.note_success(profile)
            step = {"name": profile.model, "cost": charge.amount, "seconds": seconds, "totals": totals}
            request.keep(reply, step | tokens)
    except RunOver:
        # Nobody wants the reply any more, but it has been paid for.
        with writing(live.company.id):
            settle(charge, cost, **tokens)
        raise


def _keep_failure(
    live: LiveRun, profile: ModelProfile, charge: Charge | None, error: CallError, seconds: float
) -> None:
    error.args = (live.scrub(str(error)),)
    if charge:
        with writing(live.company.id):
            settle(charge, None if error.maybe_billed else 0)
    with live.writing():
        breaker.note_failure(profile, error.trouble, str(error))
        cost = charge.amount if charge else 0
        live.add_step(
            Step.Kind.NOTE,
            state=Step.State.ERROR,
            name=profile.model,
            text=str(error),
            cost=cost,
            seconds=seconds,
        )
