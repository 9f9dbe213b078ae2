"""A kernel's source as statements, each with its comments and its function. The source is never run."""

import tokenize
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

_LAYOUT = (tokenize.NL, tokenize.NEWLINE, tokenize.INDENT, tokenize.DEDENT, tokenize.ENDMARKER, tokenize.COMMENT)


class Statement(NamedTuple):
    """One logical line. A comment on a line of its own is a statement with no text."""

    lines: range
    text: str
    """Without its comments, and on one line."""
    function: str
    """The functions and classes around it, as in `make.kernel`. A `def` and its decorators are in their function."""
    comments: tuple[tuple[int, str], ...]
    """Each with its line."""


def statements_by_line(lines: Sequence[str]) -> dict[int, Statement]:
    """Up to the first place that is not Python."""
    return _by_line(tuple(lines))


@lru_cache(maxsize=8)
def _by_line(lines: tuple[str, ...]) -> dict[int, Statement]:
    statements: list[Statement] = []
    around: list[tuple[int, str]] = []
    for tokens in _logical_lines(lines):
        code = [token for token in tokens if token.type != tokenize.COMMENT]
        column, words = tokens[0].start[1], [token.string for token in code[:3] if token.string != "async"]
        outer = [(indent, name) for indent, name in around if indent < column]
        if len(words) > 1 and words[0] in ("def", "class"):
            outer.append((column, words[1]))
            _move_decorators(statements, _dotted(outer))
        around = outer if code else around
        comments = tuple((token.start[0], token.string) for token in tokens if token.type == tokenize.COMMENT)
        span = range(tokens[0].start[0], tokens[-1].end[0] + 1)
        statements.append(Statement(span, _text(code), _dotted(outer), comments))
    return {line: statement for statement in statements for line in statement.lines}


def _dotted(around: Sequence[tuple[int, str]]) -> str:
    return ".".join(name for _, name in around)


def _move_decorators(statements: list[Statement], function: str) -> None:
    for k in reversed(range(len(statements))):
        if not statements[k].text.startswith("@"):
            break
        statements[k] = statements[k]._replace(function=function)


def _text(code: Sequence[tokenize.TokenInfo]) -> str:
    ends = [token.end for token in code]
    spaced = (" " * (token.start != end) + token.string for token, end in zip(code, [None, *ends], strict=False))
    return "".join(spaced).strip()


def _logical_lines(lines: Sequence[str]) -> Iterator[list[tokenize.TokenInfo]]:
    tokens: list[tokenize.TokenInfo] = []
    with suppress(tokenize.TokenError, SyntaxError, ValueError):
        for token in tokenize.generate_tokens(iter([f"{line}\n" for line in lines]).__next__):
            if token.type == tokenize.COMMENT and not tokens:
                yield [token]
            elif token.type == tokenize.COMMENT or token.type not in _LAYOUT:
                tokens.append(token)
            elif token.type == tokenize.NEWLINE and tokens:
                yield tokens
                tokens = []
