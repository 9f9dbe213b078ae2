"""Large sample sizes, at which a guess about a kernel's last iteration is made. The solver proves what is guessed."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import product

from tilescope.graph.scope import Loop
from tilescope.kernel.whole import Kernel
from tilescope.symbolic import Evaluator, Expr, ExpressionError, name_of

_RAGGED, _ALIGNED = 100_003, 2**12 * 3**2 * 5 * 7
"""No block divides the first, and the usual ones divide the second."""


def samples(kernel: Kernel) -> Iterator[dict[str, int]]:
    """Each size is a multiple of the next, in either order, so that a quotient of two is large too."""
    sizes = sorted(kernel.free_sizes, key=name_of)
    lengths = [term for term in kernel.elements if term not in kernel.positions or term in kernel.element_before]
    for sample, ordered in product((_RAGGED, _ALIGNED), dict.fromkeys([tuple(sizes), tuple(sizes[::-1])])):
        values = dict.fromkeys(map(name_of, (*kernel.variables, *kernel.elements)), 1)
        values |= dict.fromkeys(map(name_of, kernel.element_before.values()), sample)
        values |= {name_of(term): sample ** (len(sizes) + 1) * k for k, term in enumerate(lengths, 2)}
        yield values | {name_of(size): sample**k for k, size in enumerate(ordered, 1)}


class LastIteration:
    """The values of terms in the last iteration of their loops, at one sample."""

    def __init__(self, values: dict[str, int]) -> None:
        self._values: dict[tuple[Loop, ...], Evaluator | None] = {(): Evaluator(values)}

    def __call__(self, terms: Sequence[Expr], loops: tuple[Loop, ...] = ()) -> list[int] | None:
        with suppress(ExpressionError):
            return list(map(value, terms)) if (value := self._inside(loops)) else None
        return None

    def _inside(self, loops: tuple[Loop, ...]) -> Evaluator | None:
        if loops not in self._values:
            self._values[loops] = None
            if outer := self._inside(loops[:-1]):
                begin, end, step = map(outer, loops[-1].limits)
                if turns := range(begin, end, step or 1):
                    self._values[loops] = Evaluator({**outer.values, loops[-1].index: max(turns[0], turns[-1])})
        return self._values[loops]
