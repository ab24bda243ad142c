from typing import Any

from company.settings.base import HOME, env

DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

_database: dict[str, Any] = {"ENGINE": "django.db.backends.sqlite3", "NAME": HOME / "pulseboard.sqlite3"}
if env.str("DATABASE_URL", ""):
    _database = env.db("DATABASE_URL")
if _database["ENGINE"].endswith("sqlite3"):
    _database["CONN_MAX_AGE"] = None
    _database["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
    }
else:
    _database["CONN_HEALTH_CHECKS"] = True
    _database["OPTIONS"] = {
        "pool": {"min_size": 1, "max_size": 16},
        # A process that freezes inside a transaction must not keep its company's lock.
        "options": "-c idle_in_transaction_session_timeout=10000",
        **_database.get("OPTIONS", {}),
    }
DATABASES = {"default": _database}
