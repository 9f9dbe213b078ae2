"""Preconditions that no caller would expect, such as `rows % 128 == 0`. The author must state them.

There is none for an extent whose tail the kernel handles somewhere: a fault at such a tail is the kernel's.
"""

from collections.abc import Iterator
from functools import cache

from tilescope.checks.expectations.accesses import accesses
from tilescope.checks.expectations.counts import Count, Cut, cuts_in
from tilescope.checks.expectations.model import Demand, Expectation, Expects
from tilescope.checks.expectations.values import demand_of
from tilescope.checks.solving.conditions import at_least, equal
from tilescope.checks.solving.premises import Premise
from tilescope.kernel.elements import elements_in
from tilescope.kernel.extents import ignores_tail_of
from tilescope.kernel.whole import Kernel
from tilescope.symbolic import Expr, Kind, Simplifier, sums, variables
from tilescope.symbolic.terms import subterms


def unstated(kernel: Kernel, counts: list[Count]) -> Iterator[Expectation]:
    cuts = [(count, cut) for count in counts for cut in cuts_in(count)]
    handled = cache(lambda: _handled_extents(kernel, [cut for _, cut in cuts]))
    demands = [
        demand_of(count, equal(cut.extent % cut.block, 0))
        for count, cut in cuts
        if not cut.is_rounded_up and (cut.block.constant is None or _base(cut.extent) not in handled())
    ]
    for count, cut in cuts:
        # Blocks that no valid shape ever narrows are taken whole.
        if cut.is_rounded_up and elements_in([cut.extent]) and ignores_tail_of(kernel, cut.extent):
            demands.append(demand_of(count, equal(cut.extent % cut.block, 0)))
    for count in counts:
        is_of_sizes = not elements_in([count.turns]) and count.site.indices.isdisjoint(variables([count.turns]))
        if (
            is_of_sizes
            and count.turns not in kernel.free_sizes
            and count.cut.block.constant == 1
            and _base(count.turns) not in handled()
        ):
            demands.append(demand_of(count, at_least(count.turns, 1)))
    for site, move, _, end, limit, *_ in (access for access in accesses(kernel) if not access.clamps):
        if end.constant is not None and limit in kernel.free_sizes and limit not in handled():
            demands.append(Demand(Premise(at_least(limit, end)), site, move.operation, move.tensor))
    for demand in {demand.premise.claim: demand for demand in reversed(demands)}.values():
        yield Expectation(Expects.UNSTATED, [demand])


def _handled_extents(kernel: Kernel, cuts: list[Cut]) -> set[Expr]:
    """Those that a count rounds up, or that a valid size follows. A view with no valid shape follows its tensor."""
    extents, simplify = {cut.extent for cut in cuts if cut.is_rounded_up}, Simplifier()
    sizes = {n for site in kernel.sites for op in site.operations for n in site.result.shapes[op.outputs[0]].raw or ()}
    for term in subterms(map(simplify, sizes)):
        extents.update(term.args if term.kind in (Kind.MIN, Kind.MOD) else ())
    return {*elements_in(extents), *(part for extent in extents for part in sums.split(extent)[0])}


def _base(extent: Expr) -> Expr:
    """Its main part: `n` for `4*n - 1`."""
    return next(iter(elements_in([extent]) or sums.split(extent)[0]), extent)
