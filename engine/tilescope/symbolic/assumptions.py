"""Facts that simplification may use, and the ranges of sums that follow from them."""

from collections.abc import Iterator
from math import inf
from typing import NamedTuple

from tilescope.symbolic import sums
from tilescope.symbolic.intervals import Interval
from tilescope.symbolic.profiles import Profiles
from tilescope.symbolic.terms import DIV, MAX, MIN, Expr, Kind

_MAX_DEPTH = 6


class Assumptions(NamedTuple):
    """Every condition holds, and no size or symbol is negative except those in `signed`.

    Values read from tensors and results of unknown calls can be anything.
    """

    conditions: tuple[Expr, ...] = ()
    signed: frozenset[Expr] = frozenset()


def implied_ranges(condition: Expr, known: Profiles) -> Iterator[tuple[Expr, Interval]]:
    """Ranges of sums that a simplified condition implies."""
    if condition.kind is Kind.AND:
        for part in condition.args:
            yield from implied_ranges(part, known)
    elif condition.kind in (Kind.GE, Kind.LE, Kind.EQ, Kind.NE):
        left, right = condition.args
        for gap, holds in ((sums.difference(left, right), Kind.GE), (sums.difference(right, left), Kind.LE)):
            if condition.kind in (holds, Kind.EQ):
                yield from _not_negative(gap, known, _MAX_DEPTH)
            elif condition.kind is Kind.NE and known.bounds(gap).low == 0:
                yield from _not_negative(sums.combination([(1, gap)], -1), known, _MAX_DEPTH)


def _not_negative(term: Expr, known: Profiles, depth: int) -> Iterator[tuple[Expr, Interval]]:
    if term.constant is not None or not depth:
        return
    base, scale, shift = sums.factor(term)
    yield base, Interval(-(shift // scale), inf) if scale > 0 else Interval(-inf, shift // -scale)
    for monomial, k in sums.split(term)[0].items():
        rest = sums.combination([(1, term), (-k, monomial)])
        if monomial.kind is (MIN if k > 0 else MAX):
            for arg in monomial.args:
                yield from _not_negative(sums.combination([(1, rest), (k, arg)]), known, depth - 1)
        elif monomial.kind is DIV and k > 0 and (divisor := monomial.args[1].constant or 0) > 0:
            # i < (n + 31) / 32 gives 32*i < n. Division truncates, so this needs a dividend that is not negative.
            dividend = monomial.args[0]
            if known.bounds(dividend).low >= 0 or known.bounds(rest).high < 0:
                yield from _not_negative(sums.combination([(k, dividend), (divisor, rest)]), known, depth - 1)
