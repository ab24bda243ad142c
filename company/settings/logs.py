import sys
from http import HTTPStatus
from logging import LogRecord, getLevelNamesMapping

from django.core.exceptions import ImproperlyConfigured

from company.settings.base import env

_FORMATTERS = {"text": "agents.telemetry.logs.TextFormatter", "json": "agents.telemetry.logs.JsonFormatter"}
_format = env.str("PULSEBOARD_LOG_FORMAT", "").lower() or ("text" if sys.stderr.isatty() else "json")
if _format not in _FORMATTERS:
    raise ImproperlyConfigured(f"PULSEBOARD_LOG_FORMAT is “{_format}”; it must be text or json.")
_level = env.str("PULSEBOARD_LOG_LEVEL", "").upper() or "WARNING"
if _level not in getLevelNamesMapping():
    raise ImproperlyConfigured("PULSEBOARD_LOG_LEVEL must be DEBUG, INFO, WARNING or ERROR.")
# Below WARNING these print every tick, whole prompts, or addresses that hold tokens.
_TALKATIVE = ("celery", "LiteLLM", "openai", "httpx", "httpcore", "urllib3", "apprise")


def _is_fault(record: LogRecord) -> bool:
    """A 503 is the health check's answer, which a probe asks for every few seconds."""
    return getattr(record, "status_code", None) != HTTPStatus.SERVICE_UNAVAILABLE


LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"masking": {"()": _FORMATTERS[_format]}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "masking"}},
    "root": {"handlers": ["console"], "level": _level},
    "loggers": {
        "django.request": {"level": "ERROR", "filters": [_is_fault]},
        **{name: {"level": "WARNING"} for name in _TALKATIVE},
    },
}
