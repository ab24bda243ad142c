"""Whom a model call is made for: a live run, or an outside agent that has none."""

from contextlib import AbstractContextManager
from typing import Any, Protocol

from agents.models import Agent, Run, Step
from company.models import Company, Member
from tasks.models import Issue


class Payer(Protocol):
    """`LiveRun` explains the methods."""

    agent: Agent
    member: Member
    company: Company
    #: The most that the run may cost, and what its other calls had reserved of that in `next_step`.
    cap: int
    reserved: int
    #: Seconds for which a call may wait for other calls' reservations, before the run is parked.
    patience: float

    @property
    def run(self) -> Run | None: ...

    @property
    def issue(self) -> Issue | None: ...

    def transaction(self) -> AbstractContextManager[None]: ...

    def next_step(self) -> AbstractContextManager[None]: ...

    def should_stop(self) -> bool: ...

    def add_step(self, kind: Step.Kind, **fields: Any) -> object: ...

    def scrub(self, value: Any) -> Any: ...

    def set_doing(self, words: str) -> None: ...
