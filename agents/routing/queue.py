"""Queues routing jobs on a few threads for each company, so that a backlog leaves threads for agents."""

import threading
from collections import Counter, defaultdict
from uuid import UUID

from agents.routing.router import CALLS_AT_ONCE, route
from company.actions.sweeps import watched
from company.core.threads import stopping
from tasks.models import Issue

#: One more than can be waiting for a model, so that rules are not held up by a slow one.
THREADS_PER_COMPANY = CALLS_AT_ONCE + 1

_guard = threading.Lock()
_threads: Counter[UUID] = Counter()
#: By company, in order of arrival. The sweep makes up for any that are lost with this process.
_waiting: defaultdict[UUID, dict[UUID, None]] = defaultdict(dict)


def route_queued(issue_id: str) -> None:
    for company_id, id in Issue.objects.filter(pk=issue_id).values_list("company", "id"):
        with _guard:
            _waiting[company_id][id] = None
            if _threads[company_id] == THREADS_PER_COMPANY:
                return
            _threads[company_id] += 1
        try:
            while next_id := _next_or_release_thread(company_id):
                watched("route an issue", route, Issue)(next_id)
        except BaseException:
            with _guard:
                _threads[company_id] -= 1
            raise


def _next_or_release_thread(company_id: UUID) -> UUID | None:
    with _guard:
        if stopping.is_set() or not (waiting := _waiting[company_id]):
            _threads[company_id] -= 1
            return None
        del waiting[first := next(iter(waiting))]
        return first
