"""Ways to make things go wrong at a chosen moment."""

from agents.llm import requests
from agents.scheduler.heartbeat import execute_run, start_run


class Killed(BaseException):
    """Stands for SIGKILL: no handler in the product catches it, and open transactions roll back."""


def kill_at(monkeypatch, target, name, *, when=lambda *args, **kwargs: True, after=False, times=1):
    """Die on entering `target.name`, or just after it returns."""
    real, left = getattr(target, name), [times]

    def dying(*args, **kwargs):
        if not (left[0] and when(*args, **kwargs)):
            return real(*args, **kwargs)
        left[0] -= 1
        if after:
            real(*args, **kwargs)
        raise Killed

    monkeypatch.setattr(target, name, dying)


def during_call(monkeypatch, happening, *, number=1):
    """Let something happen while the model is answering its nth call."""
    real, count = requests.complete, [0]

    def complete(*args, **kwargs):
        count[0] += 1
        try:
            return real(*args, **kwargs)
        finally:
            if count[0] == number:
                happening()

    monkeypatch.setattr(requests, "complete", complete)


def one_run(member):
    run = start_run(member.company_id, member.id)
    execute_run(run)
    run.refresh_from_db()
    return run
