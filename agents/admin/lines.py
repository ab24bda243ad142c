"""Lists and tables of settings, as a person types them into one field."""

import shlex
from collections.abc import Mapping

from company.core.errors import Malformed

SEALED = "One NAME=value on each line. Values are stored encrypted, and never shown again."


def as_lines(pairs: Mapping[str, str]) -> str:
    return "\n".join(map("=".join, pairs.items()))


def pairs_in(text: str, field: str) -> dict[str, str]:
    pairs = [line.partition("=") for line in text.splitlines() if line.strip()]
    if not all(sign for _, sign, _ in pairs):
        raise Malformed("Write each line as NAME=value.", field=field)
    return {name.strip(): value.strip() for name, _, value in pairs}


def words_in(text: str, field: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError as error:
        raise Malformed(f"{error}.", field=field) from None
