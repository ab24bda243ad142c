"""Writing a file whole, and recognising a full disk."""

import errno
import shutil
from pathlib import Path
from uuid import uuid4

from django.conf import settings
from django.db import DatabaseError

DISK_FULL = "The server's disk is full, so nothing can be saved. Free some space, and work goes on."
#: A write fails before the last byte is taken.
LEAST_FREE = 2**20


def write_atomically(path: Path, data: bytes) -> None:
    """Readers see the old content or the new, also if this process is killed."""
    draft = path.with_name(f".{path.name}.{uuid4().hex}")
    draft.write_bytes(data)
    draft.replace(path)


def is_home_full() -> bool:
    return shutil.disk_usage(settings.HOME).free < LEAST_FREE


def is_caused_by_full_disk(error: BaseException | None) -> bool:
    while error:
        if (
            getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
            or getattr(error, "sqlite_errorname", None) == "SQLITE_FULL"
            or getattr(error, "sqlstate", None) == "53100"
            # Where its shared memory file cannot grow, SQLite says only "disk I/O error".
            or (isinstance(error, DatabaseError) and is_home_full())
        ):
            return True
        error = error.__cause__ or error.__context__
    return False
