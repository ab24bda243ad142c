"""After a failed model call: quick retries, the fallback model, deferring the run, and then a person."""

import random
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from uuid import UUID

from django.utils import timezone

from agents.llm.breaker import OPEN_FOR, BeingProbed, Unavailable, alert_failing
from agents.llm.calls import call
from agents.llm.errors import CallError, ErrorKind
from agents.llm.requests import ModelRequest
from agents.models import ModelProfile
from agents.runs.interruptions import Failure, Interruption, Park
from agents.runs.payer import Payer
from company.access.queries import owners
from company.core.threads import stopping
from company.db.rows import store
from company.db.transactions import release_connection
from tasks.actions.inbox import alert
from tasks.models import Wait

QUICK_DELAYS = (0.5, 1, 2)
#: A longer Retry-After is waited out without holding a thread.
LONGEST_QUICK_DELAY = 30
DEFERRAL_MINUTES = (1, 5, 15)
_FOR_THE_CALLER = (ErrorKind.OVERFLOW, ErrorKind.BAD_TOOL_CALL, ErrorKind.STOPPED)


def ask(payer: Payer, request: ModelRequest) -> None:
    """Get a completion, or park or fail the run. The caller handles overflows, bad tool calls and stops."""
    main = model_of(payer)
    errors: list[CallError] = []
    for profile_id in filter(None, [main.id, main.fallback_id]):
        try:
            with_quick_retries(partial(_call_in_any_form, payer, profile_id, request))
        except CallError as error:
            if error.kind in _FOR_THE_CALLER or error.is_half_delivered:
                raise
            errors.append(error)
        else:
            if errors:
                _alert_on_fallback(main, errors[0])
            return
    if request.handles_refusals and errors[0].kind == ErrorKind.REFUSED:
        raise errors[0]
    with payer.transaction():
        raise defer_or_fail(payer, errors)


def _call_in_any_form(payer: Payer, profile_id: UUID, request: ModelRequest) -> None:
    try:
        call(payer, profile_id, request)
    except CallError as error:
        if error.kind != ErrorKind.REFUSED or (plainer := request.after_refusal(error)) is None:
            raise
        _call_in_any_form(payer, profile_id, plainer)


def model_of(payer: Payer) -> ModelProfile:
    if payer.agent.model is None:
        why = f"{payer.agent} has no model. Add one in the admin, under Models."
        alert(payer.company.id, why, key=f"no model:{payer.company.id}:{timezone.now():%Y%m%d}")
        raise Park(why, None, Wait.MODEL, owners(payer.company)[0])
    return payer.agent.model


def with_quick_retries(attempt: Callable[[], object]) -> None:
    for delay in QUICK_DELAYS:
        try:
            attempt()
        except CallError as error:
            is_permanent = error.kind != ErrorKind.TRANSIENT or isinstance(error, Unavailable)
            if is_permanent or error.is_half_delivered or error.retry_after > LONGEST_QUICK_DELAY:
                raise
            release_connection()
            stopping.wait(max(delay, error.retry_after) * random.uniform(1, 1.3))
        else:
            return
    attempt()


def defer_or_fail(payer: Payer, errors: list[CallError]) -> Interruption:
    """The interruption for a run whose retries have all failed. Call it inside `payer.transaction`."""
    run = payer.run
    if any(isinstance(error, BeingProbed) for error in errors):
        # Nothing has failed, so this is no deferral. A probe that succeeds ends the wait at once.
        models = [main.id, main.fallback_id] if (main := payer.agent.model) else []
        is_open = ModelProfile.objects.filter(pk__in=models, open_until__isnull=False).exists()
        until = timezone.now() + (OPEN_FOR if is_open else timedelta())
        return Park("It is waiting to see whether its model has recovered.", until, Wait.RETRY)
    if transient := [error for error in errors if error.kind == ErrorKind.TRANSIENT]:
        if run is None:
            return Park(f"Its model has failed: {transient[0]}", None, Wait.RETRY)
        if run.deferrals == len(DEFERRAL_MINUTES):
            return Failure(f"It still fails after {sum(DEFERRAL_MINUTES)} minutes of retries: {transient[0]}")
        seconds = max(DEFERRAL_MINUTES[run.deferrals] * 60, min(error.retry_after for error in transient))
        if not run.deferrals:
            _alert_on_deferral(payer, transient[0])
        store(run, deferrals=run.deferrals + 1)
        why = f"It is deferred for {seconds / 60:.0f} min after a failure: {transient[0]}"
        return Park(why, timezone.now() + timedelta(seconds=seconds), Wait.RETRY)
    if errors[0].kind == ErrorKind.INCIDENT:
        if not ModelProfile.objects.filter(pk__in=[payer.agent.model_id]).exclude(incident="").exists():
            return Park("Its model was fixed just now.", timezone.now())
        return Park(str(errors[0]), None, Wait.MODEL, owners(payer.company)[0])
    return Failure(f"The request was refused: {errors[0]}")


def _alert_on_deferral(payer: Payer, error: CallError) -> None:
    if payer.agent.model:
        alert_failing(payer.agent.model, str(error))
    else:
        text = f"{payer.agent} is failing, so its work waits and is tried again. {error}"
        alert(payer.company.id, text, key=f"deferred:{payer.agent.pk}:{timezone.now():%Y%m%d%H}")


def _alert_on_fallback(main: ModelProfile, error: CallError) -> None:
    text = f"Agents are using {main.fallback} because {main} failed. {error}"
    alert(main.company_id, text, key=f"fallback:{main.id}:{timezone.now():%Y%m%d}")
