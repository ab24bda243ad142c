"""An agent reads a file with plain line ends and secrets masked. What it writes keeps the file's form."""

from difflib import SequenceMatcher
from itertools import cycle

from company.access.masking import REDACTED
from company.access.vault import mask_of, redact
from company.core.errors import Malformed
from company.core.text import storable
from company.models import Company

_BOM = "\ufeff"


class TextFile:
    def __init__(self, path: str, data: bytes) -> None:
        if b"\0" in data:
            raise Malformed(f"{path} is binary or UTF-16, not UTF-8 text. Work on it with a command.")
        self.path = path
        # Bytes that are not UTF-8 survive as surrogates.
        self._stored = data.decode(errors="surrogateescape")
        self.text = self._stored.removeprefix(_BOM).replace("\r\n", "\n")

    def as_shown(self, company: Company) -> str:
        return redact(company, storable(self.text))

    def numbered_lines(self, company: Company) -> list[tuple[int, str]]:
        """The lines as shown. A secret of several lines takes one, and the later ones keep their numbers."""
        # The file has no NUL of its own, so one can stand for each line end that the mask hides.
        text = mask_of(company).replace(
            storable(self.text), lambda piece: REDACTED + "\0" * piece.count("\n")
        )
        lines, number = [], 1
        for line in text.removesuffix("\n").split("\n"):
            lines.append((number, line.replace("\0", "")))
            number += 1 + line.count("\0")
        return lines

    def rewritten(self, company: Company, text: str, *, has_seen_mask: bool) -> bytes:
        """The bytes for this new text."""
        if "\r\n" in self._stored:
            text = text.replace("\r\n", "\n")
        text = self._unmasked(company, self._with_hidden_lines(company, text), has_seen_mask)
        is_utf8 = storable(self.text) == self.text
        if not is_utf8 and not (new := "".join(set(text) - set(self.text))).isascii():
            raise Malformed(
                f"{self.path} is not UTF-8, so “{storable(max(new))}” would give it two encodings. "
                "Keep to ASCII in the lines that you change, or use a command such as iconv."
            )
        if self._stored.startswith(_BOM):
            text = _BOM + text.removeprefix(_BOM)
        return self._with_line_ends(text).encode(errors="surrogateescape")

    def _with_hidden_lines(self, company: Company, text: str) -> str:
        """Restore the masked secrets and non-UTF-8 bytes of unchanged lines. Equal lines match in order."""
        if self.as_shown(company) == self.text:
            return text
        originals: dict[str, list[str]] = {}
        for line in self.text.split("\n"):
            if (shown := redact(company, storable(line))) != line:
                originals.setdefault(shown, []).append(line)
        lines = text.split("\n")
        for shown, alike in originals.items():
            places = [place for place, line in enumerate(lines) if line == shown] if shown in text else []
            if len(set(alike)) == 1 or len(alike) == len(places):
                for place, line in zip(places, cycle(alike), strict=False):
                    lines[place] = line
        return "\n".join(lines)

    def _unmasked(self, company: Company, text: str, has_seen_mask: bool) -> str:
        hidden = mask_of(company).found_in(self.text)
        if REDACTED not in text or (not hidden and (REDACTED in self.text or not has_seen_mask)):
            return text
        if len(hidden) == 1 and REDACTED not in self.text:
            return text.replace(REDACTED, hidden[0])
        own_lines = set(self.text.split("\n"))
        if all(line in own_lines for line in text.split("\n") if REDACTED in line):
            return text
        raise Masked

    def _with_line_ends(self, text: str) -> str:
        """An unchanged line keeps its line end. A new line gets the one that most of the file has."""
        windows, ends = self._stored.count("\r\n"), self._stored.count("\n")
        if windows in (0, ends):
            return text.replace("\n", "\r\n") if windows else text
        old, (*new, last) = self._stored.split("\n")[:-1], text.split("\n")
        written = [line + "\r" * (windows * 2 > ends) for line in new]
        matcher = SequenceMatcher(None, [line.removesuffix("\r") for line in old], new)
        for old_start, new_start, size in matcher.get_matching_blocks():
            written[new_start : new_start + size] = old[old_start : old_start + size]
        return "\n".join([*written, last])


class Masked(Malformed):
    def __init__(self) -> None:
        super().__init__(
            f"{REDACTED} stands for a secret's value, which you are not shown. It must not reach a file. "
            "Use the secret's environment variable, or leave that text alone. If you mean those very "
            f"characters, write '{REDACTED[:4]}''{REDACTED[4:]}' in a command."
        )
