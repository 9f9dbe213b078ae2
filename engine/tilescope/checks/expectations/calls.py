"""Compares an inferred precondition with the calls that were recorded."""

from collections import ChainMap
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import NamedTuple, cast

from tilescope.checks.expectations.model import Demand, Expectation
from tilescope.graph.record import Call
from tilescope.graph.scope import Loop
from tilescope.kernel.elements import with_indices
from tilescope.kernel.whole import Kernel
from tilescope.symbolic import Evaluator, ExpressionError, variables

_ENDS = 24
"""Of a longer loop, only so many of the first turns and of the last are looked at."""
_MOST_ITERATIONS = 4096


class Breach(NamedTuple):
    call: Call
    demand: Demand
    values: Mapping[str, int]
    """The call's sizes and elements, and the iteration."""


def first_breach(kernel: Kernel, expectation: Expectation) -> Breach | None:
    """A demand on elements that were not recorded is not compared."""
    record = kernel.run.record
    by_nest: dict[tuple[Loop, ...], list[Demand]] = {}
    for demand in expectation.demands:
        by_nest.setdefault(_nest(demand), []).append(demand)
    for number, call in enumerate(record.calls if record else ()):
        given = kernel.run.call_values(number)
        for nest, demands in by_nest.items():
            claims = {demand.premise.claim for demand in demands}
            with suppress(ExpressionError):
                for indices in islice(_iterations(nest, given), _MOST_ITERATIONS):
                    value = _at(indices, given)
                    for demand in demands if 0 in map(value.attempt, claims) else ():
                        if _is_broken(demand, nest, value):
                            return Breach(call, demand, value.values)
    return None


def _at(indices: dict[str, int], given: Mapping[str, int]) -> Evaluator:
    return Evaluator(ChainMap(indices, cast("dict[str, int]", given)))


def _nest(demand: Demand) -> tuple[Loop, ...]:
    """A claim about an element is made only where the kernel reads it. For a count, that is before its loop."""
    premise, loops = demand.premise, demand.site.result.scope.loops
    if premise.loops or demand.site.indices.isdisjoint(with_indices([premise.claim])):
        return premise.loops
    is_counted = (depth for depth, loop in enumerate(loops) if premise.variables.issubset(variables(loop.limits)))
    return loops[: next(is_counted, None)]


def _is_broken(demand: Demand, nest: tuple[Loop, ...], value: Evaluator) -> bool:
    premise = demand.premise
    guard = premise.guard if premise.loops else demand.site.result.scope.conditions_outside(len(nest)) if nest else ()
    return value.attempt(premise.claim) == 0 and all(map(value.attempt, guard))


def _iterations(nest: tuple[Loop, ...], given: Mapping[str, int]) -> Iterator[dict[str, int]]:
    """The last come first, since they reach furthest."""
    if not nest:
        yield {}
        return
    loop = nest[-1]
    for outer in _iterations(nest[:-1], given):
        begin, end, step = map(_at(outer, given), loop.plain_limits)
        turns = range(begin, end, step or 1)
        for index in dict.fromkeys([*reversed(turns[-_ENDS:]), *turns[:_ENDS]]):
            yield outer | {loop.index: index}
