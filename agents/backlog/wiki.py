"""Jira's wiki markup as Markdown. What is not recognised stays as it was typed.

The grammar of jira2markdown takes over 100 ms for an ordinary description, which no large import can afford.
Every pattern here has a bounded reach, so that time grows with the text's length.
"""

import re

from tasks.text.markdown import backticks_for

_FENCE = re.compile(r"\{(code|noformat)(?::([^{}\n]{0,200}))?\}")
_HEADING = re.compile(r"h([1-6])\.\s+")
_ITEM = re.compile(r"([*#]{1,8}|-)\s+")
_WRAPPER = re.compile(r"\{(?:color|panel|anchor)(?::[^{}\n]{0,200})?\}")
_INLINE = re.compile(
    r"\{\{(?P<code>[^\n]{1,300}?)\}\}"
    r"|\[(?:(?P<label>[^\[\]|\n]{0,300})\|)?(?P<url>(?:https?|mailto):[^\[\]|\s]{1,2000})(?:\|[\w-]{1,20})?\]"
    r"|\[~(?:accountid:)?(?P<user>[^\[\]\n]{1,200})\]"
    r"|(?<!\w)!(?P<file>[^!|\s][^!|\n]{0,200}\.\w{2,4})(?:\|[^!\n]{0,200})?!"
    r"|(?P<address>https?://[^\s|]+)"
    r"|(?<![\w*])\*(?P<bold>[^\s*](?:[^*\n]{0,300}[^\s*])?)\*(?![\w*])"
)


def to_markdown(text: str) -> str:
    parts, at = [], 0
    while opening := _FENCE.search(text, at):
        closing = f"{{{opening[1]}}}"
        end = text.find(closing, opening.end())
        if end < 0:
            break
        code = text[opening.end() : end].strip("\n")
        language = re.match(r"\w*(?=\||$)", opening[2] or "")
        fence = backticks_for(code)
        parts += [
            _prose(text[at : opening.start()]),
            f"{fence}{language[0] if language else ''}\n{code}\n{fence}",
        ]
        at = end + len(closing)
    return "\n\n".join(filter(None, [*parts, _prose(text[at:])]))


def _prose(text: str) -> str:
    parts = _WRAPPER.sub("", text).split("{quote}")
    blocks = ["\n".join(map(_line, part.strip("\n").split("\n"))).strip() for part in parts]
    quoted = (re.sub("(?m)^", "> ", block) if place % 2 else block for place, block in enumerate(blocks))
    return "\n\n".join(filter(None, quoted))


def _line(line: str) -> str:
    bare = line.strip()
    if heading := _HEADING.match(bare):
        return f"{'#' * int(heading[1])} {_inline(bare[heading.end() :])}"
    if item := _ITEM.match(bare):
        indent = "".join("   " if mark == "#" else "  " for mark in item[1][:-1])
        return f"{indent}{'1.' if item[1][-1] == '#' else '-'} {_inline(bare[item.end() :])}"
    if bare.startswith("bq. "):
        return f"> {_inline(bare[4:])}"
    if bare.startswith("||"):
        heads = _inline(bare).strip("|").split("||")
        return f"\n|{'|'.join(heads)}|\n|{'---|' * len(heads)}"
    # Straight below a line of text, Markdown would make that a heading.
    return "\n---" if bare == "----" else _inline(line)


def _inline(text: str) -> str:
    return _INLINE.sub(_span, text)


def _span(span: re.Match[str]) -> str:
    if span["url"]:
        return f"[{span['label']}]({span['url']})" if span["label"] else f"<{span['url']}>"
    if span["bold"]:
        return f"**{_inline(span['bold'])}**"
    if span["file"]:
        return f"(attachment: {span['file']})"
    return f"`{span['code']}`" if span["code"] else span["user"] or span[0]
