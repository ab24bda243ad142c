"""Markdown, and the mentions in it. One parser serves both, so what is shown as code wakes nobody."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache, partial
from html import escape
from typing import Any

import nh3
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from company.db.unlocked import unlocked
from tasks.text.mentions import ADDRESS_TAIL, find_mentions, find_unknown

# Text past one of these is shown as it was typed. They lie far above real writing, and keep parsing quick.
DEEPEST = 24
MOST_BLOCK_TOKENS = 60_000
FREE_MARKS = 20_000
CHARACTERS_PER_FURTHER_MARK = 10
#: Up to this length, parsing under the lock is quicker than starting the action again.
QUICK_TO_PARSE = 500
SHORT = 1500

ATTACHMENT = re.compile(r"/[A-Z]+/attachments/[0-9a-f-]{36}")
_BARE_ADDRESS = re.compile(rf"(https?://(?:(?![()]){ADDRESS_TAIL}|\([\w%-]*\))+(?<![.,;:!?'\"\]]))")
_cleaner = nh3.Cleaner(url_schemes={"http", "https", "mailto"}, allowed_classes={"span": {"mention"}})


class _TooComplex(Exception):
    pass


def mentioned(text: str, handles: Collection[str]) -> list[str]:
    """Which of these folded names the text mentions, in order."""
    known = frozenset(handles)
    return unlocked(_mentioned, text, known) if len(text) > QUICK_TO_PARSE else _mentioned(text, known)


def _mentioned(text: str, known: frozenset[str]) -> list[str]:
    words = (word.content for word in _inline(_parse(text)) if word.type == "text")
    return list(dict.fromkeys(handle for each in words for *_, handle in find_mentions(each, known)))


def unknown_mentions(text: str, handles: frozenset[str]) -> list[str]:
    """The @names in the text that are none of these, as typed."""
    return unlocked(_unknown, text, handles) if len(text) > QUICK_TO_PARSE else _unknown(text, handles)


def _unknown(text: str, known: frozenset[str]) -> list[str]:
    words = (word.content for word in _inline(_parse(text)) if word.type == "text")
    return list(dict.fromkeys(name for each in words for name in find_unknown(each, known)))


def attachment_addresses(text: str) -> list[str]:
    """The attachments that the text shows or links to."""
    targets = (str(word.attrs.get("src") or word.attrs.get("href")) for word in _inline(_parse(text)))
    return list(dict.fromkeys(filter(ATTACHMENT.fullmatch, targets)))


def plain(text: str) -> str:
    """The words that a reader would see, on one line."""
    blocks = (
        "".join(" " if word.tag == "br" else word.content for word in block.children or [block])
        for block in _parse(text)
    )
    return " ".join(" ".join(blocks).split())


def render(text: str, handles: Collection[str] = (), prefix: str = "") -> SafeString:
    """With a company's `prefix`, the identifiers of its issues become links."""
    cached = _render_short if len(text) <= SHORT else _render_long
    return cached(text, _shared(frozenset(handles if "@" in text or "＠" in text else ())), prefix)


@lru_cache(maxsize=64)
def _shared(handles: frozenset[str]) -> frozenset[str]:
    """One copy of a team's names for all the entries of the caches."""
    return handles


def _render(text: str, handles: frozenset[str], prefix: str) -> SafeString:
    tokens, depth = _parse(text), 0
    for word in _inline(tokens):
        depth += word.nesting if word.tag == "a" else 0
        word.meta["in_link"] = depth > 0
    env = {"handles": handles, "prefix": prefix}
    return mark_safe(_cleaner.clean(_parser.renderer.render(tokens, _parser.options, env)))


# A live page draws the same comments again and again. A cache smaller than the page would never hit.
_render_short, _render_long = lru_cache(maxsize=10_000)(_render), lru_cache(maxsize=128)(_render)


def _parse(text: str) -> list[Token]:
    try:
        return _parser.parse(text, {"marks_left": FREE_MARKS + len(text) // CHARACTERS_PER_FURTHER_MARK})
    except _TooComplex:
        return [Token("code_block", "code", 0, content=text)]


def _inline(tokens: list[Token]) -> Iterator[Token]:
    return (word for block in tokens for word in block.children or ())


def _limit_blocks(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    if state.level > DEEPEST or len(state.tokens) > MOST_BLOCK_TOKENS:
        raise _TooComplex
    return False


def _limit_marks(state: StateInline, silent: bool) -> bool:
    state.env["marks_left"] -= 1
    if state.env["marks_left"] < 0:
        raise _TooComplex
    return False


def _render_text(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    word, html, done = tokens[index], [], 0
    as_html = escape if word.meta["in_link"] else partial(_with_links, prefix=env["prefix"])
    for start, end, _ in find_mentions(word.content, env["handles"]):
        html += [
            as_html(word.content[done:start]),
            f'<span class="mention">{escape(word.content[start:end])}</span>',
        ]
        done = end
    return "".join(html) + as_html(word.content[done:])


def _with_links(text: str, prefix: str) -> str:
    return "".join(
        f'<a href="{escape(piece)}">{escape(piece)}</a>' if place % 2 else with_issue_links(piece, prefix)
        for place, piece in enumerate(_BARE_ADDRESS.split(text))
    )


def with_issue_links(text: str, prefix: str) -> str:
    """Plain text as HTML, in which identifiers with this prefix are links."""
    if not prefix:
        return escape(text)
    identifier = rf"(?<![A-Za-z0-9-]){prefix}-[0-9]{{1,9}}(?![A-Za-z0-9])"
    return re.sub(identifier, rf'<a href="/{prefix}/issues/\g<0>">\g<0></a>', escape(text))


def _render_code(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    """Models often put an identifier in backticks."""
    word = tokens[index]
    return f"<code>{with_issue_links(word.content, '' if word.meta['in_link'] else env['prefix'])}</code>"


def _render_image(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    """Only an attachment is shown. Any other image stays a link, or its host would learn who is reading."""
    image = tokens[index]
    address, words = escape(str(image.attrs["src"])), escape(image.content)
    if ATTACHMENT.fullmatch(address):
        return f'<img src="{address}" alt="{words}">'
    return words if image.meta["in_link"] else f'<a href="{address}">{words or address}</a>'


# The parser drops what lies past its own limit on nesting, so ours comes first. Link definitions stay
# text: they would vanish from view, and one long address could be multiplied without bound.
_parser = MarkdownIt("js-default", {"breaks": True, "maxNesting": DEEPEST + 4}).disable("reference")
_parser.block.ruler.before("table", "limit", _limit_blocks)
_parser.inline.ruler.after("text", "limit", _limit_marks)
_parser.add_render_rule("text", _render_text)
_parser.add_render_rule("code_inline", _render_code)
_parser.add_render_rule("image", _render_image)


def backticks_for(code: str, least: int = 3) -> str:
    """A fence that nothing in the code can close."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", code))])
