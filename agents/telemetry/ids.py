"""The ids that logs and spans share."""

from contextvars import ContextVar

#: Those of the run that this thread carries.
current_ids: ContextVar[dict[str, str] | None] = ContextVar("current_ids", default=None)
