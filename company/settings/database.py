from contextlib import suppress
from pathlib import Path
from typing import Any

from django.core.exceptions import ImproperlyConfigured

from company.settings.base import HOME, env

DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"


def _sqlite(path: Path | str) -> dict[str, Any]:
    options = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        # Compiling a statement takes longer than running it, and a run alone uses more than the default 128.
        "cached_statements": 512,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
    }
    # A connection reads the query planner's statistics only when it opens.
    return {"ENGINE": "company.db.sqlite3", "NAME": path, "CONN_MAX_AGE": 120, "OPTIONS": options}


def _postgres(named: dict[str, Any]) -> dict[str, Any]:
    options = {
        "pool": {
            "min_size": 1,
            "max_size": 16,
            # By default the pool backs off for five minutes between reconnects. This resets the backoff.
            "reconnect_timeout": 2,
            "reconnect_failed": lambda pool: pool.check(),
        },
        "connect_timeout": 5,
        "keepalives_idle": 60,
        # A process that freezes inside a transaction must not keep its company's lock.
        "options": "-c idle_in_transaction_session_timeout=10000",
    }
    return named | {"ENGINE": "company.db.postgres", "OPTIONS": options | named.get("OPTIONS", {})}


def _database(url: str) -> dict[str, Any]:
    if not url:
        return _sqlite(HOME / "pulseboard.sqlite3")
    if url.startswith("sqlite:///"):
        return _sqlite(env.db_url_config(url)["NAME"])
    if url.startswith(("postgres://", "postgresql://")):
        # The parser's own error would quote a part of the password.
        with suppress(ValueError):
            return _postgres(env.db_url_config(url))
    raise ImproperlyConfigured(
        "DATABASE_URL must look like postgres://USER:PASSWORD@HOST:5432/NAME, with the password URL-encoded."
    )


DATABASES = {"default": _database(env.str("DATABASE_URL", ""))}
