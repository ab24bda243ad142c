from typing import Any

from celery import signals

from agents.notifications.bots.listening import release_listeners, start_listeners
from agents.notifications.bots.sending import send_to_bots
from agents.notifications.morning import send_digests
from company.actions.alerts import BOT_SENDING_JOB
from company.actions.sweeps import watched
from company.celery import app
from tasks.actions.reminders import raise_unanswered

app.task(name="agents.remind")(raise_unanswered)
app.task(name="agents.send_digests")(send_digests)
app.task(name="agents.listen_to_bots")(watched("listen to bots", start_listeners))
app.task(name=BOT_SENDING_JOB)(send_to_bots)


@signals.worker_shutdown.connect
def stop_listening(**_: Any) -> None:
    release_listeners()
