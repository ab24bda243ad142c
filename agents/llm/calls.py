"""One paid call of a run: reserve, call, then settle and store the completion together."""

import random
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import UUID

from django.utils import timezone

from agents.core.image_messages import MOST_IMAGES, images_in, images_shown, with_images
from agents.llm import breaker
from agents.llm.client import Completion, Message, complete, connection_of
from agents.llm.errors import CallError, ErrorKind
from agents.llm.options import reasoning_options, size_options
from agents.llm.pricing import Pricing, most_image_tokens, most_images, pricing_of
from agents.llm.watching import RESERVATION_MARGIN_SECONDS, Watch
from agents.models import Charge, ModelProfile, Step
from agents.runs.images import data_urls
from agents.runs.interruptions import LimitReached, Park, RunOver
from agents.runs.live import LiveRun
from agents.spend.alerts import alert_used_up
from agents.spend.lost_calls import add_lost_call_unless_running
from agents.spend.reservations import BudgetExceeded, reserve, settle
from company.access.queries import owners
from company.core.money import in_words
from company.db.rows import load
from company.db.transactions import release_connection
from company.models.budget import this_month
from company.models.lock import company_transaction
from tasks.models import Wait


@dataclass(frozen=True)
class Request:
    messages: list[Message]
    tools: list[Message]
    #: Of the messages and tools, in UTF-8.
    size: int
    #: Stores the completion as a step with these fields, in the transaction that settles its cost.
    save: Callable[[Completion, dict[str, Any]], object]
    #: The last reply was cut off, so this one may take all the room that the window has left.
    needs_room: bool = False
    #: Lowered for a server that has refused the pictures.
    most_images: int = MOST_IMAGES


def call(live: LiveRun, profile_id: UUID, request: Request) -> None:
    if live.run.seconds >= live.agent.max_run_seconds:
        raise CallError(ErrorKind.STOPPED, "The run's time has run out.")
    if images_in(request.messages):
        request = _with_images(request, load(ModelProfile, profile_id))
    profile, pricing, charge, started = None, None, None, time.monotonic()
    try:
        with live.next_step():
            profile = load(ModelProfile, profile_id)
            breaker.admit(profile)
            pricing = pricing_of(profile, request.size if request.needs_room else None)
            options = connection_of(profile) | size_options(pricing)
            options |= reasoning_options(profile, request.messages)
            charge = _reserve_worst_case(live, pricing, request)
            live.set_doing("thinking")
        release_connection()
        started = time.monotonic()
        watch = Watch(live, charge, profile.timeout_seconds)
        completion = complete(profile, request.messages, request.tools, watch=watch, **options)
    except breaker.Unavailable:
        raise
    except CallError as error:
        assert profile
        if charge and pricing:
            with company_transaction(live.company.id):
                settle_call(charge, pricing, request.size, error)
        _save_failure(live, profile, charge, error, time.monotonic() - started)
        raise
    _save_completion(live, pricing, charge, request, completion, time.monotonic() - started)


def _with_images(request: Request, profile: ModelProfile) -> Request:
    """The pictures that this model takes go into the messages, and their most tokens into the size."""
    most = min(most_images(profile), request.most_images)
    shown = images_shown(request.messages, most)
    messages = with_images(request.messages, profile.model, most, data_urls(shown).__getitem__)
    tokens = sum(most_image_tokens(profile.model, image["size"]) for image in shown)

    def save(completion: Completion, fields: dict[str, Any]) -> None:
        # From this the run's page knows which pictures the model saw.
        request.save(replace(completion, data=completion.data | {"most_images": most}), fields)

    return replace(request, messages=messages, size=request.size + tokens, save=save)


def reserve_for_run(
    live: LiveRun, amount: int, model_name: str, seconds: float, free_tokens: int = 0
) -> Charge:
    """Reserve inside `live.next_step`, or park the run until the budgets can cover it."""
    lasts = timedelta(seconds=seconds + RESERVATION_MARGIN_SECONDS)
    try:
        return reserve(
            live.member, live.issue, run=live.run, amount=amount, model_name=model_name, lasts=lasts,
            free_tokens=free_tokens,
        )  # fmt: skip
    except BudgetExceeded as short:
        why = f"It is waiting for money: {short}."
        if short.is_temporary:
            raise Park(why, timezone.now() + timedelta(seconds=random.uniform(1, 3)), Wait.RETRY) from None
        alert_used_up(short.budget, str(short), live.issue)
        next_month = (this_month() + timedelta(days=31)).replace(day=1)
        until = datetime(next_month.year, next_month.month, 1, tzinfo=UTC)
        raise Park(why, until, Wait.BUDGET, owners(live.company)[0]) from None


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


def _reserve_worst_case(live: LiveRun, pricing: Pricing, request: Request) -> Charge:
    worst, profile = pricing.worst_case(request.size), pricing.profile
    free_tokens = 0 if worst else pricing.most_tokens(request.size)
    charge = reserve_for_run(live, worst, profile.model, profile.timeout_seconds, free_tokens)
    # Budgets are checked first: a short one parks the run for an owner, while this cap escalates it.
    if live.run.cost + worst > live.agent.run_cap:
        settle(charge, 0)
        raise LimitReached(f"its next step could take it past its cap of {in_words(live.agent.run_cap)}.")
    return charge


def _save_completion(
    live: LiveRun, pricing: Pricing, charge: Charge, request: Request, completion: Completion, seconds: float
) -> None:
    run, profile = live.run, pricing.profile
    totals = {
        "model_name": profile.model,
        "model_calls": run.model_calls + 1,
        "fallback_calls": run.fallback_calls + (profile.id != live.agent.model_id),
        "deferrals": 0,
        "crashes": 0,
        "reason": "",
    }
    try:
        with live.transaction():
            settle_call(charge, pricing, request.size, completion)
            breaker.note_success(profile)
            tokens = {"input_tokens": charge.input_tokens, "output_tokens": charge.output_tokens}
            step = {"name": profile.model, "cost": charge.amount, "seconds": seconds, "totals": totals}
            request.save(completion, step | tokens)
    except RunOver:
        # The run has ended and discards the completion, but its cost is still booked.
        if charge.state == Charge.State.RESERVED:
            with company_transaction(live.company.id):
                settle_call(charge, pricing, request.size, completion)
                add_lost_call_unless_running(charge)
        raise


def _save_failure(
    live: LiveRun, profile: ModelProfile, charge: Charge | None, error: CallError, seconds: float
) -> None:
    error.args = (live.scrub(str(error)),)
    try:
        with live.transaction():
            breaker.note_failure(profile, error.kind, str(error))
            usage: dict[str, Any] = {"cost": charge.amount if charge else 0, "seconds": seconds}
            live.add_step(
                Step.Kind.NOTE, state=Step.State.ERROR, name=profile.model, text=str(error), **usage
            )
    except RunOver:
        if charge:
            with company_transaction(live.company.id):
                add_lost_call_unless_running(charge)
        raise
