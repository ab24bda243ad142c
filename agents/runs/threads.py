"""Sharing a worker's threads among companies."""

from django.conf import settings

from company.core.threads import ThreadQuota


def _sizes() -> tuple[int, int]:
    """Some threads are always left for the tick, and for other companies."""
    threads = settings.CELERY_WORKER_CONCURRENCY
    return max(threads - 1 - threads // 32, 1), max(threads * 4 // 5, 1)


for_runs = ThreadQuota(_sizes)
