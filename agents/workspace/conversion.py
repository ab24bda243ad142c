"""Pictures, PDFs and Office files, in the form that a model can read."""

import base64
import hashlib
import os
import re
from dataclasses import dataclass, field
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path, PurePosixPath
from typing import Any
from uuid import UUID

import orjson

from agents.core.pictures import Picture
from agents.core.process import ON_REQUEST, Poll
from agents.workspace import converter, sandbox
from agents.workspace.sandbox.session import PYTHON, PYTHON_ENV, PYTHON_FILES
from company.access.policy import Paused
from company.core.errors import Malformed
from company.core.text import shorten, storable

SECONDS = 120
_IMAGE = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|....ftypavi|BM....\0\0|II\*\0|MM\0\*", re.S
)
_ZIP, _OLD_CONTAINER = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_OLD_KINDS = (".doc", ".xls", ".ppt")
_OFFICE_KINDS = {
    **dict.fromkeys((".docx", ".docm", ".dotx", ".doc"), "docx"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xltx", ".xls"), "xlsx"),
    **dict.fromkeys((".pptx", ".pptm", ".ppsx", ".potx", ".ppt"), "pptx"),
}
_ABOUT_CELLS = (
    "[Cells are as Excel displays them, so maybe rounded. Empty rows may be left out, and a formula that was "
    "never calculated is blank. For exact figures, read the file with a command.]\n"
)
_SCAN = re.compile(r"\[Page (\d{1,6}) is a picture\]")


@dataclass(frozen=True)
class File:
    """It is converted in a sandbox, since a hostile file may take over a reader that is written in C."""

    name: str
    data: bytes = field(repr=False)
    company_id: UUID
    should_stop: Poll

    @property
    def is_image(self) -> bool:
        return bool(_IMAGE.match(self.data))

    @property
    def is_pdf(self) -> bool:
        return is_pdf(self.data)

    @property
    def is_document(self) -> bool:
        """Whether it has a `text`."""
        return self.is_pdf or bool(self._office_kind)

    @property
    def is_table(self) -> bool:
        return self._office_kind.startswith("xls") or self.name.lower().endswith((".csv", ".tsv"))

    @property
    def _office_kind(self) -> str:
        """Many an export that is called .xls is really the newer format, or text."""
        suffix = PurePosixPath(self.name).suffix.lower()
        if suffix in _OLD_KINDS and self.data.startswith(_OLD_CONTAINER):
            return suffix[1:]
        return _OFFICE_KINDS.get(suffix, "") if self.data.startswith((_ZIP, _OLD_CONTAINER)) else ""

    def text(self) -> str:
        job = ("pdf_text",) if self.is_pdf else ("office_text", self._office_kind)
        text = _text_of(_Reading(hashlib.sha256(self.data).digest(), job, self))
        if not text.strip():
            return "[It holds no text.]"
        return _ABOUT_CELLS * self._office_kind.startswith("xls") + text

    def picture(self) -> Picture:
        (found,) = orjson.loads(self.convert("image"))
        notes = [
            "scaled from {}×{}".format(*found["original"]) * (found["original"] != found["size"]),
            f"the first of {found['frames']} frames" * (found["frames"] > 1),
        ]
        return _picture(self.name, found, ", ".join(filter(None, notes)))

    def pages(self, numbers: list[int]) -> list[Picture]:
        """Of a PDF."""
        drawn = orjson.loads(self.convert("pdf_pages", *map(str, numbers)))
        return [_picture(f"page {at} of {self.name}", each) for at, each in zip(numbers, drawn, strict=True)]

    def convert(self, *job: str) -> bytes:
        program, libraries = Path(converter.__file__).resolve(), _library_folders()
        box = sandbox.Sandbox(
            libraries[0],
            readable=[*libraries, program, *PYTHON_FILES],
            env={"PYTHONPATH": os.pathsep.join(map(str, libraries)), **PYTHON_ENV},
            trusted=True,
            company_id=self.company_id,
        )
        parent = os.getpid() if sandbox.fault() else 0
        out, argv = bytearray(), [str(PYTHON), "-PSB", str(program), str(parent), *job]
        outcome = box.run(
            argv, should_stop=self.should_stop, seconds=SECONDS, stdin=self.data, on_output=out.extend
        )
        if outcome.stopped == ON_REQUEST:
            raise Paused(f"{self.name} was not read, because {ON_REQUEST}.")
        if not outcome.ok:
            cause = outcome.stopped or outcome.output.strip().rpartition("\n")[2] or "its reader crashed."
            raise Malformed(f"{self.name} cannot be read: {shorten(cause, 300)}")
        return bytes(out)


def is_pdf(data: bytes) -> bool:
    return data[:1024].lstrip().startswith(b"%PDF-")


def scanned_pages(text: str) -> list[int]:
    """The pages in this part of a PDF's text that only a picture can show."""
    return list(dict.fromkeys(map(int, _SCAN.findall(text))))


def _library_folders() -> list[Path]:
    """Wherever they are installed, which may be in a home folder that the sandbox does not show."""
    files = (spec.origin for spec in map(find_spec, converter.LIBRARIES) if spec and spec.origin)
    return list(dict.fromkeys(Path(file).resolve().parents[1] for file in files))


def _picture(name: str, found: dict[str, Any], note: str = "") -> Picture:
    data, (width, height) = base64.b64decode(found["data"]), found["size"]
    return Picture(name, data, found["media_type"], (width, height), note)


@dataclass
class _Reading:
    """The cache's key. It lets go of the file once that is read."""

    digest: bytes
    job: tuple[str, ...]
    file: File | None = field(compare=False)

    def __hash__(self) -> int:
        return hash(self.digest)


# A long document is read in parts, one call each.
@lru_cache(maxsize=4)
def _text_of(reading: _Reading) -> str:
    file, reading.file = reading.file, None
    assert file
    return storable(file.convert(*reading.job).decode())
