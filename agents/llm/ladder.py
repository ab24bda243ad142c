"""The failure ladder: quick retries, the fallback model, putting the issue off, and then a person."""

import random
from collections.abc import Callable
from datetime import timedelta
from functools import partial

from django.utils import timezone

from agents.llm.breaker import Unavailable
from agents.llm.calls import Request, call
from agents.llm.errors import CallError, Trouble
from agents.models import ModelProfile
from agents.runs.interruptions import Failure, Interruption, Park
from agents.runs.live import LiveRun
from agents.runs.worker import stopping
from company.db import release_connection
from company.queries import owners
from company.rows import store
from tasks.actions.inbox import alert
from tasks.models import Wait

QUICK_DELAYS = (0.5, 1, 2)
#: A longer Retry-After is waited out without holding a thread.
LONGEST_QUICK_DELAY = 30
PUT_OFF_MINUTES = (1, 5, 15)


def ask(live: LiveRun, request: Request) -> None:
    """Get the request answered, or leave the run. An overflow or a bad tool call is the caller's to mend."""
    main = model_of(live)
    errors: list[CallError] = []
    for profile_id in filter(None, [main.id, main.fallback_id]):
        try:
            with_quick_retries(partial(call, live, profile_id, request))
        except CallError as error:
            if error.trouble in (Trouble.OVERFLOW, Trouble.BAD_TOOL_CALL):
                raise
            errors.append(error)
        else:
            if errors:
                _tell_of_fallback(main, errors[0])
            return
    with live.writing():
        raise last_resort(live, errors)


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
            hopeless = error.trouble != Trouble.PASSING or isinstance(error, Unavailable)
            if hopeless or error.retry_after > LONGEST_QUICK_DELAY:
                raise
            release_connection()
            stopping.wait(max(delay, error.retry_after) * random.uniform(1, 1.3))
        else:
            return
    attempt()


def last_resort(live: LiveRun, errors: list[CallError]) -> Interruption:
    """What becomes of a run that has nothing left to try now. Call it inside `live.writing`."""
    run = live.run
    if passing := [error for error in errors if error.trouble == Trouble.PASSING]:
        if run.put_offs == len(PUT_OFF_MINUTES):
            return Failure(f"It still fails after {sum(PUT_OFF_MINUTES)} minutes of retries: {passing[0]}")
        seconds = max(PUT_OFF_MINUTES[run.put_offs] * 60, min(error.retry_after for error in passing))
        store(run, put_offs=run.put_offs + 1)
        why = f"It is put off for {seconds / 60:.0f} min after a failure: {passing[0]}"
        return Park(why, timezone.now() + timedelta(seconds=seconds), Wait.RETRY)
    if errors[0].trouble == Trouble.INCIDENT:
        if not ModelProfile.objects.filter(agents=live.agent).exclude(incident="").exists():
            return Park("Its model was mended just now.", timezone.now())
        return Park(str(errors[0]), None, Wait.MODEL, owners(live.company)[0])
    return Failure(f"The request was refused: {errors[0]}")


def _tell_of_fallback(main: ModelProfile, error: CallError) -> None:
    text = f"Agents are using {main.fallback} because {main} failed. {error}"
    alert(main.company_id, text, key=f"fallback:{main.id}:{timezone.now():%Y%m%d}")
