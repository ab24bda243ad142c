from company.celery import app
from tasks.routines import actions


@app.task(name=actions.FIRING_JOB)
def fire(routine_id: str) -> None:
    actions.fire(routine_id)


@app.task(name="tasks.fire_overdue_routines")
def fire_overdue() -> None:
    actions.fire_overdue()
