"""A file between its preview and its import. Each user has room for one."""

from hashlib import sha256
from pathlib import Path
from uuid import uuid4

from django.conf import settings

from company.core.errors import AgainstRule
from company.models import User


def keep_upload(user: User, archive: bytes) -> str:
    """Returns the digest by which to take it."""
    folder, digest = _folder(user), sha256(archive).hexdigest()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for earlier in folder.iterdir():
        earlier.unlink(missing_ok=True)
    (folder / digest).write_bytes(archive)
    return digest


def take_upload(user: User, digest: str) -> bytes:
    """Only one caller gets it, so a second click imports nothing."""
    folder = _folder(user)
    try:
        taken = (folder / bytes.fromhex(digest[:64]).hex()).rename(folder / uuid4().hex)
    except (OSError, ValueError):
        raise AgainstRule("This preview has been imported or replaced. Choose the file again.") from None
    archive = taken.read_bytes()
    taken.unlink(missing_ok=True)
    return archive


def _folder(user: User) -> Path:
    # Backups leave hidden folders out.
    return settings.HOME / ".previews" / str(user.pk)
