"""Celery, Beat and leases."""

from django.core.exceptions import ImproperlyConfigured

from company.settings.base import env

CELERY_TASK_PUBLISH_RETRY = False
CELERY_TASK_IGNORE_RESULT = True
# Otherwise Beat adds a job to clear results, and it may share its schedule's row with a routine.
CELERY_RESULT_EXPIRES = None
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_WORKER_POOL = "threads"
CELERY_WORKER_CONCURRENCY = env.int("PULSEBOARD_THREADS", 256)
if CELERY_WORKER_CONCURRENCY < 2:
    raise ImproperlyConfigured("PULSEBOARD_THREADS must be at least 2: one for a run, and one for the tick.")
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_IMPORTS = [
    "company.jobs",
    "tasks.intake.jobs",
    "tasks.routines.jobs",
    "agents.scheduler.jobs",
    "agents.backlog.jobs",
    "agents.forge.jobs",
    "agents.insights.jobs",
    "agents.mcp_client.jobs",
    "agents.notifications.jobs",
    "agents.routing.jobs",
    "agents.workspace.jobs",
]

_SECONDS_BETWEEN = {
    "agents.tick": 2,
    "company.send_alerts": 15,
    "company.refresh_statistics": 60,
    "tasks.sweep_intake": 5,
    "tasks.fire_overdue_routines": 30,
    "agents.sweep_forges": 5,
    "agents.clear_notices": 10,
    "agents.listen_to_bots": 5,
    "agents.send_to_bots": 10,
    "agents.remind": 60,
    "agents.send_digests": 60,
    "agents.resume_imports": 30,
    "agents.sweep_routing": 15,
    "agents.sweep_workspaces": 15,
    "agents.list_mcp_tools": 60,
    "agents.count_work": 60,
    "agents.empty_old_steps": 600,
    "agents.prune": 3600,
}
#: Says which inbox items are still open, so that an outbox drops the alerts of the rest.
OPEN_ITEMS = "tasks.queries.open_item_ids"
CELERY_BEAT_SCHEDULER = "company.ops.server.schedule:Scheduler"
# These jobs expire, so that they do not pile up while no worker is running.
CELERY_BEAT_SCHEDULE = {
    job: {"task": job, "schedule": seconds, "options": {"expire_seconds": max(seconds, 10)}}
    for job, seconds in _SECONDS_BETWEEN.items()
}

# A worker renews its leases four times in this span; a dead worker's runs resume soon after it.
RUN_LEASE_SECONDS = env.float("PULSEBOARD_LEASE_SECONDS", 20)
if not RUN_LEASE_SECONDS > 0:
    raise ImproperlyConfigured("PULSEBOARD_LEASE_SECONDS must be more than 0.")
