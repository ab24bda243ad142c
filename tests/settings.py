"""The real settings, in a home of their own. DATABASE_URL and REDIS_URL apply as they do for users."""

import atexit
import os
import shutil
import tempfile
import uuid

os.environ["PULSEBOARD_HOME"] = tempfile.mkdtemp(prefix="pulseboard-test-")
atexit.register(shutil.rmtree, os.environ["PULSEBOARD_HOME"], ignore_errors=True)
# Test processes share one Redis.
os.environ["PULSEBOARD_QUEUE"] = f"test-{uuid.uuid4().hex}"

from company.settings import *  # noqa: E402, F403
from company.settings import DATABASES, HOME  # noqa: E402

if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # A file, so that threads and other processes can share it.
    DATABASES["default"]["TEST"] = {"NAME": str(HOME / "test.sqlite3")}
else:
    # Most tests are one long transaction, which must outlast a slow step on a busy machine.
    del DATABASES["default"]["OPTIONS"]["options"]
# Otherwise each new test client lists every static file first.
WHITENOISE_AUTOREFRESH = True
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# No test may call a model server that happens to run on this machine.
LOCAL_MODEL_SERVERS = []
