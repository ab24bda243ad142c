"""The tokens that a coding agent keeps in its own file. They are held in memory, only to be masked."""

import re
from contextlib import suppress
from pathlib import Path

_TOKEN = re.compile(r'"\w*(?:token|access|refresh|key)"\s*:\s*"([^"\\\s]{20,})"', re.IGNORECASE)
#: Of each file. A token that was renewed a moment ago may still be good.
_MOST_TOKENS = 24

#: By file: when it was last changed, and its tokens, the newest first.
_files: dict[Path, tuple[int, tuple[str, ...]]] = {}


def keep_out_tokens(file: Path) -> None:
    """From now on this process treats the file's tokens as secrets, also once they are renewed."""
    _files.setdefault(file, (0, ()))
    known_tokens()


def known_tokens() -> frozenset[str]:
    for file, (read_at, tokens) in _files.copy().items():
        with suppress(OSError):
            if (changed_at := file.stat().st_mtime_ns) != read_at and file.is_file():
                with file.open(errors="replace") as opened:
                    newest = dict.fromkeys([*_TOKEN.findall(opened.read(2**20)), *tokens])
                _files[file] = changed_at, tuple(newest)[:_MOST_TOKENS]
    return frozenset(token for _, tokens in _files.copy().values() for token in tokens)
