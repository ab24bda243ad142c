"""What the clients of outside services have in common."""

from collections.abc import Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from ssl import SSLContext

LONGEST_RETRY_AFTER = 86_400


@cache
def tls_context() -> SSLContext:
    """Shared, since reading the certificates takes longer than all the rest of a call."""
    import httpx  # slow to import

    return httpx.create_ssl_context()


def retry_after_of(headers: Mapping[str, str]) -> float | None:
    """The wait that Retry-After asks for, as seconds or as a date. None if it is missing or unreadable."""
    value = headers.get("retry-after", "")
    try:
        if value.replace(".", "", 1).isdigit():
            seconds = float(value)
        else:
            seconds = (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds()
    except (TypeError, ValueError):
        return None
    return min(max(seconds, 0), LONGEST_RETRY_AFTER)
