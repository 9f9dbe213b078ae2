"""Large sample sizes, at which a guess about a kernel's last iteration is made. The solver proves what is guessed."""

from collections.abc import Iterator, Sequence

from tilescope.graph.scope import Loop
from tilescope.kernel.whole import Kernel
from tilescope.symbolic import Evaluator, Expr, ExpressionError, name_of

_SAMPLE = 100_003
"""No tile divides it."""


def samples(kernel: Kernel) -> Iterator[dict[str, int]]:
    """Each size is a multiple of the next, in either order, so that a quotient of two is large too."""
    sizes = sorted(kernel.free_sizes, key=name_of)
    lengths = [term for term in kernel.elements if term not in kernel.positions or term in kernel.element_before]
    longest = _SAMPLE ** (len(sizes) + 1)
    for ordered in dict.fromkeys([tuple(sizes), tuple(sizes[::-1])]):
        values = dict.fromkeys(map(name_of, (*kernel.variables, *kernel.elements)), 1)
        values |= {name_of(term): longest + 2 * k for k, term in enumerate(lengths)}
        yield values | {name_of(size): _SAMPLE**k for k, size in enumerate(ordered, 1)}


def in_last_iteration(terms: Sequence[Expr], loops: Sequence[Loop], values: dict[str, int]) -> list[int] | None:
    try:
        for loop in loops:
            begin, end, step = map(Evaluator(values), loop.limits)
            if not (turns := range(begin, end, step or 1)):
                return None
            values = values | {loop.index: max(turns[0], turns[-1])}
        return list(map(Evaluator(values), terms))
    except ExpressionError:
        return None
