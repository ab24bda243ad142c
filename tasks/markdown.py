"""Markdown, and the mentions in it. One parser serves both, so what is shown as code wakes nobody."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from html import escape
from typing import Any

import nh3
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.token import Token

from company.text import fold

_parser = MarkdownIt("js-default", {"breaks": True})
_ATTACHMENT = re.compile(r"/[A-Z]+/attachments/[0-9a-f-]{36}")
# A web address is matched whole, so that an @ inside it is passed over.
_AT_SIGN = re.compile(r"https?://\S+|(?P<at>[@＠])")
_DOMAIN_GOES_ON = re.compile(r"[\w-]*\.[a-zA-Z]")


def mentioned(text: str, handles: Collection[str]) -> list[str]:
    """Which of these folded names the text mentions, in order."""
    words = [word for block in _parser.parse(text) for word in block.children or () if word.type == "text"]
    found = (handle for word in words for *_, handle in _mentions(_composed(word), handles))
    return list(dict.fromkeys(found))


def render(text: str, handles: Collection[str] = ()) -> SafeString:
    html = _parser.render(text, {"handles": handles})
    schemes = {"http", "https", "mailto"}
    return mark_safe(nh3.clean(html, url_schemes=schemes, allowed_classes={"span": {"mention"}}))


def _render_text(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    text, html, done = _composed(tokens[index]), [], 0
    for start, end, _ in _mentions(text, env["handles"]):
        html += [escape(text[done:start]), f'<span class="mention">{escape(text[start:end])}</span>']
        done = end
    return "".join(html) + escape(text[done:])


def _render_image(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    """Only an attachment is shown. Any other image stays a link, or its host would learn who is reading."""
    address, words = escape(str(tokens[index].attrs["src"])), escape(tokens[index].content)
    if _ATTACHMENT.fullmatch(address):
        return f'<img src="{address}" alt="{words}">'
    return f'<a href="{address}">{words or address}</a>'


_parser.add_render_rule("text", _render_text)
_parser.add_render_rule("image", _render_image)


def _composed(token: Token) -> str:
    return unicodedata.normalize("NFC", token.content)


def _mentions(text: str, handles: Collection[str]) -> Iterator[tuple[int, int, str]]:
    starts = [match.start() for match in _AT_SIGN.finditer(text) if match["at"]]
    longest_first = sorted({len(handle) for handle in handles}, reverse=True) if starts else []
    done = 0
    for start in starts:
        if start < done or _is_address(text, start):
            continue
        for length in longest_first:
            name = text[start + 1 : start + 1 + length]
            end = start + 1 + len(name)
            if name == name.strip() and fold(name) in handles and _name_ends(text, end):
                yield start, end, fold(name)
                done = end
                break


def _is_address(text: str, at: int) -> bool:
    before = text[at - 1 : at]
    return _joins_words(before) or (before.isalnum() and bool(_DOMAIN_GOES_ON.match(text, at + 1)))


def _name_ends(text: str, end: int) -> bool:
    following = text[end : end + 2].removeprefix("-")[:1]
    return _is_unspaced(text[end - 1]) or not _joins_words(following)


def _joins_words(character: str) -> bool:
    return (character.isalnum() or character == "_") and not _is_unspaced(character)


def _is_unspaced(character: str) -> bool:
    """Chinese, Japanese and Korean put no space around a name."""
    return unicodedata.east_asian_width(character) == "W"
