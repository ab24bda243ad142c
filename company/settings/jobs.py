"""Celery, Beat and leases."""

from company.settings.base import env

CELERY_TASK_PUBLISH_RETRY = False
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_WORKER_POOL = "threads"
CELERY_WORKER_CONCURRENCY = env.int("PULSEBOARD_THREADS", 256)
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_IMPORTS = ["company.jobs", "agents.jobs"]
CELERY_BEAT_SCHEDULER = "django_celery_beat.schedulers:DatabaseScheduler"
CELERY_BEAT_SCHEDULE = {
    "tick": {"task": "agents.tick", "schedule": 2, "options": {"expire_seconds": 10}},
    "send alerts": {"task": "company.send_alerts", "schedule": 15, "options": {"expire_seconds": 15}},
}

# A worker renews its leases four times in this span; a dead worker's runs resume soon after it.
RUN_LEASE_SECONDS = env.float("PULSEBOARD_LEASE_SECONDS", 20)
