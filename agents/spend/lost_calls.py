"""A paid call that its run could not use still gets a step, so that the steps add up to the run's cost."""

from agents.models import Charge, Run, Step
from company.db.rows import insert, load, store

LOST = "lost call"


def add_lost_call(charge: Charge, run: Run | None = None) -> None:
    """For a charge that has just been settled. Runs under the company's lock, on a run read under it."""
    if not (charge.run_id and (charge.amount or charge.input_tokens)):
        return
    run = run or load(Run, charge.run_id)
    text = f"The run was interrupted during a call to {charge.model_name}, so no reply was used. "
    is_estimate = charge.state == Charge.State.ESTIMATE
    text += (
        "Its cost is unknown, and is booked at its worst case." if is_estimate else "It is still paid for."
    )
    usage = {
        "cost": charge.amount,
        "input_tokens": charge.input_tokens,
        "output_tokens": charge.output_tokens,
    }
    store(run, step_count=run.step_count + 1)
    insert(Step(run=run, number=run.step_count, kind=Step.Kind.NOTE, name=LOST, text=text, **usage))
