"""Claims at concrete sizes and elements, such as those of a recorded call."""

from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, product
from typing import NamedTuple

from tilescope.graph.scope import Loop
from tilescope.kernel.preconditions.claims import bound_in, elements_in, exists, shifted_index, tensor_of
from tilescope.kernel.preconditions.in_loops import governing_loops, indices_in
from tilescope.kernel.whole import Kernel
from tilescope.symbolic import Evaluator, Expr, ExpressionError, Kind, all_of, runtime
from tilescope.symbolic.evaluate import UnboundError

MAX_CASES = 50_000


class Outcome(NamedTuple):
    """With neither, some element has no value, or there are too many cases."""

    is_met: bool = False
    broken: tuple[Expr, Evaluator] | None = None
    """A claim, and the values at which it is false."""


def compare(kernel: Kernel, claims: Sequence[Expr], values: Mapping[str, int]) -> Outcome:
    """`values` has sizes and elements under names such as `x.shape[0]` and `lengths[2]`."""
    is_whole, left = True, MAX_CASES
    for claim in claims:
        try:
            for at in islice(cases(kernel, claim, values), left):
                left -= 1
                if (holds := _truth(claim, at)) is False:
                    return Outcome(broken=(claim, at))
                is_whole &= holds is True
        except ExpressionError:
            is_whole = False
    return Outcome(is_met=is_whole and left > 0)


def _truth(claim: Expr, at: Evaluator) -> bool | None:
    """`n == 0 or rows % n == 0` holds at n = 0. A division by zero that nothing guards is false."""
    if claim.kind in (Kind.AND, Kind.OR):
        found, decisive = {_truth(part, at) for part in claim.args}, claim.kind is Kind.OR
        return decisive if decisive in found else None if None in found else not decisive
    try:
        return bool(at(claim))
    except UnboundError:
        return None
    except ExpressionError:
        return False


def cases(kernel: Kernel, claim: Expr, values: Mapping[str, int]) -> Iterator[Evaluator]:
    """The values in each iteration and at each bound index. Raises ExpressionError where those are not known."""
    indices, bound = indices_in(claim, kernel), bound_in(claim)
    scopes = (site.result.scope for site in kernel.sites if site.indices.issuperset(indices))
    nests = dict.fromkeys(governing_loops(indices, scope.loops) for scope in scopes) if indices else [()]
    if not nests:
        raise ExpressionError("no loop has these indices")
    elements = [element for element in elements_in([claim]) if bound_in(element)]
    are_there = all_of(*(exists(element, runtime.size_of) for element in elements))
    ranges = [range(_extent(index, elements, Evaluator(values))) for index in bound]
    for iteration in (each for loops in nests for each in _iterations(loops, values)):
        for position in product(*ranges):
            at = Evaluator(ChainMap({i.name: n for i, n in zip(bound, position, strict=True)}, iteration, values))  # type: ignore[arg-type]
            if at.attempt(are_there) != 0:
                yield at


def _extent(index: Expr, elements: Sequence[Expr], value: Evaluator) -> int:
    """An index beyond this names no element."""
    extents = []
    for element in elements:
        for axis, at in enumerate(element.args[1:]):
            if index in bound_in(at):
                shift = (shifted_index(at) or (index, None))[1]
                size = value(runtime.size_of(tensor_of(element), axis))
                extents.append(size - (0 if shift is None else shift.constant or 0))
    return min(max(extents, default=0), MAX_CASES + 1)


def _iterations(loops: Sequence[Loop], values: Mapping[str, int]) -> Iterator[dict[str, int]]:
    if not loops:
        yield {}
        return
    for outer in _iterations(loops[:-1], values):
        begin, end, step = map(Evaluator(ChainMap(outer, values)), loops[-1].limits)  # type: ignore[arg-type]
        yield from (outer | {loops[-1].index: index} for index in range(begin, end, step or 1))
