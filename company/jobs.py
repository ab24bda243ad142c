from company.actions import alerts
from company.celery import app


@app.task(name="company.send_alerts")
def send_alerts() -> None:
    alerts.send_alerts()
