from agents.notifications.morning import send_digests
from company.celery import app
from tasks.actions.reminders import raise_unanswered

app.task(name="agents.remind")(raise_unanswered)
app.task(name="agents.send_digests")(send_digests)
