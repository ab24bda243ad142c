"""What a reader is shown of a run."""

from collections.abc import Iterable
from copy import copy
from typing import Any

from agents.guardrails.personal import masked
from agents.models import Agent, Charge, Run, Step
from company.access.actor import Actor
from company.web.pages.live import OUTDATED


def displayed(actor: Actor, value: Any, *, unmasked: bool = False) -> Any:
    """Text or data from a run, with personal data masked unless an owner asks for it."""
    if unmasked:
        actor.require_owner("see the personal data in a run")
    return value if unmasked else masked(value)


def displayed_steps(actor: Actor, steps: Iterable[Step], *, unmasked: bool = False) -> list[Step]:
    """Copies for showing, never for saving."""
    shown = [copy(step) for step in steps]
    contents = displayed(actor, [[step.text, step.data] for step in shown], unmasked=unmasked)
    for step, (text, data) in zip(shown, contents, strict=True):
        step.text, step.data = text, data
    return shown


def preview_context(actor: Actor, runs: Iterable[Run], *, unmasked: bool = False) -> dict[str, Any]:
    """For a page that shows these runs: what their models are writing, as pairs of run id and text."""
    running = [run.id for run in runs if run.status == Run.Status.RUNNING]
    calls = Charge.objects.filter(
        run__in=running, state=Charge.State.RESERVED, agent__adapter=Agent.Adapter.LLM
    )
    previews = [
        (run_id, displayed(actor, text, unmasked=unmasked))
        for run_id, text in calls.values_list("run", "preview")
    ]
    # A reply grows without raising the company's revision, so no poll may be answered as unchanged.
    return {"previews": previews, "revision": OUTDATED} if previews else {}
