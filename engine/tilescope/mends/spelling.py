"""Writes a term of the graph as Python, with the kernel's own variables and expressions."""

import ast
from collections.abc import Iterator, Mapping
from typing import TypeAlias

from tilescope.mends.edits import Edit, replacing
from tilescope.mends.linking import Links, Use
from tilescope.mends.matching import simplify, value_of
from tilescope.source.frames import Spot, parameter_names
from tilescope.source.modules import own_nodes, statements_in
from tilescope.source.values import called_name
from tilescope.symbolic import Expr, Kind, minimum, runtime

_PHRASES = (ast.Name, ast.Attribute, ast.Subscript, ast.BinOp, ast.Call)
_MAX_PHRASE = 80
_MAX_STATEMENTS = 400
_SIGNS = {Kind.ADD: "+", Kind.SUB: "-", Kind.MUL: "*", Kind.DIV: "//", Kind.MOD: "%"}
_SUMS = (ast.Add, ast.Sub)


Numbers: TypeAlias = Mapping[int, str | None]
"""The kernel's words for some constants, such as the size of a tile."""


def rewritten(
    links: Links, use: Use, known: Mapping[Expr, Expr], item: Spot, value: Expr, numbers: Numbers
) -> Iterator[Edit | None]:
    """One size of a call. Its definition comes first, so that all which use a wrong tail get the right one."""
    chain = [spot for spot in links.sources.chain(item) if hasattr(spot.node, "lineno")]
    for spot in reversed(chain):
        is_own = spot is chain[0] and spot.frame is use.frame
        # A plain size, such as a tile's, has other uses. So has a block's end, which no number caps.
        old = value_of(links.values(spot), known)
        is_capped = called_name(spot.node) in ("min", "max") and old and any(a.constant is not None for a in old.args)
        is_arithmetic = isinstance(spot.node, ast.BinOp) or is_capped
        if (is_own or is_arithmetic) and (text := Spelling(links, spot, known, numbers)(value)):
            yield replacing(spot.frame.module, spot.node, text)


def tile_words(use: Use, rank: int) -> list[str | None]:
    """How a call writes each size of its tile."""
    tile = use.call.tile
    if isinstance(tile, ast.List | ast.Tuple) and len(tile.elts) == rank:
        return [None if (word := use.spot(item).text) == "-1" else word for item in tile.elts]
    is_named = isinstance(tile, ast.Name | ast.Attribute)
    return [f"{use.spot(tile).text}[{axis}]" if tile and is_named else None for axis in range(rank)]


class Spelling:
    """For the place of one expression."""

    def __init__(self, links: Links, place: Spot, known: Mapping[Expr, Expr], numbers: Numbers) -> None:
        self._numbers, self._words = numbers, dict[Expr, str]()
        self._links, self._place, self._known = links, place, known
        for text in sorted(_phrases(place), key=lambda text: (not text.isidentifier(), len(text), text)):
            if (value := self.value(text)) is not None and value.name != "list" and simplify(value).constant is None:
                self._words.setdefault(simplify(value), text)

    def value(self, text: str) -> Expr | None:
        term = self._links.values(self._place.part(ast.parse(text, mode="eval").body))
        return value_of(term, self._known)

    def __call__(self, term: Expr) -> str | None:
        plain = simplify(term)
        if plain.constant is not None:
            word = self._numbers.get(plain.constant)
            return word if word and self.value(word) is plain else str(plain.constant)
        # A cap can be needless for the sizes of this compilation, and needed for others.
        word = self._words.get(plain)
        if word and (term.kind is not Kind.MIN or word.isidentifier() or "min(" in word):
            return word
        if runtime.is_view_dimension(term):
            return self(minimum(term.args[0] - term.args[1], term.args[2]))
        return self._built(term) or (self._built(plain) if plain is not term else None)

    def _built(self, term: Expr) -> str | None:
        if term.kind not in (*_SIGNS, Kind.MIN, Kind.MAX):
            return None
        # Only a symbolic value has the methods min and max.
        args = sorted(term.args, key=lambda arg: arg.constant is not None) if term.kind not in _SIGNS else term.args
        texts = [text for arg in args if (text := self(arg))]
        if len(texts) < len(args):
            return None
        written = texts[0]
        for text in texts[1:]:
            sign = _SIGNS.get(term.kind)
            written = joined(written, sign, text) if sign else f"{operand(written)}.{term.kind}({text})"
        return written


def _phrases(place: Spot) -> set[str]:
    """What the function has written up to that place, with its parameters."""
    function, module = place.frame.function, place.frame.module
    above = [each for each in statements_in(function) if each.lineno <= place.statement.lineno][-_MAX_STATEMENTS:]
    nodes = ast.walk(function) if isinstance(function, ast.Lambda) else (n for s in above for n in own_nodes(s))
    texts = {module.text(node) for node in nodes if isinstance(node, _PHRASES)}
    return {text for text in texts if len(text) <= _MAX_PHRASE}.union(parameter_names(function))


def operand(text: str) -> str:
    """In brackets, unless it binds as tightly as a name."""
    is_tight = isinstance(ast.parse(text, mode="eval").body, ast.Name | ast.Attribute | ast.Subscript | ast.Call)
    return text if is_tight or text.isdigit() else f"({text})"


def joined(left: str, sign: str, right: str) -> str:
    """With no more brackets than it needs."""
    a, b = (getattr(ast.parse(text, mode="eval").body, "op", None) for text in (left, right))
    is_sum = sign in "+-"
    keeps_left = isinstance(a, ast.Mult) or (is_sum and isinstance(a, (*_SUMS, ast.FloorDiv)))
    keeps_right = is_sum and isinstance(b, ast.Mult | ast.FloorDiv)
    return f"{left if keeps_left else operand(left)} {sign} {right if keeps_right else operand(right)}"
