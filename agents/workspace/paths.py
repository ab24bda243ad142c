"""Reading and writing files in a folder whose links an agent controls."""

import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from company.core.errors import Forbidden, Malformed, NotFound, TooLarge
from company.core.text import clean_text, shorten

READ_BYTES = 20 * 2**20


def inside(folder: Path, path: str) -> Path:
    """The path relative to the folder, with links followed. Refuses one that leads out of it."""
    target = Path(os.path.realpath(folder / clean_text("path", path, limit=1000)))
    if not target.is_relative_to(folder):
        raise Forbidden(f"{shorten(path, 200)} is outside the workspace. Give a path relative to it.")
    relative = target.relative_to(folder)
    if any(part.casefold() == ".git" for part in relative.parts):
        raise Forbidden("Git's own files are not part of the workspace.")
    return relative


def read(folder: Path, path: str) -> bytes:
    with opened(folder, path) as file:
        return within_limit(path, file.read(READ_BYTES + 1))


def within_limit(path: str, data: bytes) -> bytes:
    if len(data) > READ_BYTES:
        raise TooLarge(f"{path} is over {READ_BYTES // 2**20} MB. Work on it with a command.")
    return data


def write(folder: Path, path: str, data: bytes) -> None:
    with opened(folder, path, os.O_WRONLY | os.O_CREAT) as file:
        file.write(data)
        file.truncate()


@contextmanager
def opened(folder: Path, path: str, flags: int = os.O_RDONLY) -> Iterator[IO[bytes]]:
    with descriptor_of(folder, path, flags) as descriptor:
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            raise Malformed(f"{path} is not a file. list_files shows what a folder holds.")
        with open(descriptor, "wb" if flags & os.O_CREAT else "rb", closefd=False) as file:
            yield file


@contextmanager
def descriptor_of(folder: Path, path: str, flags: int = os.O_RDONLY) -> Iterator[int]:
    """Walks down without following links, since a running command may have planted one after the check."""
    *parents, name = inside(folder, path).parts or (".",)
    creating = bool(flags & os.O_CREAT)
    with ExitStack() as stack:

        def enter(part: str | Path, flags: int, place: int | None) -> int:
            # Opening a named pipe would wait for ever without O_NONBLOCK.
            descriptor = os.open(part, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o644, dir_fd=place)
            stack.callback(os.close, descriptor)
            return descriptor

        try:
            place = enter(folder, os.O_DIRECTORY, None)
            for parent in parents:
                if creating:
                    with suppress(FileExistsError):
                        os.mkdir(parent, dir_fd=place)
                place = enter(parent, os.O_DIRECTORY, place)
            yield enter(name, flags, place)
        except FileNotFoundError:
            raise NotFound(f"There is no file {shorten(path, 200)}.") from None
        except OSError as error:
            raise Malformed(f"{shorten(path, 200)}: {error.strerror}.") from None
