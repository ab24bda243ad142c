"""The folder that holds an instance's data."""

import os
import secrets
from pathlib import Path

from filelock import FileLock
from platformdirs import user_data_path


def open_home() -> Path:
    home = Path(os.environ.get("PULSEBOARD_HOME") or user_data_path("pulseboard")).expanduser().resolve()
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    return home


def read_secret_key(home: Path) -> str:
    """The key that signs sessions and encrypts secrets, made on first use."""
    path = home / "secret-key"
    # Processes that start together must agree on one key.
    with FileLock(home / "secret-key.lock"):
        if not path.exists():
            draft = path.with_suffix(".new")
            draft.touch(mode=0o600)
            draft.write_text(secrets.token_urlsafe(50))
            draft.replace(path)
        return path.read_text().strip()
