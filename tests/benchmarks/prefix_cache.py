"""What requests to Anthropic's Messages API cost with its prompt cache, by the marks that they carry."""

import json
from functools import cache
from hashlib import sha256
from itertools import accumulate

from agents.llm.client import load_litellm

#: As parts of the input price.
READ, WRITE = 0.1, 1.25
#: A mark finds an entry that ends at most this many blocks before it.
LOOK_BACK = 20
#: A shorter prefix is not stored.
FEWEST_TOKENS = 1024


@cache
def tokens_in(text):
    return len(load_litellm().encoding.encode(text, disallowed_special=()))


def blocks_of(request):
    """In the order of the prompt, as (text, whether it is marked)."""
    contents = [request.get("tools", []), request.get("system", [])]
    for content in [*contents, *(message["content"] for message in request["messages"])]:
        for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
            # Claude Code puts this line first, for the API's own use. It would only count against it.
            if not (text := _text_of(block)).startswith("x-anthropic-billing-header"):
                yield text, '"cache_control": {' in json.dumps(block)


def _text_of(block):
    if isinstance(block, str):
        return block
    if block.get("type") == "tool_result":
        content = block.get("content", "")
        return "".join(map(_text_of, [content] if isinstance(content, str) else content))
    if block.get("type") == "tool_use":
        return "\n".join([block["name"], *map(str, block["input"].values())])
    if block.get("type") == "text":
        return block["text"]
    return json.dumps({name: value for name, value in block.items() if name != "cache_control"})


class PrefixCache:
    def __init__(self):
        self.stored = set()

    def charge(self, request):
        """The request's tokens, and what they cost in uncached tokens."""
        texts, marks = zip(*blocks_of(request), strict=True)
        sizes = list(accumulate(map(tokens_in, texts)))
        keys = list(accumulate(texts, lambda key, text: sha256(key + text.encode()).digest(), initial=b""))[
            1:
        ]
        marked = [
            place for place, is_marked in enumerate(marks) if is_marked and sizes[place] >= FEWEST_TOKENS
        ]
        near = (place for mark in marked for place in range(max(mark - LOOK_BACK, 0), mark + 1))
        read = max((sizes[place] for place in near if keys[place] in self.stored), default=0)
        written = max((sizes[place] for place in marked), default=0) - read
        self.stored.update(keys[place] for place in marked)
        return sizes[-1], read * READ + written * WRITE + sizes[-1] - read - written
