"""An issue's files, as a person browses them: those on disk, or its last commit's once they are removed."""

import os
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from io import BytesIO
from pathlib import PurePosixPath
from typing import IO

from agents.models import Workspace
from agents.workspace import paths
from agents.workspace.git import Git
from company.access.vault import mask_of
from company.core.errors import Forbidden, Malformed, NotFound, TooLarge
from company.core.text import clean_text, shorten

DOWNLOAD_BYTES = 2**30
#: A committed file passes through memory.
COMMITTED_BYTES = 50 * 2**20
_CHUNK_BYTES = 2**20
FOLDER, FILE, LINK, OTHER = "folder", "file", "link", "other"
_KINDS = {stat.S_IFDIR: FOLDER, stat.S_IFREG: FILE, stat.S_IFLNK: LINK}


@dataclass(frozen=True)
class Entry:
    name: str
    kind: str
    size: int = 0


class Files:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.is_on_disk = workspace, workspace.folder.exists()
        self._git = Git(workspace.git_dir)

    @property
    def exist(self) -> bool:
        return self.is_on_disk or bool(self.workspace.head and self.workspace.git_dir.exists())

    def entry(self, path: str) -> Entry:
        """A link that stays within the workspace is followed."""
        if not self.exist:
            raise NotFound(f"{self.workspace.issue} has no files.")
        if self.is_on_disk:
            with paths.descriptor_of(self.workspace.folder, path) as descriptor:
                return _entry(PurePosixPath(path).name, os.fstat(descriptor))
        name = _in_commit(path)
        for found in self._committed(f":(literal){name}") if name else [Entry("", FOLDER)]:
            return found
        raise NotFound(f"There is no file {shorten(path, 200)}.")

    def listing(self, path: str, most: int) -> list[Entry]:
        """Folders first. Of a larger folder, any `most`."""
        if self.is_on_disk:
            found = list(self._on_disk(path, most))
        else:
            found = self._committed(*([f":(literal){name}/"] if (name := _in_commit(path)) else []))[:most]
        return sorted(found, key=lambda each: (each.kind != FOLDER, each.name.casefold(), each.name))

    @contextmanager
    def opened(self, path: str) -> Iterator[IO[bytes]]:
        if self.is_on_disk:
            with paths.opened(self.workspace.folder, path) as file:
                yield file
            return
        found = self.entry(path)
        if found.kind not in (FILE, LINK):
            raise Malformed(f"{shorten(path, 200)} is not a file.")
        if found.size > COMMITTED_BYTES:
            raise TooLarge(f"{found.name} is over {COMMITTED_BYTES // 2**20} MB. The issue's bundle has it.")
        yield BytesIO(self._git.raw("cat-file", "blob", f"{self.workspace.head}:{_in_commit(path)}"))

    def download(self, path: str) -> IO[bytes]:
        """A copy, since a command may still be writing to the file."""
        secrets = [value.encode() for value in mask_of(self.workspace.issue.company).forms]
        overlap, seen = max(map(len, secrets), default=1), b""
        if self.entry(path).size > DOWNLOAD_BYTES:
            raise TooLarge(f"{shorten(path, 200)} is over 1 GB, which is too large to download here.")
        copy = tempfile.TemporaryFile()  # noqa: SIM115 (the response closes it)
        with self.opened(path) as file:
            while copy.tell() < DOWNLOAD_BYTES and (chunk := file.read(_CHUNK_BYTES)):
                seen = seen[-overlap:] + chunk
                if any(value in seen for value in secrets):
                    copy.close()
                    raise Forbidden(f"{shorten(path, 200)} holds the value of one of the company's secrets.")
                copy.write(chunk)
        copy.seek(0)
        return copy

    def _on_disk(self, path: str, most: int) -> Iterator[Entry]:
        with paths.descriptor_of(self.workspace.folder, path) as descriptor, os.scandir(descriptor) as found:
            for _, each in zip(range(most), found, strict=False):
                # A running command may remove it meanwhile.
                with suppress(OSError):
                    if each.name.casefold() != ".git":
                        yield _entry(each.name, each.stat(follow_symlinks=False))

    def _committed(self, *under: str) -> list[Entry]:
        rows = (
            row.split("\t", 1) for row in self._git.paths("ls-tree", "-l", self.workspace.head, "--", *under)
        )
        return [_committed_entry(about, path) for about, path in rows]


def _entry(name: str, facts: os.stat_result) -> Entry:
    return Entry(name, _KINDS.get(stat.S_IFMT(facts.st_mode), OTHER), facts.st_size)


def _committed_entry(about: str, path: str) -> Entry:
    mode, _, _, size = about.split()
    kind = _KINDS.get(stat.S_IFMT(int(mode, 8)), OTHER)
    return Entry(path.rpartition("/")[2], kind, int(size) if size.isdigit() else 0)


def _in_commit(path: str) -> str:
    parts = PurePosixPath(clean_text("path", path, limit=1000)).parts
    if ".." in parts or path.startswith("/"):
        raise Forbidden(f"{shorten(path, 200)} is outside the workspace.")
    return "/".join(parts)
