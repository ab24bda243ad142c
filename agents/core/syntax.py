"""Syntax colours. Another process finds them, so that no file can hold up the web server."""

import hashlib
import sys
from contextlib import suppress
from pathlib import Path, PurePosixPath

import orjson

from agents.core import process
from agents.core.cache import SizedCache
from company.core.errors import TooFast
from company.core.web_threads import long_work

SECONDS = 20
#: A longer line is minified code or data, which is slow to colour and no easier to read for it.
LONGEST_LINE = 1000
#: What the cache holds at most.
CACHED_LINES = 100_000

#: A line's stretches, each with its kind of token and its text.
Coloured = list[tuple[str, str]]
#: A file's path, and lines that follow each other in it.
Piece = tuple[str, list[str]]

#: A live page draws the same diff again and again.
_cache = SizedCache[bytes, bytes](CACHED_LINES)


def coloured(pieces: list[Piece]) -> list[list[Coloured]]:
    """Each piece's lines. What cannot be coloured, or not in time, stays plain."""
    asked = [(PurePosixPath(path).name, "".join(map(_lexed_part, lines))) for path, lines in pieces]
    keys = [hashlib.sha256(orjson.dumps(each)).digest() for each in asked]
    known = {key: runs for key in keys if (runs := _cache.get(key))}
    if missing := {key: each for key, each in zip(keys, asked, strict=True) if key not in known}:
        with suppress(TooFast), long_work(None):
            for (key, (_, code)), runs in zip(missing.items(), _lex(list(missing.values())), strict=True):
                known[key] = runs
                _cache.put(key, runs, code.count("\n") + 10)
    return [
        _split(lines, orjson.loads(known.get(key, b"[]")))
        for key, (_, lines) in zip(keys, pieces, strict=True)
    ]


def _lexed_part(line: str) -> str:
    return line * (len(line) <= LONGEST_LINE) + "\n"


def _lex(asked: list[tuple[str, str]]) -> list[bytes]:
    out, argv = bytearray(), [sys.executable, "-I", str(Path(__file__).with_name("lexer.py"))]
    process.run(argv, cwd=Path("/"), env={}, stdin=orjson.dumps(asked), on_output=out.extend, seconds=SECONDS)
    answers = bytes(out).split(b"\n")[:-1]
    return answers + [b"[]"] * (len(asked) - len(answers))


def _split(lines: list[str], runs: list[tuple[str, int]]) -> list[Coloured]:
    code, start = "".join(map(_lexed_part, lines)), 0
    if sum(length for _, length in runs) != len(code):
        return [[("", line)] for line in lines]
    found: list[Coloured] = [[]]
    for kind, length in runs:
        first, *further = code[start : start + length].split("\n")
        found[-1].append((kind, first))
        found += [[(kind, text)] for text in further]
        start += length
    return [
        parts if len(line) <= LONGEST_LINE else [("", line)]
        for line, parts in zip(lines, found, strict=False)
    ]
