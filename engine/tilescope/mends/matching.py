"""Learns the values of a source's atoms, by matching its expressions with the terms that the compiler made of them."""

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import TypeAlias

from tilescope import symbolic
from tilescope.source.values import is_atom
from tilescope.symbolic import Expr, Kind, apply, integer
from tilescope.symbolic.terms import fold, node, with_args

Equation: TypeAlias = tuple[Expr, Expr]
"""A term of the source, and its value in the graph."""
_COMMUTATIVE = (Kind.ADD, Kind.MUL, Kind.MIN, Kind.MAX)


def value_of(term: Expr, known: Mapping[Expr, Expr]) -> Expr | None:
    """None if it needs an atom that is not known. A folded part, such as `a // b`, can be known as a whole."""

    def visit(part: Expr, args: list[Expr | None]) -> Expr | None:
        values = [arg for arg in args if arg is not None]
        if part in known or is_atom(part) or len(values) < len(args):
            return known.get(part)
        return with_args(part, values) if part.kind is Kind.CALL or not args else apply(part.kind, *values)

    return fold(term, visit, {})


@lru_cache(maxsize=4096)
def simplify(term: Expr) -> Expr:
    """Branches and unrolled bodies bring the same terms again and again."""
    return symbolic.simplify(term)


def same(a: Expr, b: Expr) -> bool:
    return a is b or simplify(a - b).constant == 0


def solved(equations: Iterable[Equation], known: Mapping[Expr, Expr]) -> dict[Expr, Expr] | None:
    """What is known once they hold too. None if one cannot hold. A guess is made only when nothing else follows."""
    found, pending = dict(known), list(equations)
    while pending:
        stuck: list[Equation] = []
        for term, value in pending:
            if (own := value_of(term, found)) is not None:
                if not same(own, value):
                    return None
            elif is_atom(term):
                found[term] = value
            else:
                stuck += _parts(term, value, found) or [(term, value)]
        if stuck == pending:
            term, value = stuck.pop(0)
            if guess := _in_order(term, value):
                stuck += guess
            else:
                found[term] = value
        pending = stuck
    return found


def _parts(term: Expr, value: Expr, known: Mapping[Expr, Expr]) -> list[Equation] | None:
    """The equations of its operands, where they surely follow."""
    if term.kind is Kind.CALL or len(term.args) != 2:
        return _in_order(term, value)
    (a, b), (left, right) = term.args, (value_of(arg, known) for arg in term.args)
    given, other = (left, b) if left is not None else (right, a)
    if given is None or term.kind not in (*_COMMUTATIVE, Kind.SUB):
        return None if term.kind in _COMMUTATIVE else _in_order(term, value)
    if term.kind is Kind.SUB:
        return _as_spelled(term, value, known) or [(other, simplify(value + given if other is a else given - value))]
    operands = value.args if value.kind is term.kind else ()
    position = next((k for k, operand in enumerate(operands) if same(operand, given)), None)
    if position is not None:
        rest = [*operands[:position], *operands[position + 1 :]]
        return [(other, rest[0] if len(rest) == 1 else node(term.kind, rest))]
    undo = _UNDO.get(term.kind)
    return [(other, undone)] if undo and (undone := undo(value, given)) else None


def _as_spelled(term: Expr, value: Expr, known: Mapping[Expr, Expr]) -> list[Equation] | None:
    """Operand by operand, if those that are known agree."""
    pairs = _in_order(term, value) or []
    return pairs if all((own := value_of(a, known)) is None or same(own, b) for a, b in pairs) else None


def _divided(value: Expr, factor: Expr) -> Expr | None:
    if same(value, factor) and factor.constant != 0:
        return integer(1)
    quotient = simplify(value // factor) if factor.constant else None
    return quotient if quotient and same(quotient * factor, value) else None


_UNDO: dict[Kind, Callable[[Expr, Expr], Expr | None]] = {
    Kind.ADD: lambda value, given: simplify(value - given),
    Kind.MUL: _divided,
}


def _in_order(term: Expr, value: Expr) -> list[Equation] | None:
    is_alike = (term.kind, term.name, len(term.args)) == (value.kind, value.name, len(value.args))
    return list(zip(term.args, value.args, strict=True)) if is_alike else None
