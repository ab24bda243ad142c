"""The snapshots on disk: at most one for a project, within a bound for all."""

import hashlib
import json
import os
import shutil
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from uuid import UUID, uuid4

from django.conf import settings

from agents.workspace.worktree import remove
from tasks.models import Project

#: The server's toolchains and unpinned packages move on, and a failure may have been the network's.
KEPT_SECONDS, UNUSABLE_SECONDS = 24 * 3600, 3600
_RECORD = "snapshot.json"


@dataclass(frozen=True)
class Snapshot:
    """What the set-up made of one accepted commit: its new files in `work`, and the `home` folder."""

    project: str
    commit: str
    settings: str
    #: Without a name it has no files. It then records that this project is set up from nothing each time.
    name: str = ""
    size: int = 0
    #: The digests of the files that say what to install.
    manifests: dict[str, str] = field(default_factory=dict)
    #: The commit's files that the set-up read, and its folders that it listed. None if the disk cannot tell.
    inputs: list[str] | None = None
    #: The files that name the folder in which it was made.
    to_relocate: list[str] = field(default_factory=list)
    #: Git ignores everything that the set-up made.
    is_clean: bool = False
    made_at: float = field(default_factory=time.time)

    @property
    def root(self) -> Path:
        return folder_of(self.project) / self.name

    @property
    def is_expired(self) -> bool:
        return time.time() - self.made_at > (KEPT_SECONDS if self.name else UNUSABLE_SECONDS)

    def without_files(self) -> "Snapshot":
        return replace(self, name="", size=0, inputs=None, to_relocate=[], made_at=time.time())


def settings_digest(project: Project) -> str:
    """Of all that a set-up or a check depends on, apart from the files and the check command."""
    secrets = sorted(project.secrets.values_list("name", "ciphertext", "env_var"))
    facts = (project.setup_command, secrets, sorted(project.environment.items()), str(settings.HOME))
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def folder_of(project: str | UUID) -> Path:
    """Hidden, so that backups leave it out."""
    return Path(settings.HOME, ".snapshots", UUID(str(project)).hex)


def current(project: str | UUID) -> Snapshot | None:
    try:
        return Snapshot(**json.loads((folder_of(project) / _RECORD).read_text()))
    except FileNotFoundError:
        return None


def publish(snapshot: Snapshot) -> None:
    """Replace the project's snapshot."""
    former, draft = current(snapshot.project), folder_of(snapshot.project) / f"{uuid4().hex}.json"
    draft.write_text(json.dumps(asdict(snapshot)))
    draft.replace(draft.with_name(_RECORD))
    if former and former.name:
        remove(former.root)


def remove_strays(project: str) -> None:
    """The folders that a crash has left, which no bound counts. For the one job that makes a snapshot."""
    snapshot = current(project)
    for folder in folder_of(project).iterdir():
        if folder.is_dir() and not (snapshot and folder == snapshot.root):
            remove(folder)


def note_use(snapshot: Snapshot) -> None:
    with suppress(FileNotFoundError):
        os.utime(folder_of(snapshot.project) / _RECORD)


def has_room(size: int) -> bool:
    """A snapshot is of use only with room for its copies too."""
    return size <= settings.WARM_BYTES and shutil.disk_usage(settings.HOME).free > 3 * size


def prune() -> None:
    """Remove those that have expired, and then the least recently used until the rest fit."""
    records = Path(settings.HOME, ".snapshots").glob(f"*/{_RECORD}")
    room = settings.WARM_BYTES
    for record in sorted(records, key=lambda record: -record.stat().st_mtime):
        if (snapshot := current(record.parent.name)) and snapshot.name:
            if snapshot.is_expired or snapshot.size > room:
                publish(replace(snapshot.without_files(), made_at=0))
            else:
                room -= snapshot.size
