from agents.routing import router
from company.celery import app
from tasks.actions.moves import ROUTING_JOB


@app.task(name=ROUTING_JOB)
def route(issue_id: str) -> None:
    router.route(issue_id)


@app.task(name="agents.sweep_routing")
def sweep() -> None:
    router.sweep()
