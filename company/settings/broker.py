"""How jobs travel: through Redis, or else inside the one process of `pulseboard up`."""

import os
import re
import ssl

from django.core.exceptions import ImproperlyConfigured

from company.core.address import require_valid_port
from company.settings.base import env

# Celery prefers these to its settings, so another project's would get Pulseboard's jobs and give it theirs.
for _name in ("BROKER_URL", "BROKER_READ_URL", "BROKER_WRITE_URL", "RESULT_BACKEND"):
    os.environ.pop(f"CELERY_{_name}", None)

REDIS_URL = env.str("REDIS_URL", "")
require_valid_port("REDIS_URL", REDIS_URL)
# Checked here, because kombu's own error would quote a part of the password.
if REDIS_URL and not re.fullmatch(
    r"rediss?://([^/?#]*@)?([\w.-]*|\[.+\])(:[0-9]+)?(/[0-9]*)?(\?.*)?", REDIS_URL
):
    raise ImproperlyConfigured(
        "REDIS_URL must look like redis://:PASSWORD@HOST:6379/0, with the password URL-encoded."
    )
CELERY_TASK_DEFAULT_QUEUE = env.str("PULSEBOARD_QUEUE", "pulseboard")
CELERY_BROKER_URL = REDIS_URL or "localhost"
CELERY_BROKER_TRANSPORT = None if REDIS_URL else "company.ops.server.broker:Transport"
# By itself, kombu accepts any certificate, and waits for ever on a connection that has gone silent.
CELERY_BROKER_USE_SSL = REDIS_URL.startswith("rediss://") and {"ssl_cert_reqs": ssl.CERT_REQUIRED}
CELERY_BROKER_TRANSPORT_OPTIONS = {"socket_connect_timeout": 2, "socket_timeout": 5, "max_retries": 0}
# The tick makes up for a lost job, so Redis need not keep a copy of each until it is taken.
CELERY_BROKER_TRANSPORT_OPTIONS["ack_emulation"] = False
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
