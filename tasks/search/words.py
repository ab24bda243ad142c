"""Text as the stems that search compares. PostgreSQL does the same by itself, in `tasks_search_text`."""

import re
import threading
import unicodedata
from collections.abc import Iterator
from operator import add
from typing import Any

from django.db.backends.base.base import BaseDatabaseWrapper
from Stemmer import Stemmer

from company.core.text import clean_line

QUERY_LENGTH = 500
WORD = re.compile(r"[^\W_]+")
# Chinese, Japanese and Korean, where a space does not mark the end of each word.
_UNSPACED = (
    r"\u3005-\u3007\u3041-\u3096\u30a1-\u30fa\u30fc\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7a3"
    r"\U00020000-\U000323af"
)
_RUN = re.compile(f"[{_UNSPACED}]+")
_LETTER = rf"[^\W_{_UNSPACED}]"
#: Each such character makes two entries, while the company's lock is held.
MOST_UNSPACED = 100_000
# On Latin and Greek letters only: й is not и, and が is not か.
_ACCENTS = re.compile(r"(?<=[A-Za-z\u0391-\u03c9])[\u0300-\u036f]+")
_SPELLINGS = {"ё": "е", "ø": "o", "ł": "l", "đ": "d", "ı": "i", "ß": "ss", "æ": "ae", "œ": "oe"}
_IDENTIFIER = re.compile(r"(?<![a-z])([a-z]{1,12})-([0-9]+)")
# Stop words are dropped from a query, because every word must match, unless it has no other words.
_STOP_WORDS = re.compile(
    "a|an|and|are|do|does|for|how|in|is|of|on|or|the|to|was|we|what|with"
    "|а|в|для|и|из|или|как|мы|на|о|об|по|с|что|это"
)


class _Stemmers(threading.local):
    """A stemmer must not be shared between threads."""

    def __init__(self) -> None:
        self.english, self.russian = Stemmer("english", 0), Stemmer("russian", 0)


_stemmers = _Stemmers()


def stems(text: str) -> set[str]:
    """`ACM-7` also counts as one word, so that it is not found wherever `ACM` and `7` both occur."""
    text = _simplified(text)
    pieces = set() if text.isascii() else _characters_and_pairs(_RUN.findall(text))
    text = _RUN.sub(" ", text) if pieces else text
    words = {*WORD.findall(text), *map("".join, _IDENTIFIER.findall(text))}
    return pieces | {
        (_stemmers.english if word.isascii() else _stemmers.russian).stemWord(word) for word in words
    }


def _simplified(text: str) -> str:
    if text.isascii():
        return text.lower()
    text = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text))).lower()
    for letter, spelling in _SPELLINGS.items():
        text = text.replace(letter, spelling)
    return text


def _characters_and_pairs(runs: list[str]) -> set[str]:
    """A text that holds a word holds each of its pairs of neighbours, so no dictionary is needed."""
    kept = " ".join(runs)[:MOST_UNSPACED]
    return {piece for piece in {*kept, *map(add, kept, kept[1:])} if " " not in piece}


def clean_query(q: str) -> str:
    query = clean_line("q", q, limit=QUERY_LENGTH, required=False)
    return " ".join(word for word in query.split() if not _STOP_WORDS.fullmatch(word.lower())) or query


def occurrences(wanted: set[str], text: str) -> Iterator[re.Match[str]]:
    """The words of the text that have one of these stems."""
    unspaced = set(filter(_RUN.fullmatch, wanted))
    pairs = [piece for piece in unspaced if len(piece) == 2]
    patterns = [f"(?:(?={'|'.join(pairs)}).)+."] if pairs else []
    patterns += unspaced.difference(pairs, *pairs)
    if spaced := wanted - unspaced:
        starts = [re.escape(stem[:3]).replace("е", "[её]") for stem in spaced]
        # An accent near its start hides how a word begins.
        starts.append(r"[a-z\u0391-\u03c9]{0,3}[\u00c0-\u0390\u03ac-\u03b0\u03ca-\u03ce\u1e00-\u1eff]")
        patterns.append(rf"(?<!{_LETTER})(?:{'|'.join(starts)})(?:{_LETTER}|[\u0300-\u036f])*")
    for word in re.finditer("|".join(patterns), text, re.IGNORECASE):
        if stems(word[0]) & wanted:
            yield word


def register_sqlite_stemmer(connection: BaseDatabaseWrapper, **_: Any) -> None:
    """Register the stemmer that the index's triggers call, because FTS5 cannot stem Russian."""
    if connection.vendor == "sqlite":
        connection.connection.create_function(
            "tasks_search_stems", 1, lambda text: " ".join(stems(text)), deterministic=True
        )
