"""How many more runs an agent may start."""

from collections import Counter
from collections.abc import Iterable

from agents.models import Agent, Run


class Slots:
    """Work and replies each have `concurrency` slots, so that no answer waits behind long work."""

    def __init__(self, agent: Agent, live: Iterable[Run]) -> None:
        self.agent = agent
        self._taken = Counter(run.kind for run in live)

    def take(self, run: Run) -> None:
        self._taken[run.kind] += 1

    def has_room_for(self, kind: str) -> bool:
        if kind == Run.Kind.CHAT:
            # A person has one chat with an agent, and a chat has one run at a time.
            return True
        # A web service has said how many requests it can take, whatever they are for.
        is_shared = self.agent.adapter == Agent.Adapter.HTTP
        return (self._taken.total() if is_shared else self._taken[kind]) < self.agent.concurrency
