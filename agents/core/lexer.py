"""A program: reads pairs of a file's name and some of its code, and writes a line of token kinds for each.

`syntax` runs it. Some of Pygments' patterns never end on hostile text, so it has a limit on processor time.
"""

import json
import resource
import sys
from functools import cache
from itertools import groupby

from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_for_filename
from pygments.token import Token, _TokenType

CPU_SECONDS = 4
_KINDS = {
    Token.Comment.Preproc: "keyword",
    Token.Comment: "comment",
    Token.Keyword.Constant: "constant",
    Token.Keyword: "keyword",
    Token.Operator.Word: "keyword",
    Token.Literal.String: "string",
    Token.Literal.Number: "constant",
    Token.Name.Builtin: "constant",
    Token.Name.Constant: "constant",
    Token.Name.Attribute: "constant",
    Token.Name.Function: "name",
    Token.Name.Class: "name",
    Token.Name.Decorator: "name",
    Token.Name.Tag: "name",
    Token.Generic.Heading: "name",
    Token.Generic.Subheading: "name",
}


@cache
def _kind_of(token: _TokenType) -> str:
    return next((kind for family, kind in _KINDS.items() if token in family), "")


@cache
def _lexer_for(name: str) -> Lexer | None:
    found = find_lexer_class_for_filename(name)
    return found() if found else None


def runs_in(name: str, code: str) -> list[tuple[str, int]]:
    """The kind and the length of each stretch of the code."""
    lexer = _lexer_for(name)
    tokens = lexer.get_tokens_unprocessed(code) if lexer else ()
    alike = groupby(tokens, key=lambda token: _kind_of(token[1]))
    return [(kind, sum(len(text) for *_, text in stretch)) for kind, stretch in alike]


def main() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    for name, code in json.load(sys.stdin.buffer):
        print(json.dumps(runs_in(name, code)), flush=True)


if __name__ == "__main__":
    main()
