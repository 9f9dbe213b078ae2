"""The values of a graph's symbolic scalars in one iteration."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache

from tilescope.symbolic import Expr, Shape, runtime
from tilescope.symbolic.terms import ARITHMETIC, CALL, VARIABLES, fold


@lru_cache(maxsize=2**16)
def _operands(term: Expr) -> Sequence[Expr]:
    if term.kind is not CALL:
        return term.args
    formula = runtime.definition(term)
    return (formula,) if formula else ()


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
        if _operands(term):
            return fold(term, self._visit, self._values, _operands)
        value = self._values[term] = self._look_up(term, self)
        return value

    def shape(self, shape: Shape) -> tuple[int, ...]:
        found = self._shapes.get(shape)
        if found is None:
            found = self._shapes[shape] = tuple(map(self, shape))
        return found

    def _visit(self, term: Expr, args: list[int]) -> int:
        if term.constant is not None:
            return term.constant
        if term.kind not in VARIABLES:
            return ARITHMETIC[term.kind](*args)
        return args[0] if args else self._look_up(term, self)
