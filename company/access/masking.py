"""Finds secret values in text: as they are, and in the forms that programs give them by accident."""

import html
import json
import re
from base64 import b64encode
from collections.abc import Callable, Iterable
from urllib.parse import quote, quote_plus

REDACTED = "[secret]"
#: A shorter value could be part of an ordinary word, so it counts only as a whole one.
SHORTEST_REDACTED = 8
SHORTEST_WORD = 4

_PEM_BOUNDARY = re.compile(r"-----(BEGIN|END) .*-----")
_PERCENT_ESCAPE = re.compile("%[0-9A-F]{2}")
_URL_SAFE_BASE64 = str.maketrans("+/", "-_")
_GO_ESCAPES = str.maketrans({each: f"\\u{ord(each):04x}" for each in "<>&"})


class Mask:
    """Every form is worked out once, so that masking is one plain search for each."""

    def __init__(self, values: Iterable[str]) -> None:
        # A server that rejects a header's token quotes it without its scheme.
        values = {each for value in values for each in (value, value.removeprefix("Bearer "))}
        long = {value for value in values if len(value) >= SHORTEST_REDACTED}
        escaped = {form for value in long for form in _escaped(value)}
        lines = {line.strip() for value in long for line in value.splitlines()}
        lines = {line for line in lines if len(line) >= SHORTEST_REDACTED and not _PEM_BOUNDARY.match(line)}
        self._literals = _longest_first(escaped | lines)
        self._base64 = _longest_first({form for value in long for form in _in_base64(value)})
        #: The forms of whole values. One line of a value may be boilerplate, so those are not among them.
        self.forms = _longest_first({*escaped, *self._base64})
        self.words = _longest_first(
            {value for value in values - long if len(value) >= SHORTEST_WORD and value not in REDACTED}
        )
        self._word = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, self.words))})(?!\w)")

    def __bool__(self) -> bool:
        return bool(self.forms or self.words)

    def __call__(self, text: str) -> str:
        return self.replace(text, lambda _: REDACTED)

    def found_in(self, text: str) -> list[str]:
        """The different pieces of this text that are masked."""
        found: dict[str, str] = {}
        self.replace(text, lambda piece: found.setdefault(piece, REDACTED))
        return list(found)

    def replace(self, text: str, replacement_for: Callable[[str], str]) -> str:
        for form in self._literals:
            if form in text:
                text = text.replace(form, replacement_for(form))
        # `base64` and `openssl` break their output into lines.
        joined = text.replace("\n", "").replace("\r", "") if self._base64 else ""
        for form in self._base64:
            if form in joined:
                wrapped = r"(?:\r?\n)?".join(map(re.escape, form))
                text = re.sub(wrapped, lambda found: replacement_for(found[0]), text)
        if any(word in text for word in self.words):
            text = self._word.sub(lambda found: replacement_for(found[0]), text)
        return text


def is_placeholder(key: str) -> bool:
    """Whether it is a short word or number, such as `none` for a local server's key or 4096 in MAX_TOKENS."""
    return len(key) < SHORTEST_REDACTED and not (re.search(r"\d", key) and re.search(r"[^\d.]", key))


def _escaped(value: str) -> set[str]:
    """With either kind of line end, and as URLs, JSON, HTML and a shell's trace have it."""
    unix, data = value.replace("\r\n", "\n"), _bytes_of(value)
    in_urls = {quote_plus(data), *(quote(data, safe) for safe in ("", "/", "!*'()"))}
    in_json = {json.dumps(value, ensure_ascii=is_ascii)[1:-1] for is_ascii in (True, False)}
    return {
        *(value, unix, unix.replace("\n", "\r\n")),
        *in_urls,
        *(_PERCENT_ESCAPE.sub(lambda found: found[0].lower(), form) for form in in_urls),
        *in_json,
        *(form.replace("/", "\\/") for form in in_json),
        *(form.translate(_GO_ESCAPES) for form in in_json),
        *(html.escape(value, quote=quotes) for quotes in (True, False)),
        value.replace("'", "'\\''"),
    }


def _in_base64(value: str) -> set[str]:
    """For each of the three alignments, the characters that do not depend on what is around the value."""
    data = _bytes_of(value)
    forms = {
        b64encode(bytes(before) + data).decode()[-(-before * 4 // 3) : (before + len(data)) * 4 // 3]
        for before in range(3)
    }
    return forms | {form.translate(_URL_SAFE_BASE64) for form in forms}


def _bytes_of(value: str) -> bytes:
    return value.encode(errors="surrogatepass")


def _longest_first(forms: set[str]) -> list[str]:
    return sorted(forms, key=lambda form: (-len(form), form))
