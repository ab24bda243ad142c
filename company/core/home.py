"""The folder that holds an instance's data."""

import os
import secrets
from pathlib import Path

from filelock import FileLock
from platformdirs import user_data_path

KEY_FILE = "secret-key"
#: The folder where coding agents keep the tokens of people's subscriptions. Nothing may copy it.
SIGN_IN = "sign-in"


def open_home() -> Path:
    home = Path(os.environ.get("PULSEBOARD_HOME") or user_data_path("pulseboard")).expanduser().resolve()
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    # A folder with other things in it, such as /tmp, is shared, so its permissions stay.
    if home.stat().st_uid == os.getuid() and not any(home.iterdir()):
        home.chmod(0o700)
    return home


def read_secret_key(home: Path) -> str:
    """The key that signs sessions and encrypts secrets, made on first use."""
    path = home / KEY_FILE
    if _is_missing(path):
        # Processes that start together must agree on one key.
        with FileLock(home / "secret-key.lock", mode=0o600):
            if _is_missing(path):
                write_secret_key(home, secrets.token_urlsafe(50))
    return path.read_text().strip()


def _is_missing(path: Path) -> bool:
    return not (path.exists() and path.read_text().strip())


def write_secret_key(home: Path, key: str) -> None:
    draft = home / "secret-key.new"
    draft.touch(mode=0o600)
    with draft.open("w") as file:
        file.write(key)
        file.flush()
        os.fsync(file)
    draft.replace(home / KEY_FILE)


def switch_to_scratch_home(folder: str) -> None:
    """Leave the real instance alone. Call it before the settings are read."""
    for name in ("DATABASE_URL", "REDIS_URL", "PULSEBOARD_URL", "PULSEBOARD_SECRET_KEY"):
        os.environ.pop(name, None)
    os.environ["PULSEBOARD_HOME"] = folder
