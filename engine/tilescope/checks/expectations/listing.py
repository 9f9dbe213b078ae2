"""Words the inferred preconditions as a few lines that a person can check."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from tilescope.checks.expectations.accesses import without_common_factor
from tilescope.checks.expectations.model import Demand, Expectation, Expects
from tilescope.checks.expectations.sampling import LastIteration, samples
from tilescope.checks.solving.conditions import at_least, less, negated
from tilescope.checks.solving.decide import Judge
from tilescope.checks.solving.quantifiers import last_index
from tilescope.graph.scope import Loop, conditions_of
from tilescope.kernel.elements import elements_in, governing, with_indices
from tilescope.kernel.whole import Kernel
from tilescope.symbolic import (
    Assumptions,
    Expr,
    Kind,
    Simplifier,
    Substitution,
    all_of,
    any_of,
    apply,
    name_of,
    runtime,
    simplify,
    substitute,
    sums,
    symbol,
    variables,
)
from tilescope.symbolic.terms import order

_MAX_CANDIDATES = 4
_MOST_PLACES = 2
"""A sequence's start and its end. No one bound holds several pages."""


class Line(NamedTuple):
    claim: Expr
    demand: Demand
    alike: str | None = None
    """The tensor of whose other elements the same is needed."""


def lines(judge: Judge) -> Iterator[Line]:
    relied_on = sorted(judge.expectations.relied_on, key=lambda each: each.kind)
    positive = {d.premise.variables for each in relied_on if each.kind is Expects.POSITIVE for d in each.demands}
    for expectation in (each for each in relied_on if each.kind is not Expects.UNSTATED):
        is_weaker = expectation.kind in (Expects.NOT_NEGATIVE, Expects.ASCENDING)
        if not is_weaker or not positive.issuperset(demand.premise.variables for demand in expectation.demands):
            yield from lines_of(judge, expectation)


def lines_of(judge: Judge, expectation: Expectation) -> list[Line]:
    demands = sorted(expectation.demands, key=lambda demand: demand.site.result.scope.unroll)
    # An unrolled body repeats the lines of the plain one, with longer offsets.
    plainest: dict[object, int] = {}
    for _, site, operation, *_ in demands:
        plainest.setdefault(site.line(operation), site.result.scope.unroll)
    plain = [d for d in demands if plainest[d.site.line(d.operation)] == d.site.result.scope.unroll]
    if line := _one_bound(judge, plain, demands):
        return [line]
    found: dict[object, Line] = {}
    for demand in plain:
        line = Line(_plainest(judge, demand), demand)
        # One line speaks for all the elements of a tensor that are read.
        alike = {name_of(term): symbol(runtime.indexed_tensor(term) or "") for term in elements_in([line.claim])}
        key = Substitution(alike)(line.claim)
        if (other := found.get(key)) and other.claim is not line.claim:
            # A branch fixes an index, and the element that has them all says most.
            line = min(other, line, key=lambda each: (-len(with_indices([each.claim])), each.claim.size))
            line = line._replace(alike=next(iter(alike.values())).name)
        found[key] = other if other and other.claim is line.claim and other.alike else line
    return list(found.values())


def _one_bound(judge: Judge, plain: Sequence[Demand], demands: Sequence[Demand]) -> Line | None:
    """A bound with no loop index, but for those that name an element. It holds every access, and one needs it."""
    kernel, bounds = judge.kernel, dict[Expr, Demand]()
    if len({term for demand in plain for term in demand.premise.variables if term in kernel.positions}) > _MOST_PLACES:
        return None
    simplified = Simplifier()
    furthest = cache(lambda end, loops: simplified(_in_last_iteration(end, loops)))
    for demand in plain:
        if (room := demand.room) is None:
            return None
        loops = demand.site.result.scope.loops
        found = [*governing([room.end], loops), *(furthest(end, loops) for end in room[1:])]
        bounds |= {bound: demand for bound in found if not any(map(kernel.is_chosen, variables([bound])))}
    ends = list({(d.room.end, d.site.result.scope.loops): (d, d.room.end) for d in demands if d.room}.values())
    for bound in _reached(kernel, sorted(bounds, key=order), demands)[:_MAX_CANDIDATES]:
        if (room := bounds[bound].room) and _holds_all(judge, bound, ends):
            return Line(_fits(room.limit, bound), bounds[bound])
    return None


def _reached(kernel: Kernel, bounds: Sequence[Expr], demands: Sequence[Demand]) -> list[Expr]:
    """The bounds that are just where the furthest access, or its whole tile, ends."""
    if not kernel.has_all_sites:
        return [bound for bound in bounds if bound in kernel.free_sizes]
    reached: set[Expr] = set()
    for last in map(LastIteration, samples(kernel)):
        if ends := list(filter(None, (last(d.room[1:], d.site.result.scope.loops) for d in demands if d.room))):
            furthest = [[max(column)] for column in zip(*ends, strict=True)]
            reached.update(bound for bound in bounds if last([bound]) in furthest)
    return [bound for bound in bounds if bound in reached]


def _holds_all(judge: Judge, bound: Expr, ends: Sequence[tuple[Demand, Expr]]) -> bool:
    named = judge.kernel.indices.intersection(with_indices([bound]))
    if not named.isdisjoint(variables([bound])) or not all(demand.site.indices >= named for demand, _ in ends):
        return False
    beyond: dict[tuple[Loop, ...], list[Expr]] = {}
    for demand, end in ends:
        beyond.setdefault(demand.site.result.scope.loops, []).append(
            all_of(*demand.premise.guard[-1:], less(bound, end))
        )
    runs = {loops: conditions_of(loops) for loops in beyond}
    return all(judge.rules_out(None, *runs[loops], any_of(*cases)) for loops, cases in beyond.items())


def _plainest(judge: Judge, demand: Demand) -> Expr:
    """A claim that is hardest to meet in the first iteration is given for that one."""
    claim, loops = demand.premise.claim, demand.premise.loops
    if demand.room:
        is_page = not judge.kernel.positions.isdisjoint(demand.premise.variables) and not judge.kernel.element_before
        return _fits(demand.room.limit, demand.room.whole_end if is_page else demand.room.end)
    named, first = with_indices(elements_in([claim])), claim
    for loop in (loop for loop in reversed(loops) if symbol(loop.index) not in named):
        first = substitute(first, {loop.index: loop.begin})
    runs = conditions_of(loops)
    if first is not claim and judge.rules_out(None, *runs, first, negated(claim)):
        claim = first
    return simplify(claim) if loops else claim


def _in_last_iteration(end: Expr, loops: Sequence[Loop]) -> Expr:
    """An index that names an element stays."""
    for loop in reversed(loops):
        if (index := symbol(loop.index)) in variables([end]) and index not in with_indices(elements_in([end])):
            end = substitute(end, {loop.index: last_index(loop)})
    return end


def _fits(limit: Expr, end: Expr) -> Expr:
    """`limit >= end`, and for a static size `end <= 128`."""
    plain = Simplifier(Assumptions(tuple(at_least(element, 0) for element in elements_in([end]))))
    limit, end = without_common_factor(plain(limit), plain(end))
    if limit.constant is None:
        terms, shift = sums.split(end)
        return less(sums.join(terms), limit) if shift == 1 and elements_in(terms) else at_least(limit, end)
    terms, shift = sums.split(end)
    extent, bound = sums.join(terms), limit.constant - shift
    if extent.kind is Kind.DIV and (block := extent.args[1].constant):
        terms, shift = sums.split(extent.args[0])
        extent, bound = sums.join(terms), (bound + 1) * block - 1 - shift
    return apply(Kind.LE, extent, bound)
