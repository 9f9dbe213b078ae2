"""The values of a graph's symbolic scalars in one iteration."""

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import TypeAlias

from tilescope.symbolic import Expr, Kind, Shape
from tilescope.symbolic.evaluate import formula_operands
from tilescope.symbolic.terms import ADD, ARITHMETIC, CALL, MAX, MIN, fold

_SMALL = 48
"""A term of at most so many nodes becomes one function. Larger ones are walked, since they repeat their parts."""
_OF_TWO: dict[Kind, Callable[..., int]] = {**ARITHMETIC, ADD: operator.add, MIN: min, MAX: max}
_Formula: TypeAlias = Callable[["Scalars"], int]


def _operands(term: Expr) -> Sequence[Expr]:
    return formula_operands(term) if term.size > _SMALL else ()


@lru_cache(maxsize=2**16)
def _formula(term: Expr) -> _Formula | None:
    """None for a variable."""
    if not (operands := formula_operands(term)):
        return None
    parts = list(map(_part, operands))
    if term.kind is CALL:
        return parts[0]
    if len(parts) != 2:
        combine = ARITHMETIC[term.kind]
        return lambda scalars: combine(*[part(scalars) for part in parts])
    combine, (first, second), number = _OF_TWO[term.kind], parts, operands[1].constant
    if number is not None:
        return lambda scalars: combine(first(scalars), number)
    return lambda scalars: combine(first(scalars), second(scalars))


def _part(term: Expr) -> _Formula:
    if (number := term.constant) is not None:
        return lambda _scalars: number
    return (term.kind is not CALL and term.size <= _SMALL and _formula(term)) or (lambda scalars: scalars(term))


class Scalars:
    """Works each term out once. `look_up` gives a variable's value, and can use this object for its indices."""

    __slots__ = ("_look_up", "_shapes", "_values")

    def __init__(self, look_up: Callable[[Expr, "Scalars"], int], known: Mapping[Shape, tuple[int, ...]] = {}) -> None:
        self._look_up = look_up
        self._values: dict[Expr, int] = {}
        self._shapes = dict(known)

    def __call__(self, term: Expr) -> int:
        if (value := term.constant) is not None or (value := self._values.get(term)) is not None:
            return value
        if term.size > _SMALL and formula_operands(term):
            return fold(term, self._visit, self._values, _operands)
        formula = _formula(term)
        value = self._values[term] = formula(self) if formula else self._look_up(term, self)
        return value

    def shape(self, shape: Shape) -> tuple[int, ...]:
        found = self._shapes.get(shape)
        if found is None:
            found = self._shapes[shape] = tuple(map(self, shape))
        return found

    def _visit(self, term: Expr, args: list[int]) -> int:
        if not args:
            return self(term)
        return args[0] if term.kind is CALL else ARITHMETIC[term.kind](*args)
