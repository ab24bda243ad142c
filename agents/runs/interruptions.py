"""Raised anywhere inside a run to leave it. What was written before one is kept."""

from dataclasses import dataclass
from datetime import datetime

from agents.models import Run
from agents.runs import endings
from company.errors import Conflict
from company.models import Member
from tasks.models import Approval, Wait


class RunOver(Conflict):
    """The run has ended, been parked or lost its lease. Whoever was carrying it may write nothing more."""

    def __init__(self) -> None:
        super().__init__("This run has ended or lost its checkout, so it can write nothing more.")


class Interruption(Exception):
    def apply(self, run: Run) -> None:
        raise NotImplementedError


@dataclass
class Park(Interruption):
    """Go on later: at `until`, or when a person has acted."""

    why: str
    until: datetime | None
    waits_for: Wait = Wait.NOTHING
    waits_on: Member | None = None
    approval: Approval | None = None

    def apply(self, run: Run) -> None:
        endings.park(run, **vars(self))


class LimitReached(Interruption):
    """The agent is getting nowhere, so its manager gets the issue."""

    def apply(self, run: Run) -> None:
        endings.reach_limit(run, str(self))


class Failure(Interruption):
    """Something is broken that no agent can mend, so a person gets the issue."""

    def apply(self, run: Run) -> None:
        endings.fail(run, str(self))


class Overruled(Interruption):
    def apply(self, run: Run) -> None:
        endings.overrule(run)
