"""Showing what a model wrote so that a reader sees all of it."""

import json
import re
from typing import Any

from django.template import Library

register = Library()

# Control characters, and those that take no room or turn the direction of the text around them.
_UNSEEN = re.compile(
    "[\0-\x08\x0b-\x1f\x7f-\x9f\xad\u061c\u200b-\u200f\u202a-\u202e\u2060-\u206f\ufeff\U000e0000-\U000e007f]"
)


@register.filter
def exactly(value: Any) -> str:
    """Text as it is, and anything else as JSON, with unseen characters spelled out."""
    text = value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)
    return _UNSEEN.sub(lambda match: f"⟨U+{ord(match[0]):04X}⟩", text)


@register.inclusion_tag("company/parts/arguments.html")
def arguments(given: Any) -> dict[str, Any]:
    # A template would take an argument called `items` for the method of that name.
    return {"pairs": list(given.items()) if isinstance(given, dict) else [("text", given)] if given else []}
