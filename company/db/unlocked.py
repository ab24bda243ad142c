"""Slow work that an action needs, such as a check or a look at a remote, without holding the lock for it.

The action asks for the result with `unlocked`. The first time, that rolls the transaction back. The work is
done, and the action starts again from the top, on fresh rows; this time `unlocked` gives it the result.
"""

from collections.abc import Callable, Hashable
from contextvars import ContextVar
from typing import Any, TypeVar

from company.core.errors import Refusal
from company.core.web_threads import long_work
from company.db.transactions import in_transaction, locked_company, release_connection

R = TypeVar("R")

_results: ContextVar[dict[tuple[Any, ...], Any]] = ContextVar("unlocked_results")


class _Restart(BaseException):
    """Not an `Exception`, so that no handler on the way out takes it for a failure."""


def unlocked(work: Callable[..., R], *arguments: Hashable) -> R:
    """The result of `work(*arguments)`. A transaction around it must come from `restartable`."""
    if not in_transaction() or _results.get(None) is None:
        # Should that leave the work under a lock, the tests' guard says so.
        with long_work(locked_company.get()):
            return work(*arguments)
    call = (work, *arguments)
    if call not in _results.get():
        raise _Restart(locked_company.get(), call)
    if isinstance(result := _results.get()[call], Refusal):
        raise result
    return result


def restartable(attempt: Callable[[], R]) -> R:
    """Call a function that opens a transaction, and again after each piece of slow work that it asks for."""
    if in_transaction():
        return attempt()
    results: dict[tuple[Any, ...], Any] = {}
    while True:
        token = _results.set(results)
        try:
            return attempt()
        except _Restart as restart:
            company_id, call = restart.args
        finally:
            _results.reset(token)
        release_connection()
        try:
            with long_work(company_id):
                results[call] = call[0](*call[1:])
        except Refusal as refusal:
            # Raised again where it was asked for, so that a form can show it beside its field.
            results[call] = refusal
