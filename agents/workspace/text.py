"""Turning a file or a page into text that a model can read."""

import re
import sys
from pathlib import Path
from typing import Any

from agents.workspace import process
from company.errors import Malformed

PDF_SECONDS = 120
# Nobody saves files in these, and an ordinary code such as a+AGE- can pass for one.
_LIKE_ASCII = ("utf-7", "hz")
# chardet takes a file with many control characters for binary, and a coloured log has many.
_TERMINAL_CODE = re.compile(rb"(?:\x1b\(B)?\x1b\[[0-9;:?]{0,60}[A-Za-z]")


def decode(data: bytes, declared: str | None = None) -> tuple[str, str] | None:
    """The text, with plain line ends, and the name of its encoding. None if it is not text."""
    import chardet

    options: dict[str, Any] = {"prefer_superset": True, "exclude_encodings": _LIKE_ASCII}
    sample = _TERMINAL_CODE.sub(b"", data)
    encoding = declared or chardet.detect(sample, max_bytes=len(data) + 1, **options)["encoding"]
    if encoding is None:
        return None
    text = data.decode(encoding, errors="replace").removeprefix("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n"), encoding


def is_pdf(data: bytes) -> bool:
    return data.lstrip().startswith(b"%PDF-")


def pdf_text(data: bytes) -> str:
    """Read by another process, so that a hostile file meets the limits on time and memory."""
    out, script = bytearray(), Path(__file__).with_name("pdf_to_text.py")
    argv = [sys.executable, "-I", str(script)]
    outcome = process.run(argv, cwd=Path("/"), env={}, stdin=data, on_output=out.extend, seconds=PDF_SECONDS)
    if not outcome.ok:
        cause = outcome.stopped or outcome.output.strip().rpartition("\n")[2]
        raise Malformed(f"The PDF cannot be read: {cause}")
    return out.decode()


def html_text(html: str) -> str:
    from inscriptis import get_text
    from inscriptis.css_profiles import CSS_PROFILES
    from inscriptis.model.config import ParserConfig

    return str(get_text(html, ParserConfig(css=CSS_PROFILES["strict"], display_links=True))).strip()
