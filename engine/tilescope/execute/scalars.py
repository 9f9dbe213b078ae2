"""The values of a graph's symbolic scalars in one iteration."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache

from tilescope.symbolic import Expr, Shape, runtime
from tilescope.symbolic.terms import ARITHMETIC, CALL, VARIABLES


@lru_cache(maxsize=2**16)
def _step(term: Expr) -> tuple[Callable[..., int] | None, Sequence[Expr]]:
    """What makes its value of which operands. A variable has neither."""
    if term.kind not in VARIABLES:
        return ARITHMETIC[term.kind], term.args
    formula = runtime.definition(term) if term.kind is CALL else None
    return (int, (formula,)) if formula else (None, ())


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
        # A run spends much of its time here, and `fold` would take three times as long.
        values, stack = self._values, [term]
        while stack:
            top, known = stack[-1], []
            combine, operands = _step(top)
            for part in operands:
                if (value := part.constant) is None and (value := values.get(part)) is None:
                    stack.append(part)
                else:
                    known.append(value)
            if len(known) == len(operands) and stack.pop() not in values:
                values[top] = combine(*known) if combine else self._look_up(top, self)
        return values[term]

    def shape(self, shape: Shape) -> tuple[int, ...]:
        found = self._shapes.get(shape)
        if found is None:
            found = self._shapes[shape] = tuple(map(self, shape))
        return found
