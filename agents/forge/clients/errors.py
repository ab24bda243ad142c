"""The ways in which a call to a forge fails."""

from company.core.errors import AgainstRule

#: GitHub asks for a minute's pause where it names no time. Its limits, the longest, last an hour.
SHORTEST_PAUSE, DEFAULT_PAUSE, LONGEST_PAUSE = 1, 60, 3600


class ForgeError(AgainstRule):
    code = "forge_failed"

    def __init__(self, message: str, http_status: int = 0) -> None:
        super().__init__(message)
        self.http_status = http_status


class Refused(ForgeError):
    """The forge has said no, and asking again would not change that."""


class Unavailable(ForgeError):
    """It may work later. A write may or may not have happened."""


class RateLimited(Unavailable):
    def __init__(self, message: str, seconds: float | None) -> None:
        super().__init__(message)
        self.seconds = min(max(DEFAULT_PAUSE if seconds is None else seconds, SHORTEST_PAUSE), LONGEST_PAUSE)
