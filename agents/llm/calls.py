"""One paid call, of the built-in loop or through the gateway: reserve, call, then settle and store it."""

import random
import time
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import UUID

from django.utils import timezone

from agents.llm import breaker
from agents.llm.client import Completion
from agents.llm.errors import CallError, ErrorKind
from agents.llm.pricing import Pricing
from agents.llm.requests import Attempt, ModelRequest
from agents.llm.watching import RESERVATION_MARGIN_SECONDS, Watch
from agents.models import Charge, ModelProfile, Step
from agents.runs.interruptions import LimitReached, Park, RunOver
from agents.runs.payer import Payer
from agents.spend.alerts import alert_used_up
from agents.spend.lost_calls import add_lost_call
from agents.spend.reservations import BudgetExceeded, reserve, settle
from company.access.queries import owners
from company.core.money import in_words
from company.core.threads import stopping
from company.db.rows import load
from company.db.transactions import release_connection
from company.models.budget import this_month
from company.models.lock import company_transaction
from tasks.models import Wait


class _NoRoomYet(Exception):
    """Only the reservations of calls under way stand against this one, which may wait for them."""


def call(payer: Payer, profile_id: UUID, request: ModelRequest) -> None:
    if payer.run and payer.run.seconds >= payer.agent.max_run_seconds:
        raise CallError(ErrorKind.STOPPED, "The run's time has run out.")
    request = request.for_model(profile_id)
    waits_until = time.monotonic() + payer.patience
    while True:
        try:
            return _call_now(payer, profile_id, request, may_wait=time.monotonic() < waits_until)
        except _NoRoomYet:
            release_connection()
            stopping.wait(random.uniform(0.05, 0.5))


def _call_now(payer: Payer, profile_id: UUID, request: ModelRequest, *, may_wait: bool) -> None:
    profile, attempt, charge, started = None, None, None, time.monotonic()
    try:
        with payer.next_step():
            profile = load(ModelProfile, profile_id)
            breaker.admit(profile)
            attempt = request.attempt(profile)
            charge = _reserve_worst_case(payer, attempt, may_wait)
            payer.set_doing("thinking")
        release_connection()
        started = time.monotonic()
        completion = attempt.send(Watch(payer, charge, profile.timeout_seconds))
    except breaker.Unavailable:
        raise
    except CallError as error:
        assert profile
        if charge and attempt:
            with company_transaction(payer.company.id):
                settle_call(charge, attempt.pricing, attempt.size, error)
        _save_failure(payer, profile, charge, error, time.monotonic() - started)
        raise
    _save_completion(payer, profile, attempt, charge, completion, time.monotonic() - started)


def reserve_for_run(
    payer: Payer, amount: int, model_name: str, seconds: float, free_tokens: int = 0, may_wait: bool = False
) -> Charge:
    """Reserve inside `payer.next_step`, or park the run until the budgets can cover it."""
    lasts = timedelta(seconds=seconds + RESERVATION_MARGIN_SECONDS)
    try:
        return reserve(
            payer.member, payer.issue, run=payer.run, amount=amount, model_name=model_name, lasts=lasts,
            free_tokens=free_tokens,
        )  # fmt: skip
    except BudgetExceeded as short:
        why = f"It is waiting for money: {short}."
        if short.is_temporary:
            raise _held_up(why, may_wait) from None
        alert_used_up(short.budget, str(short), payer.issue)
        next_month = (this_month() + timedelta(days=31)).replace(day=1)
        until = datetime(next_month.year, next_month.month, 1, tzinfo=UTC)
        raise Park(why, until, Wait.BUDGET, owners(payer.company)[0]) from None


def _held_up(why: str, may_wait: bool) -> Exception:
    soon = timezone.now() + timedelta(seconds=random.uniform(1, 3))
    return _NoRoomYet() if may_wait else Park(why, soon, Wait.RETRY)


def settle_call(charge: Charge, pricing: Pricing, size: int, outcome: Completion | CallError) -> None:
    """Book what the provider says it used, or else the most that it can have. Runs under the lock."""
    if isinstance(outcome, CallError):
        settle(charge, None if outcome.maybe_billed else 0, at_most=pricing.estimate(outcome.so_far, size))
    elif outcome.usage:
        tokens = {"input_tokens": outcome.input_tokens, "output_tokens": outcome.output_tokens}
        settle(charge, pricing.cost_of(outcome), **tokens)
    else:
        # It still counts against the tokens of a free model.
        settle(charge, None, at_most=pricing.estimate(outcome, size), input_tokens=size)


def _reserve_worst_case(payer: Payer, attempt: Attempt, may_wait: bool) -> Charge:
    pricing, profile = attempt.pricing, attempt.pricing.profile
    worst = pricing.worst_case(attempt.size)
    free_tokens = 0 if worst else pricing.most_tokens(attempt.size)
    charge = reserve_for_run(payer, worst, profile.model, profile.timeout_seconds, free_tokens, may_wait)
    # Budgets are checked first: a short one parks the run for an owner, while this cap escalates it.
    if payer.run and payer.run.cost + payer.reserved + worst > payer.cap:
        settle(charge, 0)
        if payer.run.cost + worst > payer.cap:
            raise LimitReached(f"its next step could take it past its cap of {in_words(payer.cap)}.")
        raise _held_up("Its other calls have reserved what is left of its cap.", may_wait)
    return charge


def _save_completion(
    payer: Payer,
    profile: ModelProfile,
    attempt: Attempt,
    charge: Charge,
    completion: Completion,
    seconds: float,
) -> None:
    try:
        with payer.transaction():
            settle_call(charge, attempt.pricing, attempt.size, completion)
            breaker.note_success(profile)
            tokens = {"input_tokens": charge.input_tokens, "output_tokens": charge.output_tokens}
            step = {"name": profile.model, "cost": charge.amount, "seconds": seconds}
            attempt.save(completion, step | tokens | {"totals": _totals_after_call(payer, profile)})
    except RunOver:
        # The run has ended and discards the completion, but its cost is still booked.
        if charge.state == Charge.State.RESERVED:
            with company_transaction(payer.company.id):
                settle_call(charge, attempt.pricing, attempt.size, completion)
                add_lost_call(charge)
        raise


def _totals_after_call(payer: Payer, profile: ModelProfile) -> dict[str, Any]:
    if (run := payer.run) is None:
        return {}
    return {
        "model_name": profile.model,
        "model_calls": run.model_calls + 1,
        "fallback_calls": run.fallback_calls + (profile.id != payer.agent.model_id),
        "deferrals": 0,
        "crashes": 0,
        "reason": "",
    }


def _save_failure(
    payer: Payer, profile: ModelProfile, charge: Charge | None, error: CallError, seconds: float
) -> None:
    error.args = (payer.scrub(str(error)),)
    try:
        with payer.transaction():
            breaker.note_failure(profile, error.kind, str(error))
            usage: dict[str, Any] = {"cost": charge.amount if charge else 0, "seconds": seconds}
            payer.add_step(
                Step.Kind.NOTE, state=Step.State.ERROR, name=profile.model, text=str(error), **usage
            )
    except RunOver:
        if charge:
            with company_transaction(payer.company.id):
                add_lost_call(charge)
        raise
