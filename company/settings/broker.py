"""How jobs travel: through Redis, or else inside the one process of `pulseboard up`."""

from django.core.exceptions import ImproperlyConfigured

from company.settings.base import env

REDIS_URL = env.str("REDIS_URL", "")
if REDIS_URL and not REDIS_URL.startswith(("redis://", "rediss://")):
    raise ImproperlyConfigured("REDIS_URL must look like redis://:PASSWORD@HOST:6379/0.")
CELERY_TASK_DEFAULT_QUEUE = env.str("PULSEBOARD_QUEUE", "pulseboard")
CELERY_BROKER_URL = REDIS_URL or "localhost"
CELERY_BROKER_TRANSPORT = None if REDIS_URL else "company.server.broker:Transport"
CELERY_BROKER_TRANSPORT_OPTIONS = {"socket_connect_timeout": 2, "max_retries": 0}
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
