from pathlib import Path

import environ

from company.home import open_home, read_secret_key

env = environ.Env()

HOME = open_home()
_package = Path(__file__).parent.parent
# A wheel carries templates and static files inside this package; a checkout has them beside it.
ASSETS = _package if (_package / "templates").is_dir() else _package.parent

DEBUG = False
SECRET_KEY = env.str("PULSEBOARD_SECRET_KEY", "") or read_secret_key(HOME)
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]", *env.list("PULSEBOARD_HOSTS", default=[])]
PUBLIC_URL = env.str("PULSEBOARD_URL", "").rstrip("/")
CELERY_TASK_DEFAULT_QUEUE = env.str("PULSEBOARD_QUEUE", "pulseboard")
ROOT_URLCONF = "company.urls"
USE_I18N = False
TIME_ZONE = "UTC"
APPEND_SLASH = False

INSTALLED_APPS = [
    "agents",
    "tasks",
    "company",
    "unfold",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django_celery_beat",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
]

MEDIA_ROOT = HOME / "attachments"
FILE_UPLOAD_PERMISSIONS = 0o600
