"""Writes a backup: a gzipped tar of a manifest, the secret key, the database and the home's folders."""

import io
import json
import os
import shutil
import stat
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from django.conf import settings
from django.core.management import CommandError
from django.utils import timezone

from company.core.home import KEY_FILE, SIGN_IN
from company.core.version import VERSION
from company.ops.backup.scratch import SUFFIX, scratch_folder
from company.ops.backup.snapshot import Progress, take_snapshot

FORMAT = 1
MANIFEST, DATABASE, FILES = "pulseboard-backup.json", "database.sqlite3", "files"
#: The folder of the home that backups leave out, because it holds backups.
BACKUPS = "backups"

# Caches and scratch copies, which a workspace makes again.
_REMADE = [f"workspaces/*/{name}" for name in ("home/*", "set-up", "check", "draft", "copies", "sessions")]
_IN_MEMORY = 16 * 1024 * 1024


def write_backup(path: Path, *, with_files: bool = True, progress: Progress = lambda text: None) -> None:
    """The file appears whole or not at all."""
    path = path.resolve()
    _require_free(path)
    with scratch_folder(path.parent) as scratch:
        snapshot, draft = scratch / DATABASE, scratch / "draft"
        progress("Copying the database")
        take_snapshot(snapshot, progress)
        draft.touch(mode=0o600)
        with tarfile.open(draft, "w:gz", compresslevel=1) as archive:
            manifest = {"format": FORMAT, "version": VERSION, "made": timezone.now().isoformat()}
            _add_text(archive, MANIFEST, json.dumps(manifest))
            _add_text(archive, KEY_FILE, settings.SECRET_KEY)
            archive.add(snapshot, DATABASE)
            # Copy the folders after the database, so that every file that it names is included.
            for folder in stored_folders() if with_files else []:
                _add_folder(archive, folder, scratch, progress, leave_out={scratch, path})
        with draft.open("rb") as written:
            os.fsync(written)
        draft.replace(path)


def stored_folders() -> list[Path]:
    """At the top of the home, files and hidden folders are the server's own, and the rest is data."""
    folders = (path for path in sorted(settings.HOME.iterdir()) if path.is_dir() and path.suffix != SUFFIX)
    return [
        folder
        for folder in folders
        if folder.name not in (BACKUPS, SIGN_IN) and not folder.name.startswith(".")
    ]


def _require_free(path: Path) -> None:
    if not path.parent.is_dir():
        raise CommandError(f"There is no folder {path.parent}.")
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return
    with suppress(tarfile.TarError, OSError, EOFError), tarfile.open(path, "r:gz") as archive:
        if (first := archive.next()) and first.name == MANIFEST:
            return
    raise CommandError(f"{path} exists and is not a Pulseboard backup; choose another name.")


def _add_folder(
    archive: tarfile.TarFile, folder: Path, scratch: Path, progress: Progress, leave_out: set[Path]
) -> None:
    progress(f"Copying {folder.name}")
    for count, entry in enumerate(_entries(folder, leave_out), start=1):
        try:
            _add_entry(archive, entry, scratch)
        except PermissionError:
            # An agent's command may lock a file of its own, and must not stop every backup by that.
            if folder.name != "workspaces":
                raise
            progress(f"  Left out {str(entry)!r}, which may not be read")
        if count % 10_000 == 0:
            progress(f"  {count:,} files")


def _entries(folder: Path, leave_out: set[Path]) -> Iterator[Path]:
    """Git's objects come last, so that no branch that moves meanwhile names a commit which is missing."""

    def is_kept(path: Path) -> bool:
        inside = Path("/") / path.relative_to(settings.HOME)
        return path not in leave_out and not any(inside.match(f"/{pattern}") for pattern in _REMADE)

    later = []
    for parent, folders, files in os.walk(folder):
        here = Path(parent)
        folders[:] = [name for name in folders if is_kept(here / name)]
        if "objects" in folders and "HEAD" in files and not (here / "objects").is_symlink():
            folders.remove("objects")
            later.append(here / "objects")
        # Path.is_symlink would raise inside a locked folder.
        links = [name for name in folders if os.path.islink(here / name)]  # noqa: PTH114
        yield here
        # The walk would silently skip folders that it cannot read.
        yield from (
            here / name for name in folders if not os.access(here / name, os.R_OK) and name not in links
        )
        yield from (here / name for name in [*files, *links] if is_kept(here / name))
    for objects in later:
        yield from _entries(objects, leave_out)


def _add_entry(archive: tarfile.TarFile, path: Path, scratch: Path) -> None:
    """Agents are at work meanwhile, so a file may vanish, shrink or turn into a link."""
    member = tarfile.TarInfo(f"{FILES}/{path.relative_to(settings.HOME)}")
    with suppress(FileNotFoundError):
        facts = path.stat() if path.parent == settings.HOME else path.lstat()
        member.mode, member.mtime = stat.S_IMODE(facts.st_mode), int(facts.st_mtime)
        if stat.S_ISDIR(facts.st_mode):
            # Fails for a folder that may not be read.
            os.scandir(path).close()
            member.type = tarfile.DIRTYPE
            archive.addfile(member)
        elif stat.S_ISLNK(facts.st_mode):
            member.type, member.linkname = tarfile.SYMTYPE, str(path.readlink())
            archive.addfile(member)
        elif stat.S_ISREG(facts.st_mode):
            with (
                os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file,
                tempfile.SpooledTemporaryFile(_IN_MEMORY, dir=str(scratch)) as copy,
            ):
                shutil.copyfileobj(file, copy)
                member.size = copy.tell()
                copy.seek(0)
                archive.addfile(member, copy)
        # An archive remembers each member that it has written.
        archive.members.clear()  # type: ignore[attr-defined]


def _add_text(archive: tarfile.TarFile, name: str, text: str) -> None:
    member = tarfile.TarInfo(name)
    member.size, member.mode = len(text.encode()), 0o600
    archive.addfile(member, io.BytesIO(text.encode()))
