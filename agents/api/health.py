from typing import Literal

from django.db import DatabaseError

from agents.health import health
from company.api.errors import Unavailable
from company.api.routing import get
from company.api.shapes import Reply
from company.storage.reach import require_connection_within


class Health(Reply):
    status: Literal["ok"] = "ok"
    workers: int


@get("health", Health, public=True)
def get_health() -> object:
    """200 once a worker is alive and Beat's ticks reach it. Until then 503, with the reason."""
    try:
        require_connection_within(seconds=3)
        state = health()
    except DatabaseError:
        raise Unavailable("The database does not answer, or has not been migrated.") from None
    if state.fault:
        raise Unavailable(state.fault, workers=state.workers, beat=state.beat)
    return state
