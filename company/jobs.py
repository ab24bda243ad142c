from django.db import connection

from company.actions import alerts
from company.celery import app
from company.db.transactions import atomically

app.task(name=alerts.SENDING_JOB)(alerts.send_alerts)


@app.task(name="company.refresh_statistics")
def refresh_statistics() -> None:
    """PostgreSQL does this by itself. Without it, SQLite takes one company for a small part of a table."""
    if connection.vendor == "sqlite":
        with atomically(), connection.cursor() as cursor:
            cursor.execute("PRAGMA analysis_limit = 1000")
            cursor.execute("ANALYZE")
            # Plans that suit a small table would outlive its growth.
            small = "SELECT tbl FROM sqlite_stat1 GROUP BY tbl HAVING max(CAST(stat AS INTEGER)) < 1000"
            cursor.execute(f"DELETE FROM sqlite_stat1 WHERE tbl IN ({small})")
            cursor.execute("ANALYZE sqlite_schema")
