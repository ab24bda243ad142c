import re
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured
from django.http.request import split_domain_port

from company.core.address import require_valid_port
from company.core.home import open_home, read_secret_key


class _Environment(environ.Env):
    def get_value(self, var: str, *args: Any, **options: Any) -> Any:
        try:
            return super().get_value(var, *args, **options)
        except ValueError:
            raise ImproperlyConfigured(f"{var} must be a number.") from None


env = _Environment()

HOME = open_home()
_package = Path(__file__).parent.parent
# A wheel carries templates and static files inside this package; a checkout has them beside it.
ASSETS = _package if (_package / "templates").is_dir() else _package.parent

DEBUG = False
SECRET_KEY = env.str("PULSEBOARD_SECRET_KEY", "") or read_secret_key(HOME)
# The demo turns this on, and every page then says so.
SCRIPTED_MODEL = False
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
    "drf_spectacular_sidecar",
]

MEDIA_ROOT = HOME / "attachments"
FILE_UPLOAD_PERMISSIONS = 0o600


def _url_in(variable: str, example: str) -> str:
    url = env.str(variable, "").rstrip("/")
    if url and not re.fullmatch(r"https?://([\w.-]+|\[[0-9A-Fa-f:]+\])(:[0-9]+)?", url):
        raise ImproperlyConfigured(f"{variable} must look like {example}, with no path.")
    return url


PUBLIC_URL = _url_in("PULSEBOARD_URL", "https://board.example.com")
require_valid_port("PULSEBOARD_URL", PUBLIC_URL)
_public = urlsplit(PUBLIC_URL)
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]", *env.list("PULSEBOARD_HOSTS", default=[])]
if PUBLIC_URL:
    ALLOWED_HOSTS.append(split_domain_port(_public.netloc)[0])
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]

# Pulseboard speaks plain HTTP, so an https address means that a proxy stands in front of it.
BEHIND_PROXY = _public.scheme == "https"
if BEHIND_PROXY:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_SSL_HOST = _public.netloc
    SECURE_REDIRECT_EXEMPT = [r"^api/health$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
