"""What a run does when its subscription is at its limit: it waits for the reset, or uses its fallback."""

from datetime import UTC, datetime, timedelta

from django.utils import timezone

from agents.adapters.process import ProcessConfig
from agents.models import ModelProfile, Step
from agents.runs.interruptions import Failure, Park
from agents.runs.live import LiveRun
from agents.runtimes.process.protocols.base import Report
from agents.runtimes.process.resets import reset_in
from tasks.actions.inbox import alert
from tasks.models import Wait

#: Between tries, where the program has not said when.
UNKNOWN_WAIT = timedelta(hours=1)
SHORTEST_WAIT, LONGEST_WAIT = timedelta(minutes=1), timedelta(days=32)
#: In one run. Hourly tries thus outlast a weekly limit.
MOST_WAITS = 200
_STEP_NAME = "plan limit"


def wait_or_fall_back(live: LiveRun, config: ProcessConfig, report: Report) -> ModelProfile:
    """The model to go on with. With none, the run is parked."""
    now, fallback = timezone.now(), config.fallback(live.agent)
    reset = report.resets_at or reset_in(report.failure, now)
    until = min(max(reset or now + UNKNOWN_WAIT, now + SHORTEST_WAIT), now + LONGEST_WAIT)
    reached = f"{live.member} has reached its plan's limit"
    with live.transaction():
        if live.run.steps.filter(name=_STEP_NAME).count() >= MOST_WAITS:
            raise Failure(f"{reached} {MOST_WAITS} times on this issue.")
        moving = f" It goes on with {fallback}." if fallback else ""
        live.add_step(Step.Kind.NOTE, name=_STEP_NAME, text=f"{report.failure}{moving}")
        if fallback is None:
            verb = "resumes" if reset else "tries again"
            why = f"{reached}, and {verb} {_in_words(until, now)}."
            # Once, however many runs wait and however often they try.
            first = live.agent.runs.filter(finished_at=None).earliest("created_at")
            alert(live.company.id, why, key=f"quota:{live.member.id}:{first.id}")
            raise Park(why, until, Wait.QUOTA)
    return fallback


def _in_words(moment: datetime, now: datetime) -> str:
    moment = moment.astimezone(UTC)
    day = "" if moment.date() == now.date() else f"on {moment.day} {moment:%B} "
    return f"{day}at {moment:%H:%M} UTC"
