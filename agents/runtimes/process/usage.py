"""Token counts from a program's own records, for one whose protocol reports too few."""

import json
import time
from collections.abc import Callable

from agents.core.process import Outcome
from agents.runtimes.process.protocols.base import ODD_EVENT, Report, count

#: Each reading starts the program, which takes about a second.
POLL_SECONDS = 20


class UsagePoll:
    """`ask` runs the command of `Preset.usage_arguments`. What it counted before this start is left out."""

    def __init__(self, ask: Callable[[], Outcome], report: Report) -> None:
        self._ask, self._report = ask, report
        self._before = self._totals()
        report.has_polled_usage = self._before is not None

    def update_if_due(self) -> None:
        if time.monotonic() - self._read_at >= POLL_SECONDS:
            self.update()

    def update(self) -> None:
        if self._before and (now := self._totals()):
            new_input, new_output = (
                max(late - early, 0) for late, early in zip(now, self._before, strict=True)
            )
            self._report.input_tokens, self._report.output_tokens = new_input, new_output

    def _totals(self) -> tuple[int, int] | None:
        self._read_at = time.monotonic()
        try:
            [row] = json.loads(self._ask().output)
            return count(row["input"]), count(row["output"])
        except ODD_EVENT:
            return None
