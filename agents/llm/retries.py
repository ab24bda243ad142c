"""After a failed model call: quick retries, the fallback model, deferring the run, and then a person."""

import random
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from functools import partial
from uuid import UUID

from django.utils import timezone

from agents.core.image_messages import images_in
from agents.llm.breaker import OPEN_FOR, BeingProbed, Unavailable, alert_failing
from agents.llm.calls import Request, call
from agents.llm.errors import NO_IMAGES, CallError, ErrorKind
from agents.models import ModelProfile
from agents.runs.interruptions import Failure, Interruption, Park
from agents.runs.live import LiveRun
from agents.runs.threads import stopping
from company.access.queries import owners
from company.db.rows import store
from company.db.transactions import release_connection
from tasks.actions.inbox import alert
from tasks.models import Wait

QUICK_DELAYS = (0.5, 1, 2)
#: A longer Retry-After is waited out without holding a thread.
LONGEST_QUICK_DELAY = 30
DEFERRAL_MINUTES = (1, 5, 15)


def ask(live: LiveRun, request: Request) -> None:
    """Get a completion, or park or fail the run. The caller handles overflows, bad tool calls and stops."""
    main = model_of(live)
    errors: list[CallError] = []
    for profile_id in filter(None, [main.id, main.fallback_id]):
        try:
            with_quick_retries(partial(_call_with_what_it_sees, live, profile_id, request))
        except CallError as error:
            if error.kind in (ErrorKind.OVERFLOW, ErrorKind.BAD_TOOL_CALL, ErrorKind.STOPPED):
                raise
            errors.append(error)
        else:
            if errors:
                _alert_on_fallback(main, errors[0])
            return
    with live.transaction():
        raise defer_or_fail(live, errors)


def _call_with_what_it_sees(live: LiveRun, profile_id: UUID, request: Request) -> None:
    """A server may take fewer pictures than it was thought to: then the latest alone, and then none."""
    try:
        call(live, profile_id, request)
    except CallError as error:
        count = min(len(images_in(request.messages)), request.most_images)
        if not (count and error.kind == ErrorKind.REFUSED and NO_IMAGES.search(str(error))):
            raise
        _call_with_what_it_sees(live, profile_id, replace(request, most_images=int(count > 1)))


def model_of(live: LiveRun) -> ModelProfile:
    if live.agent.model is None:
        why = f"{live.agent} has no model. Add one in the admin, under Models."
        alert(live.company.id, why, key=f"no model:{live.company.id}:{timezone.now():%Y%m%d}")
        raise Park(why, None, Wait.MODEL, owners(live.company)[0])
    return live.agent.model


def with_quick_retries(attempt: Callable[[], object]) -> None:
    for delay in QUICK_DELAYS:
        try:
            attempt()
        except CallError as error:
            is_permanent = error.kind != ErrorKind.TRANSIENT or isinstance(error, Unavailable)
            if is_permanent or error.retry_after > LONGEST_QUICK_DELAY:
                raise
            release_connection()
            stopping.wait(max(delay, error.retry_after) * random.uniform(1, 1.3))
        else:
            return
    attempt()


def defer_or_fail(live: LiveRun, errors: list[CallError]) -> Interruption:
    """The interruption for a run whose retries have all failed. Call it inside `live.transaction`."""
    run = live.run
    if any(isinstance(error, BeingProbed) for error in errors):
        # Nothing has failed, so this is no deferral. A probe that succeeds ends the wait at once.
        models = [main.id, main.fallback_id] if (main := live.agent.model) else []
        is_open = ModelProfile.objects.filter(pk__in=models, open_until__isnull=False).exists()
        until = timezone.now() + (OPEN_FOR if is_open else timedelta())
        return Park("It is waiting to see whether its model has recovered.", until, Wait.RETRY)
    if transient := [error for error in errors if error.kind == ErrorKind.TRANSIENT]:
        if run.deferrals == len(DEFERRAL_MINUTES):
            return Failure(f"It still fails after {sum(DEFERRAL_MINUTES)} minutes of retries: {transient[0]}")
        seconds = max(DEFERRAL_MINUTES[run.deferrals] * 60, min(error.retry_after for error in transient))
        if not run.deferrals:
            _alert_on_deferral(live, transient[0])
        store(run, deferrals=run.deferrals + 1)
        why = f"It is deferred for {seconds / 60:.0f} min after a failure: {transient[0]}"
        return Park(why, timezone.now() + timedelta(seconds=seconds), Wait.RETRY)
    if errors[0].kind == ErrorKind.INCIDENT:
        if not ModelProfile.objects.filter(agents=live.agent).exclude(incident="").exists():
            return Park("Its model was fixed just now.", timezone.now())
        return Park(str(errors[0]), None, Wait.MODEL, owners(live.company)[0])
    return Failure(f"The request was refused: {errors[0]}")


def _alert_on_deferral(live: LiveRun, error: CallError) -> None:
    if live.agent.model:
        alert_failing(live.agent.model, str(error))
    else:
        text = f"{live.agent} is failing, so its work waits and is tried again. {error}"
        alert(live.company.id, text, key=f"deferred:{live.agent.pk}:{timezone.now():%Y%m%d%H}")


def _alert_on_fallback(main: ModelProfile, error: CallError) -> None:
    text = f"Agents are using {main.fallback} because {main} failed. {error}"
    alert(main.company_id, text, key=f"fallback:{main.id}:{timezone.now():%Y%m%d}")
