"""Finds e-mail addresses, phone numbers and card numbers in text, and masks them."""

import re
from typing import Any

# In JSON that is still text, a line starts after the two characters `\n`.
_AFTER_ESCAPE = r"(?<=\\[nrt])"
# Digits inside an id, a date or a decimal are not a number of their own.
_START = rf"(?:(?<![\w+])(?<!\d\.)(?<![0-9a-f]-)|{_AFTER_ESCAPE})"
_END = r"(?![\w]|[.-]\d)"
_GAP = r"[ \u00a0\u202f.\u2010-\u2013-]"

_EMAIL = re.compile(
    rf"(?:(?<![\w.+%-])(?!(?<=\\)[nrt])|{_AFTER_ESCAPE})[\w.+%-]{{1,64}}(?:@|%40)"
    r"(?:[\w-]{1,63}+\.){1,8}(?!(?:png|jpe?g|gif|svg|webp)\b)[^\W\d_]{2,24}\b"
)
_CARD = re.compile(
    rf"{_START}(?=[2-6])(?:\d{{13,19}}"
    rf"|\d{{4}}({_GAP})(?:\d{{4}}\1\d{{4}}\1\d{{4}}(?P<extra>\1\d{{2,3}})?|\d{{6}}\1\d{{4,5}})){_END}"
)
_PHONE_SHAPES = (
    rf"\+[1-9](?:{_GAP}?\(?\d\)?){{7,14}}",  # +44 20 7946 0958
    rf"[78]{_GAP}?\(?[3489]\d\d\)?{_GAP}?\d{{3}}{_GAP}?\d\d{_GAP}\d\d",  # 8 (912) 345-67-89
    rf"[78]{_GAP}?\(?(?:9\d\d|49[59]|812|800)\)?{_GAP}?\d{{7}}",  # 89123456789
    rf"\(?[3489]\d\d\)?{_GAP}\d{{3}}-\d\d-\d\d",  # 912 345-67-89
    rf"(?:1{_GAP})?(?:\([2-9]\d\d\){_GAP}?|[2-9]\d\d{_GAP})[2-9]\d\d{_GAP}\d{{4}}",  # (415) 555-2671
    r"0[1-9]\d(?: \d{4} \d{4}|\d \d{3} \d{4}|\d\d \d{6})",  # 020 7946 0958
    rf"0[1-9](?:{_GAP}\d\d){{4}}",  # 06 12 34 56 78
)
_PHONE = re.compile(rf"(?=[\d(+]){_START}(?:{'|'.join(_PHONE_SHAPES)}){_END}")
# Any other shape counts where the text itself says what the number is.
_LABELLED_PHONE = re.compile(
    r"(\b(?:(?:tele)?phone(?:[ _]?number)?|tel|mobile|cell|fax|whatsapp|тел(?:ефон\w{0,2})?|моб)\b"
    rf"[\\\"'.:=# ]{{1,8}})(?!\d{{4}}-\d\d-\d\d)\(?\d(?:{_GAP}?\(?\d\)?){{6,14}}{_END}",
    re.IGNORECASE,
)


def mask(text: str) -> str:
    if "@" in text or "%40" in text:
        text = _EMAIL.sub("[email]", text)
    text = _PHONE.sub("[phone]", _CARD.sub(_mask_card, text))
    return _LABELLED_PHONE.sub(r"\1[phone]", text)


def masked(value: Any) -> Any:
    """Text, or JSON data, with all its personal data masked."""
    if isinstance(value, dict):
        return {masked(key): masked(item) for key, item in value.items()}
    if isinstance(value, list):
        return [masked(item) for item in value]
    if isinstance(value, int) and (hidden := mask(str(value))) != str(value):
        return hidden
    return mask(value) if isinstance(value, str) else value


def _mask_card(match: re.Match[str]) -> str:
    # Digits after the fourth group may be the card's own, or its expiry month or security code.
    lengths = {len(match[0]), len(match[0]) - len(match["extra"] or "")}
    return "[card]" if any(_passes_luhn(match[0][:length]) for length in lengths) else match[0]


def _passes_luhn(number: str) -> bool:
    digits = [int(each) for each in reversed(number) if each.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0
