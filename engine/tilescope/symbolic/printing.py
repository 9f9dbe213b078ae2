"""Terms as text: readable, for people, or raw, with the compiler's own calls."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tilescope.symbolic import runtime
from tilescope.symbolic.terms import (
    ADD,
    CALL,
    COMPARISONS,
    MAX,
    MIN,
    MUL,
    SUB,
    SYMBOL,
    Expr,
    Kind,
    fold,
)

MAX_TEXT = 4000
"""Longer text ends in an ellipsis: a term can double at each step of a graph if it is written out."""

_OR, _AND, _COMPARE, _SUM, _PRODUCT, _UNARY, _ATOM = range(7)
_BINDING = {Kind.OR: _OR, Kind.AND: _AND, ADD: _SUM, SUB: _SUM} | dict.fromkeys(COMPARISONS, _COMPARE)


class _Text(NamedTuple):
    text: str
    binding: int = _ATOM

    def within(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


def _called(name: str, args: Sequence[_Text]) -> _Text:
    return _Text(f"{name}({', '.join(arg.text for arg in args)})")


def _plain(term: Expr, args: list[_Text]) -> _Text:
    match term.kind:
        case Kind.INTEGER:
            text = str(term.constant)
            return _Text(text, _UNARY if text.startswith("-") else _ATOM)
        case Kind.SYMBOL:
            return _Text(term.name)
        case Kind.UNKNOWN:
            return _Text("-1", _UNARY)
        case Kind.CALL | Kind.MIN | Kind.MAX | Kind.SELECT:
            return _called(term.name or term.kind, args)
        case Kind.NEG | Kind.NOT:
            return _Text(("-" if term.kind is Kind.NEG else "!") + args[0].within(_ATOM), _UNARY)
    binding = _BINDING.get(term.kind, _PRODUCT)
    # `(a / b)*c` keeps its brackets: with truncation, a reader must not take it for `a / (b*c)`.
    tight = binding == _COMPARE or (term.kind is MUL and term.args[0].kind is not MUL)
    parts = [args[0].within(binding + tight), *(arg.within(binding + 1) for arg in args[1:])]
    return _Text(("*" if term.kind is MUL else f" {term.kind} ").join(parts), binding)


def _is_negative(term: Expr) -> bool:
    return ((term.args[0] if term.kind is MUL else term).constant or 0) < 0


class Printer:
    """Prints terms readably, each once. `names` gives variables short names, such as `n` for `x.shape[0]`."""

    def __init__(self, names: Mapping[str, str] | None = None) -> None:
        self._names = names or {}
        self._memo: dict[Expr, _Text] = {}

    def __call__(self, term: Expr) -> str:
        return "-1" if term.has_unknown else fold(term, self._visit, self._memo).text

    def shape(self, shape: Sequence[Expr] | None) -> str:
        return "[-2]" if shape is None else f"[{', '.join(map(self, shape))}]"

    def _visit(self, term: Expr, args: list[_Text]) -> _Text:
        text = self._spell(term, args)
        if term.kind in (SYMBOL, CALL) and self._names:
            return _Text(self._names.get(readable(term), text.text))
        return _shortened(text)

    def _spell(self, term: Expr, args: list[_Text]) -> _Text:
        if term.kind is CALL:
            return _variable(term, args) or _plain(term, args)
        if term.kind is MUL and term.args[0].constant == -1:
            return _Text("-" + "*".join(arg.within(_ATOM) for arg in args[1:]), _PRODUCT)
        if term.kind is ADD:
            signed = sorted(zip(term.args, args, strict=True), key=lambda pair: _is_negative(pair[0]))
            rest = [f" - {text.text[1:]}" if _is_negative(part) else f" + {text.within(_PRODUCT)}"
                    for part, text in signed[1:]]  # fmt: skip
            return _Text(signed[0][1].within(_SUM) + "".join(rest), _SUM)
        if term.kind is MAX and len(args) == 2:
            inner, low = term.args
            if inner.kind is MIN and len(inner.args) == 2 and _ordered_constants(low, inner.args[1]):
                return _called("clamp", [self._memo[inner.args[0]], args[1], self._memo[inner.args[1]]])
        return _plain(term, args)


def _ordered_constants(low: Expr, high: Expr) -> bool:
    return low.constant is not None and high.constant is not None and low.constant <= high.constant


def _variable(term: Expr, args: list[_Text]) -> _Text | None:
    if (tensor := runtime.sized_tensor(term)) is not None:
        return _Text(f"{tensor}.shape[{args[1].text}]")
    if (tensor := runtime.indexed_tensor(term)) is not None:
        return _Text(f"{tensor}[{', '.join(arg.text for arg in args[1:])}]")
    if (position := runtime.argument_position(term)) is not None:
        return _Text(f"args[{position}]")
    if runtime.is_computed_element(term):
        # Its arguments are a serial number, three that locate the buffer, and the indices.
        return _Text(f"computed{args[0].text}[{', '.join(arg.text for arg in args[4:])}]")
    return None


def _shortened(text: _Text) -> _Text:
    return text if len(text.text) <= MAX_TEXT else _Text(text.text[: MAX_TEXT - 1] + "…", text.binding)


def readable(term: Expr) -> str:
    """The term in the kernel's words: `x.shape[0]`, `lengths[i]`, `clamp(…)`."""
    return Printer()(term)


def raw(term: Expr) -> str:
    """The term as the file spells it."""
    memo: dict[Expr, _Text] = {}
    return fold(term, lambda part, args: _shortened(_plain(part, args)), memo).text
