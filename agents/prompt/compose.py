"""A briefing is made of named sources, each within its allowance, the most stable first."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Flag, auto
from functools import cache
from typing import TypeVar

from agents.core.tokens import clip, tokens_in
from agents.prompt.context import Context
from company.core.discovery import modules_of

#: With the tools and a digest of earlier steps, this keeps a request under 24,000 tokens.
FULL_TOKENS = 18_000

Writer = Callable[[Context, int], str]
W = TypeVar("W", bound=Writer)


class Use(Flag):
    """The briefings that a source is part of."""

    ISSUE = auto()
    CHAT = auto()
    BOTH = ISSUE | CHAT


@dataclass(frozen=True)
class Source:
    write: Writer
    heading: str
    #: Sources are sorted by this. Below 50 they go in the system message, which providers cache.
    place: int
    #: Its share of the tokens, relative to the other sources. Tokens that it leaves go to later ones.
    weight: int
    #: Which tool fetches the part that did not fit.
    more: str
    use: Use


@dataclass(frozen=True)
class Briefing:
    system: str
    user: str


_SOURCES: list[Source] = []


def source(
    heading: str, *, place: int, weight: int, more: str = "", use: Use = Use.ISSUE
) -> Callable[[W], W]:
    """Make a function in `sources/` part of briefings. It gets its allowance in tokens."""

    def register(write: W) -> W:
        _SOURCES.append(Source(write, heading, place, weight, more, use))
        return write

    return register


@cache
def _sources() -> list[Source]:
    modules_of("agents.prompt.sources")
    return sorted(_SOURCES, key=lambda each: each.place)


def compose(context: Context, tokens: int = FULL_TOKENS) -> Briefing:
    drafts: list[tuple[Source, str, int]] = []
    sources = [each for each in _sources() if (Use.CHAT if context.is_chat else Use.ISSUE) in each.use]
    weight_left = sum(each.weight for each in sources)
    for each in sources:
        allowance = tokens * each.weight // weight_left
        weight_left -= each.weight
        if text := each.write(context, allowance):
            drafts.append((each, text, allowance))
            tokens -= tokens_in(_part(each, text, allowance))
    system: list[str] = []
    user: list[str] = []
    for each, text, allowance in drafts:
        # Tokens that no source used go to the sources that would be cut.
        extra = max(min(tokens_in(text) - allowance, tokens), 0)
        tokens -= extra
        (system if each.place < 50 else user).append(_part(each, text, allowance + extra))
    return Briefing("\n\n".join(system), "\n\n".join(user))


def _part(source: Source, text: str, tokens: int) -> str:
    heading = f"## {source.heading}\n" if source.heading else ""
    return heading + clip(text, tokens, source.more)
