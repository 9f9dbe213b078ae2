"""Reads an answer as a learner types it: `min(n - 8i, 8)`, `MxN`, `8 by 2` or `5行4列`."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import TypeAlias

from tilescope.diagnostics import Message
from tilescope.symbolic import ExpressionError, parse
from tilescope.symbolic.parsing import plain

Tokens: TypeAlias = Sequence[str]
Sizes: TypeAlias = list[str]
"""An expression for each axis, in the spelling that `parse` reads."""

_FUNCTIONS = ("min", "max", "clamp", "select", "ceildiv", "cond")
_KEYWORDS = ("if", "else", "and", "or", "not", "pypto")
_BY, _TIMES, _ROWS, _COLUMNS = "<by>", "×", "<rows>", "<columns>"
_WORDS = {
    **{word: word for word in (*_FUNCTIONS, *_KEYWORDS)},
    **dict.fromkeys(("x", "by", "times", "乘", "乘以"), _BY),
    **dict.fromkeys(("row", "rows", "行"), _ROWS),
    **dict.fromkeys(("col", "cols", "column", "columns", "列"), _COLUMNS),
}
_OPENING, _CLOSING = "([{", ")]}"
_SAME_SIGNS = str.maketrans("[]{};·✕✖⨯∗", "()(),*×××*")
_SIGN = re.compile(r"//|[<>=!]=|&&|\|\||[-+*/%<>!(),.×÷≤≥≠&|]")
_LETTERS = re.compile(r"[^\W\d]\w*")
_SPACED_NUMBERS = re.compile(r"-?[0-9]+( -?[0-9]+)+")
_WITH_OWN_NAME = re.compile(r"^[^\W\d]\w* ?=(?!=)")


class UnreadError(Exception):
    """An answer that cannot be judged."""

    def __init__(self, message: Message) -> None:
        self.message = message


def read_size(text: str, names: Collection[str]) -> str:
    """One size. `x`, `×` and `*` all multiply. Raises UnreadError."""
    parts = _cut(_bare(_tokens(text, names)), {","})
    if len(parts) != 1:
        raise UnreadError(Message("Give one size."))
    return _expression([token for token in parts[0] if token not in (_ROWS, _COLUMNS)], names)


def read_shape(text: str, names: Collection[str]) -> Sizes:
    """`x`, `×` and `*` stand between sizes, unless commas or words do. Raises UnreadError."""
    if _SPACED_NUMBERS.fullmatch(numbers := plain(text).strip(f"{_OPENING}{_CLOSING} ")):
        return numbers.split()
    tokens = _bare(_tokens(text, names))
    return [_expression(part, names) for part in _by_words(tokens) or _by_signs(tokens)]


def _tokens(text: str, names: Collection[str]) -> Tokens:
    text = _WITH_OWN_NAME.sub("", plain(text)).rstrip(". ").strip("`$ ")
    if not text:
        raise UnreadError(Message("Give an answer first."))
    if found := re.search(r"[0-9]*\.[0-9]+", text):
        raise UnreadError(Message("{number} is not a whole number.", number=found[0]))
    spellings = _WORDS | {name.lower(): name for name in names}
    word = re.compile("|".join(map(re.escape, sorted([*_WORDS, *names], key=len, reverse=True))), re.IGNORECASE)
    tokens, at = [], 0
    while at < len(text):
        if text[at] == " ":
            at += 1
        elif found := re.match("[0-9]+", text[at:]):
            tokens.append(found[0].lstrip("0") or "0")
            at += found.end()
        elif found := word.match(text, at):
            tokens.append(found[0] if found[0] in names else spellings.get(found[0].casefold(), found[0]))
            at = found.end()
        elif found := _SIGN.match(text[at : at + 2].translate(_SAME_SIGNS)):
            tokens.append(found[0])
            at += found.end()
        else:
            unknown = next((run[0] for run in _LETTERS.finditer(text) if run.start() <= at < run.end()), text[at])
            raise UnreadError(Message("{name} has no meaning here.", name=unknown))
    if (depths := _depths(tokens))[-1] > 0:
        raise UnreadError(Message("A bracket is not closed."))
    if min(depths) < 0:
        raise UnreadError(Message("A bracket is closed, but was not opened."))
    return tokens


def _depths(tokens: Tokens) -> list[int]:
    """How many brackets are open after each token."""
    return list(accumulate((token == "(") - (token == ")") for token in tokens))


def _bare(tokens: Tokens) -> Tokens:
    """Without the brackets around the whole, and a comma at the end."""
    while len(tokens) > 1 and tokens[0] == "(" and 0 not in _depths(tokens)[:-1]:
        tokens = tokens[1:-1]
    return tokens[:-1] if tokens and tokens[-1] == "," else tokens


def _cut(tokens: Tokens, separators: Collection[str]) -> list[Tokens]:
    depths = _depths(tokens)
    cuts = [k for k, token in enumerate(tokens) if token in separators and not depths[k]]
    return [tokens[start + 1 : end] for start, end in pairwise([-1, *cuts, len(tokens)])]


def _by_words(tokens: Tokens) -> list[Tokens]:
    """Of `5 rows, 4 columns` or `4列5行`. Empty where the answer has another form."""
    units = [token for token in tokens if token in (_ROWS, _COLUMNS)]
    if sorted(units) != sorted((_ROWS, _COLUMNS)) or tokens[-1] != units[1]:
        return []
    first, second, _nothing = _cut(tokens, units)
    second = second[1:] if second and second[0] in (",", "and", "*", _BY, _TIMES) else second
    return [first, second] if units[0] == _ROWS else [second, first]


def _by_signs(tokens: Tokens) -> list[Tokens]:
    for separators in ({","}, {_BY}, {_TIMES}):
        if len(parts := _cut(tokens, separators)) > 1:
            return parts
    # In `n - 8*i` the star multiplies. In `M*N` and `-1*2` it does not.
    parts = _cut(tokens, {"*"})
    return parts if all(len(_cut(part[1:], {"+", "-"})) == 1 for part in parts) else [tokens]


def _expression(tokens: Tokens, names: Collection[str]) -> str:
    try:
        parse(text := " ".join(_with_products(tokens, names)))
    except ExpressionError:
        for function, following in pairwise([*tokens, ""]):
            if function in _FUNCTIONS and function not in names and following != "(":
                raise UnreadError(Message("{name} needs brackets, as in min(a, b).", name=function)) from None
        raise UnreadError(Message("A number, a sign or a comma is missing, or is in the wrong place.")) from None
    return text


def _with_products(tokens: Tokens, names: Collection[str]) -> Iterator[str]:
    """`8i` and `8(i + 1)` get their star. `8 2` does not."""
    for before, token in pairwise(["", *tokens]):
        if (before.isdigit() or before in (*names, ")")) and token in (*names, *_FUNCTIONS, "("):
            yield "*"
        yield "*" if token == _BY else token
