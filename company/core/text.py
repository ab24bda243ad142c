"""Validates and cleans all text that is about to be stored."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import chain, count

from company.core.errors import Malformed, TooLarge

NAME_LENGTH = 80
TITLE_LENGTH = 500
BODY_LENGTH = 100_000

# PostgreSQL cannot store a NUL, and a lone surrogate is not valid UTF-8.
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def clean_text(field: str, value: str, *, limit: int = BODY_LENGTH, required: bool = False) -> str:
    if len(value) > limit:
        raise TooLarge(f"{field} has {len(value):,} characters; the limit is {limit:,}.", field=field)
    if _UNSTORABLE.search(value):
        raise Malformed(f"{field} contains a NUL or a character that is not valid Unicode.", field=field)
    if required and not value.strip():
        raise Malformed(f"{field} cannot be empty.", field=field)
    return value.replace("\r\n", "\n")


def clean_line(field: str, value: str, *, limit: int = TITLE_LENGTH, required: bool = True) -> str:
    return " ".join(clean_text(field, value, limit=limit, required=required).split())


def clean_name(value: str, field: str = "name") -> str:
    return unicodedata.normalize("NFC", clean_line(field, value, limit=NAME_LENGTH))


def fold(name: str) -> str:
    """A name in the form in which names are compared."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def storable(text: str) -> str:
    """For text that nobody can be asked to correct, such as a command's output."""
    return _UNSTORABLE.sub("\ufffd", text)


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def one_line(text: str, limit: int) -> str:
    return shorten(" ".join(text[: 10 * limit].split()), limit)


def distinct_name(name: str, taken: Iterable[str]) -> str:
    """The name or, if it is taken, the name with the lowest free number: “Shop (2)”."""
    folded = set(map(fold, taken))
    numbered = (f"{name} ({number})" for number in count(2))
    return next(each for each in chain([name], numbered) if fold(each) not in folded)
